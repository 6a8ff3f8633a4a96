// The library's own call completes the requests, so that statuses and errors are its own. What the checker adds comes
// before (waiting where deadlock can be seen) and after (releasing buffers).
#include "mpi/requests/completion.h"
#include "mpi/requests/readiness.h"
#include "mpi/requests/scheduled.h"
#include "mpi/transport/connection.h"

enum { FEW = 16 };

typedef struct {
  MPI_Status status;
  int code;
  bool is_done;
} Tested;

typedef struct {
  RequestWait waiting;
  Call *call;
  Quorum quorum;
  Manner manner;
  int count, code;
  int pending;          // how many of the requests are
  int opaque;           // how many are, or are unknown
  MPI_Request *handles; // the program's
  MPI_Request *shown;   // what the library is given: without those that are barred or held
  Request **requests;
  MPI_Status *statuses;
  bool ignores_statuses;
  Tested *tested;              // by index, in a wait for all that has opaque requests
  int *flag, *found, *indices; // `found` is the index or the outcount
} Completion;

static bool needs_all(const Completion *c) { return c->quorum <= FOR_ALL; }
static bool has_one_status(const Completion *c) { return c->quorum == FOR_ONE || c->quorum == FOR_ANY; }

static bool is_opaque(const Completion *c, int index) {
  const Request *request = c->requests[index];
  return request ? request->active && request_is_opaque(request) : c->handles[index] != MPI_REQUEST_NULL;
}

static void look_up(Completion *c) {
  static uint64_t lists;
  uint64_t list = ++lists;
  for (int i = 0; i < c->count && !c->call->rejected; i++) {
    Request *request = c->requests[i] = request_check(c->call, c->handles[i]);
    c->shown[i] = request ? request->handle : c->handles[i];
    c->opaque += is_opaque(c, i);
    c->pending += request_is_pending(request);
    if (!request_is_pending(request) || c->manner == BY_INSPECTING) continue;
    if (request->listed_in == list)
      RAISE_RECOVERABLE(c->call, REQUEST_LISTED_TWICE, .numbers = {i}, .related = {request_origin(request)});
    request->listed_in = list;
  }
}

// ---- What the library did ----

typedef void Outcome(Completion *c, int index, const MPI_Status *status);

static void each_completed(Completion *c, Outcome *visit) {
  bool mixed = c->code == MPI_ERR_IN_STATUS;
  if (c->code != MPI_SUCCESS && !has_one_status(c)) {
    int error_class;
    REAL(MPI_Error_class)(c->code, &error_class);
    if (!(mixed = error_class == MPI_ERR_IN_STATUS)) return;
  }
  switch (c->quorum) {
  case FOR_ONE:
    if (*c->flag || c->code != MPI_SUCCESS) visit(c, 0, c->statuses);
    break;
  case FOR_ALL:
    for (int i = 0; i < c->count && (*c->flag || mixed); i++)
      if (!mixed || c->statuses[i].MPI_ERROR != MPI_ERR_PENDING) visit(c, i, &c->statuses[i]);
    break;
  case FOR_ANY:
    if (*c->found >= 0 && *c->found < c->count) visit(c, *c->found, c->statuses);
    break;
  default:
    for (int i = 0; i < *c->found; i++) visit(c, c->indices[i], &c->statuses[i]);
  }
}

static void note(Completion *c, int index, const MPI_Status *status) {
  if (c->shown[index] == MPI_REQUEST_NULL && c->manner != BY_INSPECTING) c->handles[index] = MPI_REQUEST_NULL;
  Request *request = c->requests[index];
  if (!request_is_pending(request)) return;
  request->done = true;
  request->status = *status;
  if (c->code == MPI_SUCCESS || has_one_status(c)) request->status.MPI_ERROR = c->code;
  if (c->handles[index] == MPI_REQUEST_NULL) request_forget(request, c->call);
}

static void conclude(Completion *c, int index, const MPI_Status *status __attribute__((unused))) {
  Request *request = c->requests[index];
  if (!request_is_pending(request)) return;
  request->tested = c->manner != BY_WAITING;
  request->was_optional = request->tested || (!needs_all(c) && c->pending > 1);
  request_deliver(request, c->call);
  if (c->manner == BY_INSPECTING) return;
  request->active = false;
  if (c->handles[index] == MPI_REQUEST_NULL) request_destroy(request);
}

// ---- Asking the library ----

static MPI_Request library_handle(const Completion *c, int index) {
  return c->requests[index] ? c->requests[index]->handle : c->handles[index];
}

static void mark_in_library(Completion *c, bool value) {
  for (int i = 0; i < c->count && c->manner != BY_INSPECTING; i++)
    if (c->requests[i]) c->requests[i]->in_library = value;
}

static int call_as_given(Completion *c) {
  if (c->quorum != FOR_ONE) set_arg(c->call, ARG_requests, (Word)c->shown);
  else set_arg(c->call, ARG_request, c->manner == BY_INSPECTING ? (Word)*c->shown : (Word)c->shown);
  set_arg(c->call, has_one_status(c) ? ARG_status : ARG_statuses, (Word)c->statuses);
  return call_real(c->call);
}

