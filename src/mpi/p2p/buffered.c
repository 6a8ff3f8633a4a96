// A message may keep its space until it is received, though a library often frees it sooner. So when the unreceived
// messages outgrow the buffer, MPI_Bsend is held until enough have gone. If they cannot go before it returns, the
// program works only by the library's grace.
#include "mpi/p2p/buffered.h"
#include "base/table.h"
#include "mpi/buffers/ownership.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/p2p/unconfirmed.h"
#include "mpi/requests/request.h"

// Owning the start is enough to see the buffer freed or go out of scope; owning all of it would touch all its shadow.
enum { OWNED_BYTES = 64 << 10 };
enum { EAGER_BYTES = 4096 }; // a larger message may well stay in the buffer until it is received

// The process's, a session's or a communicator's. None is ever freed, since acks may still come.
typedef struct SendSpace {
  Table occupants;
  int64_t capacity, occupied;
  size_t large_occupants;
  uint64_t last_serial;
  unsigned session; // whose it is, or 0
  StackId attached; // 0 while there is no buffer
  Owned *owned;
  int last_receiver; // of the messages whose receive had a precondition
  Precondition last_precondition;
  struct SendSpace *next;
} SendSpace;

typedef struct {
  Keyed by_serial;
  int receiver;
  Question question;
  int64_t space;
} Occupant;

typedef struct {
  Wait wait;
  SendSpace *space;
} SpaceWait;

static SendSpace of_process; // and the first of a list of all

static SendSpace *space_for(const Handle *comm) {
  if (comm && comm->send_space && comm->send_space->attached) return comm->send_space;
  for (SendSpace *space = comm && comm->session ? of_process.next : NULL; space; space = space->next)
    if (space->session == comm->session && space->attached) return space;
  return &of_process;
}

void buffered_check_space(Call *call, const Buffer *message, const Handle *comm) {
  const SendSpace *space = space_for(comm);
  int64_t bytes = buffer_bytes(message), needed = bytes + MPI_BSEND_OVERHEAD;
  if (space->attached && needed <= space->capacity) return;
  call_raise(call, &(Finding){.fault = space->attached ? FAULT_BUFFER_TOO_SMALL_TO_SEND : FAULT_NO_BUFFER_ATTACHED,
                              .flags = errors_are_fatal(comm) ? 0 : FINDING_AS_WARNING,
                              .numbers = {needed, bytes, MPI_BSEND_OVERHEAD, space->capacity},
                              .related = {{space->attached ? LABEL_BUFFER_ATTACHED : LABEL_NONE, space->attached}}});
}

// ---- Messages that are on their way ----

static bool is_large(const Occupant *occupant) { return occupant->space - MPI_BSEND_OVERHEAD > EAGER_BYTES; }

bool buffered_occupy(Dependency receiver, const Buffer *message, const Handle *comm) {
  SendSpace *space = space_for(comm);
  int64_t bytes = buffer_bytes(message) + MPI_BSEND_OVERHEAD;
  if (!space->attached || bytes > space->capacity) return false;
  Occupant *occupant = table_add_new(&space->occupants, sizeof *occupant, serial_in(&receiver.question), 0);
  *occupant = (Occupant){occupant->by_serial, receiver.rank, receiver.question, bytes};
  space->last_serial = serial_in(&receiver.question);
  space->occupied += bytes;
  space->large_occupants += is_large(occupant);
  return true;
}

static void vacate(SendSpace *space, Occupant *occupant) {
  space->large_occupants -= is_large(occupant);
  space->occupied -= occupant->space;
  table_remove(&space->occupants, &occupant->by_serial);
  rs_private_free(occupant);
}

void buffered_ack(const Ack *ack) {
  SendSpace *space = &of_process;
  Occupant *occupant;
  while (!(occupant = table_find(&space->occupants, ack->serial, 0)) && space->next) space = space->next;
  if (!occupant || (!ack->received && is_large(occupant))) return;
  if (skipped_announced(occupant->receiver))
    space->last_receiver = occupant->receiver, space->last_precondition = skipped_announced(occupant->receiver);
  vacate(space, occupant);
}

static Progress poll_space(Wait *wait) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  return __atomic_load_n(&space->occupied, __ATOMIC_RELAXED) > space->capacity ? PROGRESS_HELD : PROGRESS_OVER;
}

static Dependency dependency_of(const Occupant *occupant, bool added) {
  return (Dependency){.rank = occupant->receiver,
                      .added = added,
                      .question = occupant->question,
                      .what = "to receive a buffered message",
                      .if_finished = FAULT_SEND_STRANDED};
}

