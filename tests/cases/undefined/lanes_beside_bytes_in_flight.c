// check: ranks=2 flags=-O3 compiler=gcc,clang mpi=mpich needs=avx2 expect=mpi-buffer-in-use
// Vector loops read whole structures to get at one member, while another member is being received or put.
#include <mpi.h>
#include <stddef.h>
#include <stdlib.h>

enum { COUNT = 200 };

#define LOOP(name, type, members, instructions) \
  typedef struct { \
    type member[members]; \
  } name##_t; \
  __attribute__((noinline, target(instructions))) void name(type *restrict out, name##_t *restrict in, int count) { \
    for (int i = 0; i < count; i++) out[i] = 3 * in[i].member[0] + in[i].member[members > 2]; \
  }
#define LOOPS(name, instructions) \
  LOOP(name##_doubles, double, 2, instructions) \
  LOOP(name##_triples, double, 3, instructions) \
  LOOP(name##_floats, float, 4, instructions) \
  LOOP(name##_ints, int, 2, instructions) \
  LOOP(name##_shorts, short, 2, instructions) \
  LOOP(name##_bytes, unsigned char, 4, instructions)
LOOPS(sse, "sse2")
LOOPS(avx, "avx2")
LOOPS(wide, "avx512bw,avx512vl,avx512dq")

__attribute__((noinline, target("avx2"))) void both(double *restrict out, const double *restrict pairs, int count) {
  for (int i = 0; i < count; i++) out[i] = pairs[2 * i] * pairs[2 * i + 1]; // <- here
}

static char sent[COUNT * sizeof(double)], results[COUNT * sizeof(double)];
static int peer;

static MPI_Datatype last_members(int size, int stride) {
  MPI_Datatype type;
  MPI_Type_vector(COUNT, size, stride, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

typedef void Loop(void *out, void *in, int count);
static void while_arriving(Loop *loop, int size, int stride, int by_put_too) {
  char *records = calloc(COUNT, stride);
  MPI_Datatype type = last_members(size, stride);
  MPI_Request request;
  MPI_Irecv(records + stride - size, 1, type, peer, 0, MPI_COMM_WORLD, &request);
  MPI_Send(sent, COUNT * size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  loop(results, records, COUNT);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (by_put_too) {
    MPI_Win window;
    MPI_Win_create(records, COUNT * stride, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(sent, COUNT * size, MPI_BYTE, peer, stride - size, 1, type, window);
    loop(results, records, COUNT);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
  }
  MPI_Type_free(&type);
  free(records);
}

#define TRY(name) while_arriving((Loop *)name, sizeof((name##_t *)0)->member[0], sizeof(name##_t), 1)
#define TRY_ALL(name) \
  TRY(name##_doubles), TRY(name##_triples), TRY(name##_floats), TRY(name##_ints), TRY(name##_shorts), TRY(name##_bytes)

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &peer);
  peer = 1 - peer;
  TRY_ALL(sse);
  TRY_ALL(avx);
  if (__builtin_cpu_supports("avx512bw")) TRY_ALL(wide);
  while_arriving((Loop *)both, sizeof(double), 2 * sizeof(double), 0);
  MPI_Finalize();
}
