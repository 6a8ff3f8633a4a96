#include "mpi/requests/scheduled.h"
#include "mpi/requests/completion.h"
#include "mpi/requests/readiness.h"

enum { MOST_OFFERED = 8 };

typedef struct {
  int count;
  int indices[MOST_OFFERED]; // the last of them, which a library finds last
} Candidates;

static bool is_pending(MPI_Request handle) {
  return handle != MPI_REQUEST_NULL && request_is_pending(request_find(handle));
}

static Candidates candidates_in(const MPI_Request *handles, int count) {
  Candidates candidates = {0};
  for (int i = 0; i < count; i++)
    if (is_pending(handles[i])) candidates.indices[candidates.count++ % MOST_OFFERED] = i;
  return candidates;
}

// The others are shown as null.
static int complete_only(Call *call, int (*complete)(Call *), int index) {
  int count = (int)arg(call, ARG_count);
  MPI_Request *handles = arg_pointer(call, ARG_requests), *shown = NEW(MPI_Request, count);
  for (int i = 0; i < count; i++) shown[i] = i == index ? handles[i] : MPI_REQUEST_NULL;
  set_arg(call, ARG_requests, (Word)shown);
  int code = complete(call);
  handles[index] = shown[index];
  rs_private_free(shown);
  return code;
}

// Whether another request could have come first is found out by trying.
static void make(Choice *choice, int index, const Candidates *candidates) {
  bool offers = choice_wants_alternatives(choice);
  choice_make(choice, index, true);
  for (int i = 0; offers && i < smaller(candidates->count, MOST_OFFERED); i++)
    if (candidates->indices[i] != index) choice_offer(choice, candidates->indices[i]);
  if (candidates->count > MOST_OFFERED) choice_drop_alternatives();
}

int complete_as_scheduled(Call *call, int (*complete)(Call *call)) {
  const MPI_Request *handles = arg_pointer(call, ARG_requests);
  bool is_test = (call->contract->variant & ~QUORUM_BITS) != BY_WAITING, is_for_some = has_arg(call, ARG_outcount);
  int count = (int)arg(call, ARG_count);
  channel_lock();
  Candidates candidates = candidates_in(handles, count);
  if (!candidates.count) {
    channel_unlock();
    return complete(call);
  }
  Choice choice = choice_begin(call, CHOICE_ANY_TAG, count, is_test);
  bool is_forced = choice.forced != NOT_FORCED && is_pending(handles[choice.forced]);
  channel_unlock();

  const int *indices = arg_pointer(call, is_for_some ? ARG_indices : ARG_index);
  int code = is_forced ? complete_only(call, complete, choice.forced) : complete(call);
  int completed = code != MPI_SUCCESS ? 0 : is_for_some ? *ARG_AS(int *, call, ARG_outcount) : *indices >= 0;
  channel_lock();
  if (completed <= 0) choice_abandon(&choice, is_test);
  for (int i = 0; i < completed; i++) {
    if (i) choice = choice_begin(call, CHOICE_ANY_TAG, count, is_test);
    make(&choice, indices[i], i ? &(Candidates){0} : &candidates);
  }
  channel_unlock();
  return code;
}
