// requests.c: completes requests in each of the ways that MPI has, and checks their statuses.
#include "data.h"
#include <sched.h>
#include <stdlib.h>

MPI_Request *pending_receive(Step *step, const Type *type, int source, int tag, int count) {
  Pending *pending = APPEND(step->pending);
  *pending = (Pending){MPI_REQUEST_NULL, type, source, tag, count, false, false};
  return &pending->request;
}

MPI_Request *pending_request(Step *step) { return pending_receive(step, NULL, 0, 0, 0); }

void check_status(const Step *step, const Pending *pending, const MPI_Status *status) {
  if (!pending->type) return;
  int cancelled, count;
  if (pending->cancelled) {
    MPI_Test_cancelled(status, &cancelled);
    require(step, cancelled, "a receive that nothing matches was not cancelled");
    return;
  }
  MPI_Get_count(status, pending->type->handle, &count);
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot tell that every request completed
  require(step, status->MPI_SOURCE == pending->source && status->MPI_TAG == pending->tag && count == pending->count,
          "wrong status: source %d, tag %d, count %d, not %d, %d, %d", status->MPI_SOURCE, status->MPI_TAG, count,
          pending->source, pending->tag, pending->count);
}

void pause_polling(const Step *step, bool makes_progress) {
  int found;
  if (makes_progress)
    MPI_Iprobe(0, step_tag(step, TAG_UNUSED, 0), step->script->everyone.handle, &found, MPI_STATUS_IGNORE);
  sched_yield();
}

// In all of these `statuses` is null if they are to be ignored.
static void complete_each(Completion way, int count, MPI_Request *requests, MPI_Status *statuses) {
  for (int i = 0; i < count; i++) {
    MPI_Status *status = statuses ? &statuses[i] : MPI_STATUS_IGNORE;
    for (int done = way == WAIT; !done;) {
      if (way == TEST) MPI_Test(&requests[i], &done, status);
      else MPI_Request_get_status(requests[i], &done, status);
      if (!done) sched_yield();
    }
    if (way != TEST) MPI_Wait(&requests[i], status);
  }
}

static void complete_all(Completion way, int count, MPI_Request *requests, MPI_Status *statuses) {
  if (!statuses) statuses = MPI_STATUSES_IGNORE;
  if (way == WAITALL) MPI_Waitall(count, requests, statuses);
  else
    for (int done; MPI_Testall(count, requests, &done, statuses), !done;) sched_yield();
}

static void complete_some(Completion way, int count, MPI_Request *requests, MPI_Status *statuses) {
  int *indices = malloc(count * sizeof *indices);
  MPI_Status *found = statuses ? malloc(count * sizeof *found) : MPI_STATUSES_IGNORE;
  for (int done = 0; done != MPI_UNDEFINED;) {
    if (way == WAITSOME) MPI_Waitsome(count, requests, &done, indices, found);
    else MPI_Testsome(count, requests, &done, indices, found);
    for (int i = 0; statuses && done != MPI_UNDEFINED && i < done; i++) statuses[indices[i]] = found[i];
    if (!done) sched_yield();
  }
  if (statuses) free(found);
  free(indices);
}

static void complete_any(Completion way, int count, MPI_Request *requests, MPI_Status *statuses) {
  for (;;) {
    int index, done = true;
    MPI_Status found, *status = statuses ? &found : MPI_STATUS_IGNORE;
    if (way == WAITANY) MPI_Waitany(count, requests, &index, status);
    else MPI_Testany(count, requests, &index, &done, status);
    if (!done) sched_yield();
    else if (index == MPI_UNDEFINED) return;
    else if (statuses) statuses[index] = found;
  }
}

void complete(Step **steps, int step_count) {
  LIST(MPI_Request) requests = {0};
  for (int s = 0; s < step_count; s++)
    for (int i = 0; i < steps[s]->pending.count; i++) *APPEND(requests) = steps[s]->pending.items[i].request;
  if (!requests.count) return;
  Random *random = &steps[0]->own;
  if (one_in(random, 4)) *APPEND(requests) = MPI_REQUEST_NULL;
  // One at a time from a long list takes quadratic time natively.
  Completion way = below(random, requests.count > 2000 ? WAITANY : COMPLETIONS);
  for (int s = 0; s < step_count; s++)
    if (steps[s]->unusable >> way & 1) way = WAIT;
  MPI_Status *statuses = one_in(random, 3) ? NULL : malloc(requests.count * sizeof *statuses);
  if (way <= GET_STATUS) complete_each(way, requests.count, requests.items, statuses);
  else if (way <= TESTALL) complete_all(way, requests.count, requests.items, statuses);
  else if (way <= TESTSOME) complete_some(way, requests.count, requests.items, statuses);
  else complete_any(way, requests.count, requests.items, statuses);
  for (int s = 0, next = 0; s < step_count; steps[s++]->pending.count = 0)
    for (Pending *pending = steps[s]->pending.items; pending < steps[s]->pending.items + steps[s]->pending.count;
         pending++, next++) {
      if (statuses) check_status(steps[s], pending, &statuses[next]);
      if (requests.items[next] != MPI_REQUEST_NULL && !pending->kept) MPI_Request_free(&requests.items[next]);
    }
  free(statuses);
  free(requests.items);
}