static int call_as_test(Completion *c) {
  return c->quorum == FOR_ANY ? REAL(MPI_Testany)(c->count, c->shown, c->found, c->flag, c->statuses)
                              : REAL(MPI_Testsome)(c->count, c->shown, c->found, c->indices, c->statuses);
}

// Entered and left with the lock held.
static void ask_library(Completion *c, int (*ask)(Completion *)) {
  mark_in_library(c, true);
  channel_unlock();
  c->code = ask(c);
  channel_lock();
  mark_in_library(c, false);
  each_completed(c, note);
}

// Hides requests from the library. Returns how far the best of them has come, or PROGRESS_OVER if none is hidden.
static Progress screen(Completion *c) {
  Progress hidden = PROGRESS_OVER;
  for (int i = 0; i < c->count; i++) {
    Request *request = c->requests[i];
    c->shown[i] = library_handle(c, i);
    if (!request_is_pending(request)) continue;
    bool barred = request_is_barred(request);
    if (!barred && !(c->manner == BY_WAITING && request_is_held(&c->waiting, request))) continue;
    c->shown[i] = MPI_REQUEST_NULL;
    if (hidden != PROGRESS_HELD) hidden = !barred && request_poll(request) ? PROGRESS_HELD : PROGRESS_BLOCKED;
  }
  return hidden;
}

static void find_nothing(Completion *c) {
  *c->flag = false;
  *c->found = c->quorum == FOR_SOME ? 0 : MPI_UNDEFINED;
}

static Progress attempt(Wait *wait) {
  Completion *c = (Completion *)wait;
  find_nothing(c);
  channel_lock();
  Progress hidden = screen(c);
  bool asks = hidden == PROGRESS_OVER || !needs_all(c);
  if (!asks && c->opaque) { // they would never move on
    for (int i = 0; i < c->count; i++) c->shown[i] = library_handle(c, i);
    asks = true, hidden = PROGRESS_OVER;
  }
  if (asks) ask_library(c, c->manner == BY_WAITING ? call_as_test : call_as_given);
  channel_unlock();
  if (c->code != MPI_SUCCESS) return PROGRESS_OVER;
  bool saw_no_request = !asks || (*c->found == MPI_UNDEFINED && (*c->flag || c->quorum == FOR_SOME));
  if (hidden != PROGRESS_OVER && saw_no_request) {
    find_nothing(c);
    connection_nudge();
  }
  if (c->quorum == FOR_SOME ? *c->found != 0 : *c->flag) return PROGRESS_OVER;
  return hidden == PROGRESS_HELD ? PROGRESS_HELD : PROGRESS_BLOCKED;
}

static void await_any(Completion *c) {
  c->waiting.any = true;
  c->waiting.wait.poll = attempt;
  for (int i = 0; i < c->count && c->opaque; i++)
    if (!c->requests[i] && is_opaque(c, i)) c->waiting.wait.describe = NULL;
  while (!wait_for(&c->waiting.wait)) continue; // released: the next round shows the library what was held
}

// ---- Waiting for all ----

static bool needs_library_wait(const Request *request) { return !request || request->kind->has_wait_callback; }

// Tests the opaque requests one at a time and in order: ROMIO's collective ones go wrong otherwise, and MPI_Testall may
// run a callback twice. The test's status and error are kept for the end of the call.
static Progress poll_with_opaque(Wait *wait) {
  Completion *c = (Completion *)wait;
  Progress others = requests_poll_all(wait);
  for (; c->waiting.first_opaque < c->count; c->waiting.first_opaque++) {
    int index = c->waiting.first_opaque, is_done = false;
    Request *request = c->requests[index];
    if (!is_opaque(c, index)) continue;
    if (needs_library_wait(request) && others == PROGRESS_OVER) return PROGRESS_OVER;
    MPI_Status *status = &c->tested[index].status;
    *status = c->statuses[index];
    int code = c->tested[index].code = REAL(MPI_Test)(&c->shown[index], &is_done, status);
    if (!is_done && code == MPI_SUCCESS) return needs_library_wait(request) ? others : PROGRESS_BLOCKED;
    c->tested[index].is_done = true;
    if (request) request->done = true;
  }
  return others;
}

// The library sees the tested ones as null or inactive, and gives them an empty status.
static int call_after_tests(Completion *c) {
  int code = call_as_given(c), failures = 0;
  for (int i = 0; i < c->count; i++) failures += c->tested[i].code != MPI_SUCCESS;
  for (int i = 0; i < c->count; i++) {
    if (c->tested[i].is_done) c->statuses[i] = c->tested[i].status;
    if (c->quorum == FOR_ALL &&
        (c->tested[i].is_done ? failures || code != MPI_SUCCESS : failures && code == MPI_SUCCESS))
      c->statuses[i].MPI_ERROR = c->tested[i].code;
  }
  return !failures ? code : c->quorum == FOR_ALL ? MPI_ERR_IN_STATUS : c->tested[0].code;
}

