// check: ranks=1 mpi=mpich flags=-O2 compiler=gcc,clang needs=translator expect=invalid-read,invalid-write,uninit-use,mpi-buffer-in-use
// Each loop runs correctly until it has range tests. Then its memory ceases to be plain, in one way after another.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { N = 4096, MIDDLE = N / 2 + 3, WARM_UP = 8 };
static volatile long sink;
static int indices[N];

#define LOOP(name, round) \
  __attribute__((noinline)) static void name(volatile long *a, long n, long step) { \
    long sum = 0; \
    _Pragma("GCC unroll 1") for (long i = 0; i < n; i++) round; \
    if (sum == 12345) sink = step; \
  }
LOOP(too_far, sum += a[i])                      // <- here: invalid-read "past the end"
LOOP(too_low, sum += a[N - 1 - i])              // <- here: invalid-read "before the start"
LOOP(strided, a[i * step] = i)                  // <- here: invalid-write
LOOP(odd_steps, sum += a[i * 3] + a[i * 3 + 2]) // <- here: invalid-read
LOOP(gathered, sum += a[indices[i]])            // <- here: invalid-read
LOOP(freed, sum += a[i] + 1)                    // <- here: invalid-read "freed"
LOOP(shrunk, sum += a[i] + 2)                   // <- here: invalid-read
LOOP(stored_into, sum += a[i] + 3)              // <- here: uninit-use
LOOP(copied_into, sum += a[i] + 4)              // <- here: uninit-use
LOOP(stored_often, sum += a[i] + 5)             // <- here: uninit-use
LOOP(receiving, sum += a[i] + 6)                // <- here: mpi-buffer-in-use

typedef void Loop(volatile long *, long, long);
static long *warmed_up(Loop *volatile loop, long n, long step) {
  long *a = calloc(N, sizeof *a);
  for (int i = 0; i < WARM_UP * N / n; i++) loop(a, n, step);
  return a;
}

static void run_last(Loop *volatile loop, long *a, long n, long step) {
  loop(a, n, step);
  free(a);
}

__attribute__((noinline)) static void spoil(volatile long *element, const volatile long *with) { *element = *with; }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  long *volatile unset[3]; // findings of one origin would be grouped
  unset[0] = malloc(100);
  unset[1] = malloc(100);
  unset[2] = malloc(100);
  run_last(too_far, warmed_up(too_far, N, 0), N + 1, 0);
  run_last(too_low, warmed_up(too_low, N, 0), N + 1, 0);
  run_last(strided, warmed_up(strided, N / 8, 8), N / 8 + 1, 8);
  run_last(odd_steps, warmed_up(odd_steps, N / 3, 0), N / 3 + 1, 0);

  for (int i = 0; i < N; i++) indices[i] = i * 7 % N;
  long *a = warmed_up(gathered, N, 0);
  indices[MIDDLE] = N;
  run_last(gathered, a, N, 0);

  long *volatile dangling = warmed_up(freed, N, 0);
  free(dangling);
  freed(dangling, N, 0);

  a = realloc(warmed_up(shrunk, N, 0), (N - 1) * sizeof *a);
  for (int i = 0; i < WARM_UP; i++) shrunk(a, N - 1, 0);
  run_last(shrunk, realloc(a, (N - 2) * sizeof *a), N - 1, 0);

  spoil((a = warmed_up(stored_into, N, 0)) + MIDDLE, unset[0]);
  run_last(stored_into, a, N, 0);

  memcpy((a = warmed_up(copied_into, N, 0)) + MIDDLE, unset[1], 100 * (size_t)argc);
  run_last(copied_into, a, N, 0);

  a = calloc(N, sizeof *a);
  for (int i = 0; i < N; i++) a[i] = 0, spoil(a + i, unset[2]); // until an inline cache makes the store
  free(a);
  spoil((a = warmed_up(stored_often, N, 0)) + MIDDLE, unset[2]);
  run_last(stored_often, a, N, 0);

  MPI_Request request;
  MPI_Irecv((a = warmed_up(receiving, N, 0)) + MIDDLE, 1, MPI_LONG, 0, 0, MPI_COMM_SELF, &request);
  receiving(a, N, 0);
  MPI_Send(a, 1, MPI_LONG, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  run_last(receiving, a, N, 0);
  for (int i = 0; i < 3; i++) free(unset[i]);
  MPI_Finalize();
}
