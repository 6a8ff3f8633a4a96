#include "mpi/requests/readiness.h"

static const int64_t DESCRIBED = 1024;
enum { MOST_PAUSES = 64 };

static Progress foresee(Request *request) {
  return request->kind->foresee && !request->delivered ? request->kind->foresee(request) : PROGRESS_HELD;
}

static bool holds(Request *request) {
  return request->kind->holds && !request->delivered && request->kind->holds(request);
}

bool request_is_barred(Request *request) { return foresee(request) == PROGRESS_BLOCKED; }

bool request_is_held(RequestWait *wait, Request *request) {
  if (wait->wait.released || !holds(request)) return false;
  wait->wait.holder = request->started;
  return true;
}

static bool is_finished(Request *request) {
  Progress foreseen = foresee(request);
  return foreseen == PROGRESS_OVER || (foreseen == PROGRESS_HELD && request_poll(request));
}

// The cursors keep each turn short, however many requests there are.
INLINE bool have_finished(RequestWait *wait, int count) {
  for (; wait->first_unfinished < count; wait->first_unfinished++) {
    Request *request = wait->requests[wait->first_unfinished];
    if (request_is_pending(request) && !is_finished(request) && !request_is_opaque(request)) return false;
  }
  return true;
}

static Progress advance(RequestWait *wait) {
  if (!have_finished(wait, wait->count)) return PROGRESS_BLOCKED;
  for (; wait->first_held < wait->count; wait->first_held++) {
    Request *request = wait->requests[wait->first_held];
    if (request_is_pending(request) && request_is_held(wait, request)) return PROGRESS_HELD;
  }
  return PROGRESS_OVER;
}

// Each look takes from the senders the cache lines that they are about to write. So it looks the less often the more
// messages are still to come.
static void set_pace(RequestWait *wait) {
  wait->wait.pauses = (int)smaller(larger(wait->count - wait->first_unfinished - 1, 0), MOST_PAUSES);
}

Progress requests_poll_all(Wait *wait) {
  channel_lock();
  Progress progress = advance((RequestWait *)wait);
  channel_unlock();
  set_pace((RequestWait *)wait);
  return progress;
}

Progress requests_poll_first(Wait *base) {
  RequestWait *wait = (RequestWait *)base;
  channel_lock();
  bool is_over = have_finished(wait, wait->first_count);
  channel_unlock();
  set_pace(wait);
  return is_over ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

bool requests_have_succeeded(Request *const *requests, int count) {
  for (int i = 0; i < count; i++) {
    Request *request = requests[i];
    if (request_is_pending(request) && (!request->done || request->status.MPI_ERROR != MPI_SUCCESS || holds(request)))
      return false;
  }
  return true;
}

static void describe_one(Request *request, Dependencies *dependencies) {
  size_t offered = dependencies_offered(dependencies);
  if (request->kind->describe) {
    bool finished = is_finished(request);
    if (!finished || holds(request)) request->kind->describe(request, dependencies, finished);
  }
  if (dependencies_offered(dependencies) == offered) dependencies_unknown(dependencies);
}

static void describe_from(const RequestWait *wait, int first, int64_t end, Dependencies *dependencies) {
  for (int i = first; i < smaller(end, wait->count); i++)
    if (request_is_pending(wait->requests[i])) describe_one(wait->requests[i], dependencies);
}

// Of a long list that must complete as a whole, the ones that hold it up first will do.
static void describe(Wait *base, Dependencies *dependencies) {
  const RequestWait *wait = (RequestWait *)base;
  if (wait->any) dependencies_any(dependencies);
  if (wait->first_opaque < wait->first_held)
    describe_from(wait, wait->first_opaque, wait->first_opaque + 1, dependencies);
  describe_from(wait, wait->first_held, smaller(wait->first_held + DESCRIBED, wait->first_unfinished), dependencies);
  describe_from(wait, wait->first_unfinished, wait->any ? wait->count : wait->first_unfinished + DESCRIBED,
                dependencies);
}

static void defer(Wait *base, const Dependency *dependency, HiddenDeadlock *deadlock) {
  const RequestWait *wait = (RequestWait *)base;
  for (int i = wait->first_held; i < wait->count; i++) {
    Request *request = wait->requests[i];
    if (!request_is_pending(request) || !holds(request)) continue;
    if (dependency->added && dependency->started && dependency->started != request->started) continue;
    base->holder = request->started;
    if (!request->kind->defer) break;
    request->kind->defer(request, deadlock);
    return;
  }
  hidden_deadlock_raise(deadlock);
}

void request_wait_init(RequestWait *wait, Call *call, Request *const *requests, int count) {
  *wait = (RequestWait){{call, requests_poll_all, describe, .defer = defer}, .requests = requests, .count = count};
}

void requests_await(Call *call, Request *const *requests, int count) {
  RequestWait wait;
  request_wait_init(&wait, call, requests, count);
  wait_for(&wait.wait);
}
