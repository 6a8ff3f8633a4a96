// faults.c: plants one fault among the pending operations of a correct script, and prints the finding that it must
// give.
#include "script.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TAG = MOST_THREADS * MOST_STEPS * TAG_USES * MOST_RANKS, FEW = 4 };
#define WORLD MPI_COMM_WORLD

// Where the fault happens: `a` and `b` are ranks, which differ unless the job has only one.
typedef struct {
  const char *kind;
  int me, a, b, count;
  int *ints, *more; // `count` zeros each
} Site;

static void announce(const Site *s, int line) {
  printf("expect %s faults.c:%d\n", s->kind, line);
  fflush(stdout);
}

// Marks the statement that the finding must name. Where several are marked, one is enough.
#define FAULT(statement) (announce(s, __LINE__), statement)

static void wrong_type(const Site *s) {
  if (s->me == s->a) MPI_Send(s->ints, s->count, MPI_INT, s->b, TAG, WORLD);
  float *floats = malloc(s->count * sizeof *floats);
  if (s->me == s->b) FAULT(MPI_Recv(floats, s->count, MPI_FLOAT, MPI_ANY_SOURCE, TAG, WORLD, MPI_STATUS_IGNORE));
  free(floats);
}

static void short_receive(const Site *s) {
  if (s->me == s->a) MPI_Send(s->ints, s->count, MPI_INT, s->b, TAG, WORLD);
  if (s->me == s->b) FAULT(MPI_Recv(s->ints, s->count - 1, MPI_INT, s->a, TAG, WORLD, MPI_STATUS_IGNORE));
}

static void lost_message(const Site *s) {
  static const int value = 1;
  MPI_Request request;
  if (s->me != s->a) return;
  FAULT(MPI_Isend(&value, 1, MPI_INT, s->b, TAG, WORLD, &request));
  MPI_Request_free(&request);
}

static void both_send_first(const Site *s) {
  if (s->me != s->a && s->me != s->b) return;
  if (s->me == s->a && s->count % 2) usleep(100000);
  FAULT(MPI_Send(s->ints, 1, MPI_INT, s->a + s->b - s->me, TAG, WORLD));
  MPI_Recv(s->more, 1, MPI_INT, s->a + s->b - s->me, TAG, WORLD, MPI_STATUS_IGNORE);
}

static void both_receive_first(const Site *s) {
  if (s->me != s->a && s->me != s->b) return;
  FAULT(MPI_Recv(s->more, s->count, MPI_INT, s->a + s->b - s->me, TAG, WORLD, MPI_STATUS_IGNORE));
  MPI_Send(s->ints, s->count, MPI_INT, s->a + s->b - s->me, TAG, WORLD);
}