static void describe_space(Wait *wait, Dependencies *dependencies) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  dependencies_any(dependencies);
  EACH_IN_TABLE(Occupant, occupant, &space->occupants) {
    Dependency dependency = dependency_of(occupant, true);
    dependencies_add(dependencies, &dependency);
  }
}

static void report_overfull(Wait *wait, const Dependency *dependency __attribute__((unused)),
                            HiddenDeadlock *deadlock) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  hidden_deadlock_drop(deadlock);
  RAISE(wait->call, BUFFER_OVERFULL, .numbers = {(int64_t)space->occupants.count, space->occupied, space->capacity},
        .related = {{LABEL_BUFFER_ATTACHED, space->attached}});
}

void buffered_await_space(Call *call) {
  channel_lock();
  SendSpace *space = space_for(arg_handle(call, ARG_comm));
  bool holds = space->occupied > space->capacity && wait_may_hold(call_stack(call));
  channel_unlock();
  if (holds) wait_for(&(SpaceWait){{call, poll_space, describe_space, .defer = report_overfull}, space}.wait);
}

// ---- Attaching and detaching ----

// The one that an attach, a flush or a detach is about. Needs the lock.
static SendSpace *space_named_by(const Call *call) {
  Handle *owner = call->scope;
  if (owner && !owner->send_space) {
    owner->send_space = NEW(SendSpace, 1);
    *owner->send_space =
        (SendSpace){.session = owner->kind == HANDLE_SESSION ? owner->session : 0, .next = of_process.next};
    of_process.next = owner->send_space;
  }
  return owner ? owner->send_space : &of_process;
}

static bool is_automatic(const Call *call __attribute__((unused))) {
#ifdef MPI_BUFFER_AUTOMATIC
  return arg_pointer(call, ARG_buffer) == MPI_BUFFER_AUTOMATIC;
#else
  return false;
#endif
}

static bool check_attached_memory(Call *call, Buffer *memory) {
  *memory = buffer_of_bytes(ARG_buffer, arg_pointer(call, ARG_buffer), (size_t)larger(arg(call, ARG_size), 0));
  return !is_automatic(call) && memory->count > 0 && buffer_check(call, memory, ACCESS_WRITE);
}

// A communicator or session gives its buffer up when it ends, which is not followed, so only the process's is owned.
void buffer_attached(Call *call) {
  Buffer memory;
  channel_lock();
  SendSpace *space = space_named_by(call);
  space->capacity = is_automatic(call) ? INT64_MAX : arg(call, ARG_size);
  space->attached = call_stack(call);
  if (check_attached_memory(call, &memory) && space == &of_process) {
    memory.count = smaller(memory.count, OWNED_BYTES);
    ownership_take(&space->owned, call, &memory, ACCESS_WRITE);
  }
  channel_unlock();
}

static Progress poll_emptying(Wait *wait) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  if (__atomic_load_n(&space->large_occupants, __ATOMIC_RELAXED)) return PROGRESS_BLOCKED;
  return __atomic_load_n(&space->occupants.count, __ATOMIC_RELAXED) ? PROGRESS_HELD : PROGRESS_OVER;
}

static void describe_emptying(Wait *wait, Dependencies *dependencies) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  EACH_IN_TABLE(Occupant, occupant, &space->occupants) {
    Dependency dependency = dependency_of(occupant, !is_large(occupant));
    dependencies_add(dependencies, &dependency);
  }
}

static void forget_messages(SendSpace *space) {
  space->occupied = 0;
  space->large_occupants = 0;
  space->last_precondition = 0;
  table_free(&space->occupants);
}

static void forget_buffer(Call *call, SendSpace *space) {
  channel_lock();
  space->attached = 0;
  forget_messages(space);
  if (space->owned) ownership_release(&space->owned, call);
  channel_unlock();
}

static void await_confirmation(Wait *wait, const Dependency *dependency, HiddenDeadlock *deadlock) {
  SendSpace *space = ((SpaceWait *)wait)->space;
  uint64_t serial = serial_in(&dependency->question);
  if (table_find(&space->occupants, serial, 0)) unconfirmed_keep(deadlock, dependency->rank, serial);
  else hidden_deadlock_raise(deadlock);
}

