// check: ranks=2 flags=-O0 needs=translator expect=uninit-use
// A sparse exchange sets displacements only for the ranks that get data.
#include <mpi.h>
#include <stdlib.h>

static void exchanges(int rank, MPI_Comm comm) {
  int in, counts[2] = {0, 0}, *offsets = malloc(2 * sizeof *offsets);
  MPI_Datatype types[2] = {MPI_INT, MPI_INT};
  MPI_Request request;
  counts[1 - rank] = 1;
  offsets[1 - rank] = 0;
  MPI_Alltoallv(&rank, counts, offsets, MPI_INT, &in, counts, offsets, MPI_INT, comm);
  MPI_Ialltoallw(&rank, counts, offsets, types, &in, counts, offsets, types, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Gatherv(&rank, rank, MPI_INT, &in, counts, offsets, MPI_INT, 0, comm);
  MPI_Scatterv(&rank, counts, offsets, MPI_INT, &in, rank, MPI_INT, 0, comm);
  counts[1 - rank] = 0;
  counts[rank] = 1;
  int zeros[2] = {0, 0};
  MPI_Alltoallv(&rank, counts, offsets, MPI_INT, &in, counts, zeros, MPI_INT, comm); // <- here: uninit-use "sdispls"
  free(offsets);
}

static void datatype(MPI_Comm comm) {
  int lengths[2] = {0, 1}, *places = malloc(2 * sizeof *places), cell = 0;
  MPI_Datatype type;
  places[1] = 0;
  MPI_Type_indexed(2, lengths, places, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(&cell, 1, type, 0, comm);
  MPI_Type_free(&type);
  free(places);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  exchanges(rank, MPI_COMM_WORLD);
  datatype(MPI_COMM_WORLD);
  MPI_Finalize();
}
