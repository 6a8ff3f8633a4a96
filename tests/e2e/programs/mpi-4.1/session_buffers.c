// check: ranks=2 flags=-O0 expect=mpi-argument,mpi-deadlock
// Needs MPI 4.1. A session's buffer serves the communicators that derive from it, and no others.
#include <mpi.h>
#include <stdlib.h>

enum { COUNT = 1 << 18, ROOM = COUNT * sizeof(int) + MPI_BSEND_OVERHEAD };

static MPI_Comm comm_of(MPI_Session session) {
  MPI_Group group;
  MPI_Comm first, copy;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &first);
  MPI_Comm_dup(first, &copy);
  MPI_Comm_free(&first);
  MPI_Group_free(&group);
  return copy;
}

int main(void) {
  int rank, size, *cells = calloc(COUNT + 100, sizeof *cells);
  void *space = malloc(ROOM);
  MPI_Session session;
  MPI_Request flush;
  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Comm comm = comm_of(session);
  MPI_Comm_rank(comm, &rank);
  MPI_Session_attach_buffer(session, space, ROOM);
  for (int step = 0; step < 20; step++) {
    MPI_Bsend(cells, COUNT, MPI_INT, 1 - rank, 0, comm);
    MPI_Session_iflush_buffer(session, &flush);
    MPI_Recv(cells, COUNT, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
  }
  MPI_Bsend(cells, COUNT + 100, MPI_INT, 1 - rank, 0, comm); // <- here: mpi-argument
  MPI_Bsend(cells, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD); // <- here: mpi-argument

  MPI_Bsend(cells, COUNT, MPI_INT, 1 - rank, 0, comm);
  MPI_Session_flush_buffer(session); // <- here: mpi-deadlock
  MPI_Recv(cells, COUNT, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Session_detach_buffer(session, &space, &size);
  free(space);
  free(cells);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  MPI_Finalize();
}