static void endless_test(const Site *s) {
  if (s->me != s->a) return;
  MPI_Request request;
  MPI_Irecv(s->more, s->count, MPI_INT, s->b, TAG, WORLD, &request);
  int done = 0;
  for (announce(s, __LINE__); !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void touch_pending(const Site *s, bool writes) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  volatile int *sent = s->ints, *received = s->more;
  if (s->me == s->b) MPI_Irecv(s->more, s->count, MPI_INT, s->a, TAG, WORLD, &requests[0]);
  if (s->me == s->a) MPI_Isend(s->ints, s->count, MPI_INT, s->b, TAG, WORLD, &requests[1]);
  if (s->me == s->a && writes) FAULT(sent[s->count / 2] = 1);
  if (s->me == s->b && !writes) FAULT((void)received[s->count / 2]);
  for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void write_while_sending(const Site *s) { touch_pending(s, true); }

static void read_while_receiving(const Site *s) { touch_pending(s, false); }

static void leaked_request(const Site *s) {
  static const int value = 1;
  MPI_Request request;
  if (s->me == s->a) FAULT(MPI_Isend(&value, 1, MPI_INT, s->b, TAG, WORLD, &request));
  if (s->me == s->b) MPI_Recv(s->ints, 1, MPI_INT, s->a, TAG, WORLD, MPI_STATUS_IGNORE);
}

static void leaked_communicator(const Site *s) {
  MPI_Comm copy;
  FAULT(MPI_Comm_dup(WORLD, &copy));
}

static void freed_datatype(const Site *s) {
  if (s->me != s->a) return;
  MPI_Datatype type;
  MPI_Type_contiguous(s->count, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Datatype copy = type;
  MPI_Type_free(&type);
  FAULT(MPI_Send(s->ints, 1, copy, MPI_PROC_NULL, TAG, WORLD));
}

static void no_such_rank(const Site *s) {
  if (s->me == s->a) FAULT(MPI_Send(s->ints, s->count, MPI_INT, MOST_RANKS, TAG, WORLD));
}

static void small_buffer(const Site *s) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (s->me == s->b) FAULT(MPI_Irecv(s->more, s->count + 1, MPI_INT, s->a, TAG, WORLD, &request));
  if (s->me == s->a) MPI_Send(s->ints, s->count, MPI_INT, s->b, TAG, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_root(const Site *s) {
  FAULT(MPI_Bcast(s->ints, s->count, MPI_INT, s->me == s->a ? s->a : s->b, WORLD));
}

static void other_operator(const Site *s) {
  FAULT(MPI_Allreduce(s->ints, s->more, s->count, MPI_INT, s->me == s->a ? MPI_MAX : MPI_SUM, WORLD));
}

static void other_collective(const Site *s) {
  if (s->me == s->a) FAULT(MPI_Barrier(WORLD));
  else MPI_Allreduce(s->ints, s->more, s->count, MPI_INT, MPI_SUM, WORLD);
}

static void unset_value_sent(const Site *s) {
  int *values = malloc(s->count * sizeof *values), last = s->count - 1;
  if (s->me == s->a) memset(values, 0, last * sizeof *values);
  if (s->count % 2) MPI_Bcast(values, s->count, MPI_INT, s->a, WORLD);
  else if (s->me == s->a) MPI_Send(values, s->count, MPI_INT, s->b, TAG, WORLD);
  else if (s->me == s->b) MPI_Recv(values, s->count, MPI_INT, s->a, TAG, WORLD, MPI_STATUS_IGNORE);
  if (s->me == s->b) FAULT(values[last] == TAG ? fflush(stdout) : 0); // NOLINT(clang-analyzer-core.*)
  free(values);
}

static void unset_operand(const Site *s) {
  int *values = malloc(s->count * sizeof *values);
  memset(values, 0, (s->count - (s->me == s->a)) * sizeof *values);
  FAULT(MPI_Reduce(values, s->more, s->count, MPI_INT, MPI_BOR, s->b, WORLD));
  free(values);
}

static MPI_Win new_window(const Site *s) {
  MPI_Win win;
  int *memory;
  MPI_Win_allocate((MPI_Aint)sizeof(int) * FEW * s->count, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
  return win;
}

static void racing_puts(const Site *s) {
  MPI_Win win = new_window(s);
  MPI_Win_fence(0, win);
  if (s->me == s->a || s->me == s->b) FAULT(MPI_Put(s->ints, s->count, MPI_INT, 0, 0, s->count, MPI_INT, win));
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

static void put_outside_window(const Site *s) {
  MPI_Win win = new_window(s);
  MPI_Win_fence(0, win);
  if (s->me == s->a) FAULT(MPI_Put(s->ints, 1, MPI_INT, s->b, FEW * s->count, 1, MPI_INT, win));
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

static void put_outside_epoch(const Site *s) {
  MPI_Win win = new_window(s);
  if (s->me == s->a) FAULT(MPI_Put(s->ints, 1, MPI_INT, s->b, 0, 1, MPI_INT, win));
  MPI_Win_free(&win);
}

typedef struct {
  const char *name, *kind;
  void (*plant)(const Site *);
  int ranks; // that it needs
} Fault;

#define ROW(plant, kind, ranks) \
  { #plant, kind, plant, ranks }
static const Fault faults[] = {
    ROW(wrong_type, "mpi-type-mismatch", 2),
    ROW(short_receive, "mpi-truncation", 2),
    ROW(lost_message, "mpi-unmatched", 1),
    ROW(both_send_first, "mpi-deadlock", 2),
    ROW(both_receive_first, "mpi-deadlock", 1),
    ROW(endless_test, "mpi-deadlock", 1),
    ROW(write_while_sending, "mpi-buffer-in-use", 1),
    ROW(read_while_receiving, "mpi-buffer-in-use", 1),
    ROW(leaked_request, "mpi-handle-leak", 1),
    ROW(leaked_communicator, "mpi-handle-leak", 1),
    ROW(freed_datatype, "mpi-handle", 1),
    ROW(no_such_rank, "mpi-argument", 1),
    ROW(small_buffer, "mpi-buffer", 1),
    ROW(other_root, "mpi-collective-mismatch", 2),
    ROW(other_operator, "mpi-collective-mismatch", 2),
    ROW(other_collective, "mpi-collective-mismatch", 2),
    ROW(unset_value_sent, "uninit-use", 2),
    ROW(unset_operand, "uninit-use", 1),
    ROW(racing_puts, "mpi-rma-race", 2),
    ROW(put_outside_window, "mpi-rma-sync", 1),
    ROW(put_outside_epoch, "mpi-rma-sync", 1),
};

static const Fault *fault_named(const char *name) {
  for (int i = 0; i < LENGTH(faults); i++)
    if (!strcmp(faults[i].name, name)) return &faults[i];
  return NULL;
}

bool fault_exists(const char *name) { return fault_named(name) || !strcmp(name, "any"); }

void plant_fault(const Script *script) {
  int size = script->everyone.size;
  const Fault *fault = fault_named(options.fault);
  for (uint64_t i = script->seed; !fault; i++) // seeds in a row plant each in turn
    if (faults[i % LENGTH(faults)].ranks <= size) fault = &faults[i % LENGTH(faults)];
  if (fault->ranks > size) {
    fprintf(stderr, "generated: %s needs %d ranks\n", fault->name, fault->ranks);
    MPI_Abort(WORLD, 2);
  }
  Random random = {mix(script->seed, TAG)};
  Site site = {fault->kind, script->everyone.me, .a = below(&random, size)};
  site.b = size > 1 ? (site.a + between(&random, 1, size - 1)) % size : 0;
  site.count = 1 + draw_size(&random, 1000000);
  site.ints = calloc(site.count, sizeof(int));
  site.more = calloc(site.count, sizeof(int));
  if (site.me == site.a) printf("fault %s, ranks %d and %d, count %d\n", fault->name, site.a, site.b, site.count);
  fault->plant(&site);
  free(site.ints);
  free(site.more);
}