static void record_skipped_waits(Call *call, SendSpace *space, uint64_t last_serial) {
  SkippedWait wait = {dependency_of(&(Occupant){.receiver = space->last_receiver}, true), space->last_precondition,
                      .site = call_stack(call)};
  channel_lock();
  if (space->last_precondition && budget_may_skip(wait.site, 1)) skipped_record(call, &wait);
  EACH_IN_TABLE(Occupant, occupant, &space->occupants) {
    if (serial_in(&occupant->question) > last_serial) continue;
    if (!budget_may_skip(wait.site, 1)) break;
    skipped_record(call,
                   &(SkippedWait){dependency_of(occupant, true), 0, serial_in(&occupant->question), wait.site, false});
  }
  channel_unlock();
}

static SendSpace *await_emptying(Call *call) {
  channel_lock();
  SendSpace *space = space_named_by(call);
  bool may_hold = space->occupants.count && wait_may_hold(call_stack(call));
  channel_unlock();
  SpaceWait wait = {{call, poll_emptying, describe_emptying, .defer = await_confirmation, .released = !may_hold},
                    space};
  wait_for(&wait.wait);
  record_skipped_waits(call, space, UINT64_MAX);
  return space;
}

int flush_buffer(Call *call) {
  SendSpace *space = await_emptying(call);
  int code = call_real(call);
  channel_lock();
  if (code == MPI_SUCCESS) forget_messages(space);
  channel_unlock();
  return code;
}

int detach_buffer(Call *call) {
  SendSpace *space = await_emptying(call);
  int code = call_real(call);
  if (code == MPI_SUCCESS) forget_buffer(call, space);
  return code;
}

// ---- Nonblocking flushes. Each waits for the messages that were in the buffer when it began. ----

typedef struct {
  Request request;
  SendSpace *space;
  uint64_t last_serial;
  bool may_hold;
} Flush;

// The first for NULL.
static Occupant *next_flushed(const Flush *flush, Occupant *occupant) {
  do occupant = table_next(&flush->space->occupants, (Keyed *)occupant);
  while (occupant && serial_in(&occupant->question) > flush->last_serial);
  return occupant;
}

static bool flush_holds(Request *request) {
  return ((Flush *)request)->may_hold && next_flushed((Flush *)request, NULL);
}

static void describe_flush(Request *request, Dependencies *dependencies, bool added) {
  for (Occupant *occupant = NULL; (occupant = next_flushed((Flush *)request, occupant));) {
    Dependency dependency = dependency_of(occupant, added || !is_large(occupant));
    dependency.started = request->started;
    dependencies_add(dependencies, &dependency);
  }
}

static void defer_flush(Request *request, HiddenDeadlock *deadlock) {
  const Occupant *occupant = next_flushed((Flush *)request, NULL);
  unconfirmed_keep(deadlock, occupant->receiver, serial_in(&occupant->question));
}

static void end_flush(Request *request, Call *call, const MPI_Status *status, bool intact __attribute__((unused))) {
  const Flush *flush = (Flush *)request;
  if (status->MPI_ERROR != MPI_SUCCESS) return;
  if (!request->was_optional) record_skipped_waits(call, flush->space, flush->last_serial);
  channel_lock();
  for (Occupant *occupant = next_flushed(flush, NULL), *next; occupant; occupant = next) {
    next = next_flushed(flush, occupant);
    vacate(flush->space, occupant);
  }
  channel_unlock();
}

int start_flush(Call *call) {
  static const RequestKind kind = {.may_be_freed = true,
                                   .may_be_cancelled = true,
                                   .is_opaque = true, // MPICH's moves on only in a test or a wait
                                   .holds = flush_holds,
                                   .describe = describe_flush,
                                   .defer = defer_flush,
                                   .completed = end_flush};
  Flush *flush = (Flush *)request_new(call, &kind, sizeof *flush);
  channel_lock();
  flush->space = space_named_by(call);
  flush->last_serial = flush->space->last_serial;
  flush->may_hold = flush->space->occupants.count && wait_may_hold(call_stack(call));
  channel_unlock();
  return request_issue(call, &flush->request, call_real(call));
}

// ---- The end ----

// By now the message has been reported as never received, and the library would wait for it for ever.
void detach_buffer_at_finalize(Call *call) {
  for (SendSpace *space = &of_process; space; space = space->next) {
    if (space->large_occupants) job_end();
    forget_buffer(call, space);
  }
}

static Range address_output(const Call *call) { return range_at(arg_pointer(call, ARG_buffer_addr), sizeof(void *)); }
void check_address_output(Call *call) { call_check_output(call, ARG_buffer_addr, address_output(call)); }
void mark_address_output(Call *call) { rs_mark_defined(address_output(call)); }
