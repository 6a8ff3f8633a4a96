// check: ranks=1 expect=mpi-buffer,mpi-buffer-in-use
// Needs an MPI that can use device memory. A broadcast to nobody touches nothing, so the job goes on.
#include "gpu.h"
#include <mpi.h>

enum { N = 1000, BYTES = N * sizeof(int) };

static void sizes(int *device, int *host) {
  MPI_Datatype every_tenth;
  MPI_Type_vector(100, 1, 10, MPI_INT, &every_tenth);
  MPI_Type_commit(&every_tenth);
  MPI_Bcast(device, N, MPI_INT, 0, MPI_COMM_SELF);
  MPI_Bcast(device, N + 1, MPI_INT, 0, MPI_COMM_SELF); // <- here: mpi-buffer "4000-byte device allocation"
  MPI_Bcast(host + 1, N, MPI_INT, 0, MPI_COMM_SELF);   // <- here: mpi-buffer "4000-byte pinned allocation"
  MPI_Bcast(device + 9, 1, every_tenth, 0, MPI_COMM_SELF);
  MPI_Bcast(device + 10, 1, every_tenth, 0, MPI_COMM_SELF); // <- here: mpi-buffer "to byte 4004 of a 4000-byte block"
  MPI_Type_free(&every_tenth);
}

static void pending_copies(int *device, int *host) {
  cudaStream_t stream = new_stream(0);
  int zeroes[N] = {0};
  cudaMemcpyAsync(host, device, BYTES, DOWN, stream);
  MPI_Bcast(device, N, MPI_INT, 0, MPI_COMM_SELF);
  MPI_Bcast(host, N, MPI_INT, 0, MPI_COMM_SELF); // <- here: mpi-buffer-in-use "may still write to"
  cudaStreamSynchronize(stream);
  cudaMemcpyAsync(device, host, BYTES, UP, stream);
  MPI_Bcast(device, N, MPI_INT, 0, MPI_COMM_SELF); // <- here: mpi-buffer-in-use "may still write to"
  MPI_Sendrecv(zeroes, N, MPI_INT, 0, 0, host, N, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); // <- here
  cudaStreamSynchronize(stream);

  MPI_Request requests[2];
  MPI_Send_init(host, N, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Irecv(zeroes, N, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  cudaMemcpyAsync(host, device, BYTES, DOWN, stream);
  MPI_Start(&requests[0]); // <- here: mpi-buffer-in-use "may still write to"
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[0]);
  cudaStreamSynchronize(stream);
}

static void pending_messages(int *device, int *host) {
  MPI_Request request;
  MPI_Irecv(device, N, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  cudaMemcpy(host, device, BYTES, DOWN); // <- here: mpi-buffer-in-use "MPI_Irecv may still write"
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void) {
  int *device = on_device(BYTES), *host = pinned(BYTES);
  MPI_Init(NULL, NULL);
  sizes(device, host);
  pending_copies(device, host);
  pending_messages(device, host);
  cudaFree(device);
  MPI_Bcast(device, N, MPI_INT, 0, MPI_COMM_SELF); // <- here: mpi-buffer "a freed 4000-byte GPU allocation"
  MPI_Finalize();
}