// A long list is completed a few requests at a time, while later messages are still on their way and the records are
// in the cache. Only requests that succeeded and hold nobody up go early, so errors and deadlocks see the whole rest.
static bool complete_first_few(Completion *c) {
  RequestWait *waiting = &c->waiting;
  waiting->wait.poll = requests_poll_first;
  waiting->first_count = FEW;
  wait_for(&waiting->wait);
  channel_lock();
  bool are_plain = requests_have_succeeded(c->requests, FEW);
  int rest = c->count - FEW;
  if (are_plain) {
    c->count = FEW;
    set_arg(c->call, ARG_count, FEW);
    ask_library(c, call_as_given);
  }
  channel_unlock();
  if (are_plain && c->code == MPI_SUCCESS) {
    each_completed(c, conclude);
    c->handles += FEW, c->shown += FEW, c->requests += FEW, c->statuses += c->ignores_statuses ? 0 : FEW;
    set_arg(c->call, ARG_count, c->count = rest);
  } else if (are_plain) {
    for (int i = FEW; i < FEW + rest && !c->ignores_statuses; i++) c->statuses[i].MPI_ERROR = MPI_ERR_PENDING;
  }
  request_wait_init(waiting, c->call, c->requests, c->count);
  return are_plain && c->code == MPI_SUCCESS;
}

static void await_rest(Completion *c) {
  if (UNLIKELY(c->opaque)) {
    c->tested = NEW(Tested, c->count);
    c->waiting.wait.poll = poll_with_opaque;
  }
  wait_for(&c->waiting.wait);
  channel_lock();
  ask_library(c, c->opaque ? call_after_tests : call_as_given);
  channel_unlock();
  if (UNLIKELY(c->opaque)) rs_private_free(c->tested);
}

static void await_all(Completion *c) {
  MPI_Status *first = c->statuses;
  *c->flag = true;
  while (c->count > FEW && !c->opaque && complete_first_few(c)) continue;
  if (c->code == MPI_SUCCESS) await_rest(c);
  for (; c->code != MPI_SUCCESS && first < c->statuses; first++) first->MPI_ERROR = MPI_SUCCESS;
}

// ---- The call ----

// Room for one request; the three arrays are laid out one after another.
typedef struct {
  MPI_Status status;
  Request *request;
  MPI_Request shown;
} Room;

static void lay_out(Completion *c, Room *room) {
  MPI_Status *given = arg_pointer(c->call, has_one_status(c) ? ARG_status : ARG_statuses);
  bool ignored = given == (has_one_status(c) ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE);
  c->requests = (Request **)room;
  MPI_Status *own = (MPI_Status *)&c->requests[c->count];
  c->shown = (MPI_Request *)&own[c->count];
  c->statuses = ignored ? own : given;
  c->ignores_statuses = ignored;
}

static int *output(Call *call, Name name, int *otherwise) {
  return has_arg(call, name) ? arg_pointer(call, name) : otherwise;
}

static void complete(Completion *c) {
  request_wait_init(&c->waiting, c->call, c->requests, c->count);
  if (c->manner == BY_WAITING) {
    (needs_all(c) ? await_all : await_any)(c);
  } else {
    channel_serve();
    bool found = attempt(&c->waiting.wait) == PROGRESS_OVER;
    if (c->pending || c->opaque) wait_tested(found); // a loop may well go on testing a request that is null by now
  }
  each_completed(c, conclude);
}

static int complete_listed(Call *call) {
  int variant = call->contract->variant, own_flag, own_found;
  Completion c; // not zeroed: that would be a good part of the cost of a test that finds nothing
  c.call = call;
  c.quorum = variant & QUORUM_BITS;
  c.manner = variant & ~QUORUM_BITS;
  c.count = 1;
  c.code = MPI_SUCCESS;
  c.opaque = c.pending = 0;
  MPI_Request by_value = c.quorum == FOR_ONE ? ARG_AS(MPI_Request, call, ARG_request) : MPI_REQUEST_NULL;
  if (c.quorum == FOR_ONE) {
    c.handles = c.manner == BY_INSPECTING ? &by_value : arg_pointer(call, ARG_request);
  } else {
    c.count = (int)arg(call, ARG_count);
    c.handles = arg_pointer(call, ARG_requests);
  }
  if (!c.count) return call_real(call);
  c.flag = output(call, ARG_flag, &own_flag);
  c.found = output(call, c.quorum == FOR_SOME ? ARG_outcount : ARG_index, &own_found);
  c.indices = output(call, ARG_indices, NULL);

  Room few[FEW], *room = c.count <= FEW ? few : NEW(Room, c.count);
  lay_out(&c, room);
  channel_lock();
  look_up(&c);
  channel_unlock();
  if (call->rejected) c.code = call_real(call);
  else complete(&c);
  if (room != few) rs_private_free(room);
  return c.code;
}

int complete_requests(Call *call) {
  int variant = call->contract->variant;
  if (UNLIKELY(schedule.is_on) && (variant & QUORUM_BITS) >= FOR_ANY && !(variant & BY_INSPECTING))
    return complete_as_scheduled(call, complete_listed);
  return complete_listed(call);
}
