// check: ranks=2 expect=clean
// Needs an MPI that can use device memory.
#include "gpu.h"
#include <mpi.h>
#include <stdlib.h>

enum { N = 1 << 20, BYTES = N * sizeof(int), STEPS = 5 };

static void require_all(const int *device, int count, int value) {
  int *copy = malloc(BYTES);
  cudaMemcpy(copy, device, count * sizeof *copy, DOWN);
  for (int i = 0; i < count; i++)
    if (copy[i] != value) abort();
  free(copy);
}

int main(void) {
  int rank, *out = on_device(BYTES), *in = on_device(BYTES), *staging = pinned(BYTES), *variable = device_variable();
  void *managed;
  cudaMallocManaged(&managed, 4096, 1);
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int other = 1 - rank;
  MPI_Datatype column;
  MPI_Type_vector(64, 1, 1024, MPI_INT, &column);
  MPI_Type_commit(&column);

  for (int step = 0; step < STEPS; step++) {
    MPI_Request requests[2];
    for (int i = 0; i < N; i++) staging[i] = step + rank;
    cudaMemcpyAsync(out, staging, BYTES, UP, stream);
    launch_kernel(stream);
    MPI_Irecv(in, N, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[0]);
    cudaStreamSynchronize(stream);
    MPI_Isend(out, N, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]);
    cudaMemcpyAsync(staging, out, BYTES, DOWN, stream); // both only read it
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    cudaStreamSynchronize(stream);
    require_all(in, N, step + other);
  }
  MPI_Sendrecv(out, 1, column, other, 0, in, 1, column, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 100, MPI_INT, other, 0, variable, 100, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require_all(variable, 100, STEPS - 1 + other);
  MPI_Allreduce(out, in, 1000, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require_all(in, 1000, 2 * STEPS - 1);
  MPI_Alltoall(out, N / 2, MPI_INT, in, N / 2, MPI_INT, MPI_COMM_WORLD);
  MPI_Bcast(staging, N, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(managed, 4096, MPI_BYTE, 0, MPI_COMM_WORLD);

  // What a message leaves undefined in device memory, a kernel may overwrite.
  int *unset = malloc(sizeof *unset), word;
  MPI_Sendrecv(unset, 1, MPI_INT, other, 0, in, 1, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  cudaMemsetAsync(in, 0, sizeof *in, 0);
  cudaDeviceSynchronize();
  MPI_Sendrecv(in, 1, MPI_INT, other, 0, &word, 1, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (word) abort();
  free(unset);
  MPI_Type_free(&column);
  MPI_Finalize();
  cudaFree(out), cudaFree(in), cudaFree(managed), cudaFreeHost(staging);
}
