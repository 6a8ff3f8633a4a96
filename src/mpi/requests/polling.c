// A program that polls makes the same test millions of times, and nearly always finds nothing. Such a test changes
// only its flag and its index, so the rest of its checks can wait for the one that finds something.
#include "mpi/deadlock/polling_loop.h"
#include "mpi/requests/completion.h"
#include "mpi/requests/readiness.h"
#include "mpi/transport/connection.h"

enum {
  MOST_QUESTIONS = 4, // to the library about single requests; beyond that, its own test of all is cheaper
  TESTS_PER_NUDGE = 4,
};

// False also if it cannot tell. `asked` counts the questions to the library.
static bool is_in_vain(const MPI_Request *handles, int count, bool needs_all, int *asked) {
  bool any_unfinished = false;
  for (int i = 0; i < count; i++) {
    if (handles[i] == MPI_REQUEST_NULL) continue;
    Request *request = request_find(handles[i]);
    if (!request || request_is_opaque(request)) return false;
    if (!request->active) continue;
    if (!request_is_barred(request)) {
      if (request->done ? !needs_all : ++*asked > MOST_QUESTIONS) return false;
      if (request_poll(request) && !needs_all) return false;
    }
    any_unfinished |= !request->done;
  }
  return any_unfinished;
}

static int *plain_output(const Call *call, Name name, int *otherwise) {
  if (!has_arg(call, name)) return otherwise;
  int *output = arg_pointer(call, name);
  return rs_is_plain(range_at(output, sizeof *output)) ? output : NULL;
}

bool test_in_vain(Call *call) {
  static unsigned tests;
  Quorum quorum = call->contract->variant & QUORUM_BITS;
  int unused, asked = 0, count = quorum == FOR_ONE ? 1 : (int)arg(call, ARG_count);
  const MPI_Request *handles = arg_pointer(call, quorum == FOR_ONE ? ARG_request : ARG_requests);
  int *flag = plain_output(call, ARG_flag, &unused);
  int *found = plain_output(call, quorum == FOR_SOME ? ARG_outcount : ARG_index, &unused);
  if (!flag || !found || !handles || !channel_is_open()) return false;
  channel_serve();
  if (!is_in_vain(handles, count, quorum <= FOR_ALL, &asked)) return false;
  *flag = false;
  *found = quorum == FOR_SOME ? 0 : MPI_UNDEFINED;
  if (!asked && ++tests % TESTS_PER_NUDGE == 0) connection_nudge();
  wait_tested(false);
  return true;
}

// ---- In a loop that may be endless ----

// A test stands for the wait that its request would have had. False if another thread has completed that.
static bool as_wait(Call *call, const TestCondition *condition, Request **request, RequestWait *wait) {
  *request = request_find((MPI_Request)condition->handle);
  request_wait_init(wait, call, request, 1);
  return request_is_pending(*request);
}

static bool may_be_complete(Call *call, const TestCondition *condition) {
  Request *request;
  RequestWait wait;
  channel_lock();
  bool may_be = !as_wait(call, condition, &request, &wait) || wait.wait.poll(&wait.wait) != PROGRESS_BLOCKED;
  channel_unlock();
  return may_be;
}

static void describe_request(Call *call, const TestCondition *condition, Dependencies *dependencies) {
  Request *request;
  RequestWait wait;
  if (as_wait(call, condition, &request, &wait)) wait.wait.describe(&wait.wait, dependencies);
}

// A test that has found something has ended the trace already. One that needs all fails as long as any one is pending.
bool trace_test(Call *call) {
  Quorum quorum = call->contract->variant & QUORUM_BITS;
  Manner manner = call->contract->variant & ~QUORUM_BITS;
  if (call->contract->perform != complete_requests || manner == BY_WAITING) return false;
  const MPI_Request *handles = arg_pointer(call, quorum == FOR_ONE ? ARG_request : ARG_requests);
  MPI_Request by_value = quorum == FOR_ONE ? ARG_AS(MPI_Request, call, ARG_request) : MPI_REQUEST_NULL;
  if (quorum == FOR_ONE && manner == BY_INSPECTING) handles = &by_value;
  bool all_are_done = false;
  for (Word i = 0; i < (quorum == FOR_ONE ? 1 : arg(call, ARG_count)); i++) {
    if (handles[i] == MPI_REQUEST_NULL) continue;
    const Request *request = request_find(handles[i]);
    if (!request || request_is_opaque(request)) return false;
    if (!request->active) continue;
    TestCondition condition = {may_be_complete, describe_request, .handle = (Word)handles[i]};
    if (quorum == FOR_ALL && (all_are_done = may_be_complete(call, &condition))) continue;
    polling_loop_add_condition(&condition);
    if (quorum == FOR_ALL) break;
  }
  return !all_are_done;
}
