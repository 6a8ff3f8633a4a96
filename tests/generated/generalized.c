// generalized.c: a generalized request, completed by the program when it is due or by a thread of its own.
#include "data.h"
#include <pthread.h>
#include <unistd.h>

enum { SOURCE = 3, TAG = 5 };

typedef struct {
  MPI_Request request;
  int frees;
  bool has_thread;
  pthread_t thread;
} Work;

static int query(void *state, MPI_Status *status) {
  (void)state;
  MPI_Status_set_elements(status, MPI_INT, 1);
  MPI_Status_set_cancelled(status, false);
  status->MPI_SOURCE = SOURCE;
  status->MPI_TAG = TAG;
  return MPI_SUCCESS;
}

static int release(void *state) {
  ((Work *)state)->frees++;
  return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete) {
  (void)state, (void)is_complete;
  return MPI_SUCCESS;
}

static void *work_aside(void *state) {
  usleep(500);
  MPI_Grequest_complete(((Work *)state)->request);
  return NULL;
}

static void work_now(Step *step) { MPI_Grequest_complete(((Work *)step->state)->request); }

static void finish_work(Step *step) {
  Work *work = step->state;
  if (work->has_thread) pthread_join(work->thread, NULL);
  require(step, work->frees == 1, "the request's free function ran %d times", work->frees);
}

void start_generalized(Step *step) {
  Work *work = step->state = step_alloc(step, sizeof *work);
  *work = (Work){.has_thread = options.threads && one_in(&step->own, 2)};
  MPI_Grequest_start(query, release, cancel, work, &work->request);
  *pending_receive(step, type_basic(step, INT), SOURCE, TAG, 1) = work->request;
  if (work->has_thread) require(step, !pthread_create(&work->thread, NULL, work_aside, work), "no thread");
  else step->resume = work_now;
  if (DEFECT_GENERALIZED_IN_WAITALL && options.threads) step->unusable = 1 << WAITALL;
  step->finish = finish_work;
}
