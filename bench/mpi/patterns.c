// Times one communication pattern on two ranks, without start-up: patterns NAME ROUNDS [crowded].
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MEGABYTE = 1 << 20, LIVE_REQUESTS = 100000, EDGE = 128 };
static int rank, peer;

static long bounce(int rounds, int longs) {
  long *message = calloc(longs, sizeof *message);
  for (int round = 0; round < rounds; round++) {
    if (rank == 1) MPI_Recv(message, longs, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    message[0]++;
    MPI_Send(message, longs, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Recv(message, longs, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  long hops = message[0];
  free(message);
  return hops;
}

static long ping_pong(int rounds) { return bounce(rounds, 1); }
static long large_messages(int rounds) { return bounce(rounds, MEGABYTE / sizeof(long)); }

static long large_exchange(int rounds) {
  char *out = calloc(MEGABYTE, 1), *in = calloc(MEGABYTE, 1);
  long total = 0;
  memset(out, 1, MEGABYTE);
  for (int round = 0; round < rounds; round++) {
    MPI_Request requests[2];
    MPI_Irecv(in, MEGABYTE, MPI_CHAR, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, MEGABYTE, MPI_CHAR, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    total += in[round];
  }
  free(out);
  free(in);
  return total;
}

// The six faces of a block of 16^3 cells, inside one layer of ghost cells.
static long subarray_halo(int rounds) {
  enum { CELLS = 16, SIDE = CELLS + 2, FACES = 6 };
  double *block = calloc((size_t)SIDE * SIDE * SIDE, sizeof *block);
  MPI_Datatype faces[2 * FACES]; // those that are received, then those that are sent
  for (int i = 0; i < 2 * FACES; i++) {
    int sizes[] = {SIDE, SIDE, SIDE}, subsizes[] = {CELLS, CELLS, CELLS}, starts[] = {1, 1, 1}, axis = i % FACES / 2;
    subsizes[axis] = 1;
    starts[axis] = i < FACES ? i % 2 * (SIDE - 1) : i % 2 ? 1 : CELLS;
    MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_C, MPI_DOUBLE, &faces[i]);
    MPI_Type_commit(&faces[i]);
  }
  long total = 0;
  for (int round = 0; round < rounds; round++) {
    MPI_Request requests[2 * FACES];
    block[(SIDE + 1) * SIDE + 1] = round;
    for (int i = 0; i < FACES; i++) MPI_Irecv(block, 1, faces[i], peer, i, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < FACES; i++)
      MPI_Isend(block, 1, faces[FACES + i], peer, i, MPI_COMM_WORLD, &requests[FACES + i]);
    MPI_Waitall(2 * FACES, requests, MPI_STATUSES_IGNORE);
    total += (long)block[(SIDE + 1) * SIDE + SIDE - 1];
  }
  for (int i = 0; i < 2 * FACES; i++) MPI_Type_free(&faces[i]);
  free(block);
  return total;
}

static long allreduce(int rounds) {
  long total = 0;
  for (long round = 0, sum; round < rounds; round++) {
    MPI_Allreduce(&round, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    total += sum;
  }
  return total;
}

// Rank 0 posts `live` receives before rank 1 sends anything.
static long receive_in_batches(int rounds, int live) {
  long *values = calloc(live, sizeof *values), total = 0;
  MPI_Request *requests = malloc(live * sizeof(MPI_Request));
  for (int done = 0; done < rounds; done += live) {
    for (int i = 0; rank == 0 && i < live; i++)
      MPI_Irecv(&values[i], 1, MPI_LONG, peer, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (long i = 0; rank == 1 && i < live; i++) MPI_Send(&i, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Waitall(live, requests, MPI_STATUSES_IGNORE);
    total += values[live - 1];
  }
  free(values);
  free(requests);
  return total;
}

static long few_requests(int rounds) { return receive_in_batches(rounds, 100); }
static long many_requests(int rounds) { return receive_in_batches(rounds, LIVE_REQUESTS); }

// Requests and datatypes that stay live while a pattern runs, which must not notice them.
static struct {
  long values[LIVE_REQUESTS];
  MPI_Request requests[LIVE_REQUESTS];
  MPI_Datatype types[LIVE_REQUESTS];
} crowd;

static void gather_crowd(int size) {
  for (int i = 0; i < size; i++) {
    MPI_Irecv(&crowd.values[i], 1, MPI_LONG, 0, 0, MPI_COMM_SELF, &crowd.requests[i]);
    MPI_Type_contiguous(2, MPI_LONG, &crowd.types[i]);
  }
}

static void dismiss_crowd(int size) {
  for (long i = 0; i < size; i++) {
    MPI_Send(&i, 1, MPI_LONG, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&crowd.requests[i], MPI_STATUS_IGNORE);
    MPI_Type_free(&crowd.types[i]);
  }
}

static long polling(int rounds) {
  long message = 0;
  MPI_Request request;
  MPI_Irecv(&message, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD, &request);
  long vain = 0;
  for (int round = 0, done; round < rounds; round++) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    vain += !done;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(&vain, 1, MPI_LONG, peer, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return message;
}

static long fence_halo(int rounds) {
  long *ghosts, edge[EDGE] = {0};
  MPI_Win window;
  MPI_Win_allocate(sizeof edge, sizeof *edge, MPI_INFO_NULL, MPI_COMM_WORLD, &ghosts, &window);
  for (int round = 0; round < rounds; round++) {
    MPI_Win_fence(0, window);
    MPI_Put(edge, EDGE, MPI_LONG, peer, 0, EDGE, MPI_LONG, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < EDGE; i++) edge[i] = ghosts[i] + i;
  }
  MPI_Win_free(&window);
  return edge[EDGE - 1];
}

static long lock_counter(int rounds) {
  long *counter, one = 1;
  MPI_Win window;
  MPI_Win_allocate(2 * sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
  *counter = 0;
  MPI_Win_unlock(rank, window);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < rounds; round++) {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  long count = *counter;
  MPI_Win_unlock(rank, window);
  MPI_Win_free(&window);
  return count;
}

static const struct {
  const char *name;
  long (*run)(int rounds);
} patterns[] = {
    {"ping-pong", ping_pong},           {"large-messages", large_messages},
    {"allreduce", allreduce},           {"few-requests", few_requests},
    {"many-requests", many_requests},   {"fence-halo", fence_halo},
    {"lock-counter", lock_counter},     {"polling", polling},
    {"large-exchange", large_exchange}, {"subarray-halo", subarray_halo},
};

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  peer = 1 - rank;
  int crowd_size = argc > 3 ? LIVE_REQUESTS : 0;
  gather_crowd(crowd_size);
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    if (strcmp(argv[1], patterns[i].name) != 0) continue;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    long result = patterns[i].run(atoi(argv[2]));
    if (rank == 0) printf("result %ld\nseconds %f\n", result, MPI_Wtime() - start);
  }
  dismiss_crowd(crowd_size);
  MPI_Finalize();
}
