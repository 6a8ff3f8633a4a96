// check: ranks=2 flags=-O0 mpi=mpich needs=translator expect=mpi-buffer-in-use,mpi-type-mismatch,mpi-deadlock
// MPI 4: a session with no MPI_COMM_WORLD, a nonblocking exchange with large counts, and partitions.
#include <assert.h>
#include <mpi.h>
#include <stddef.h>

enum { PARTITIONS = 2 };
static int cells[PARTITIONS];
static volatile int sink;

static void exchange(MPI_Comm comm, int rank) {
  MPI_Request request;
  MPI_Status status;
  int value = rank;
  float wrong;
  MPI_Isendrecv_replace_c(&value, 1, MPI_INT, 1 - rank, 1, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  MPI_Wait(&request, &status);
  assert(value == 1 - rank && status.MPI_TAG == 1);
  MPI_Isendrecv(&value, 1, MPI_INT, 1 - rank, 2, &wrong, 1, MPI_FLOAT, 1 - rank, 2, comm, &request); // <- here
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void produce(MPI_Comm comm) {
  MPI_Request request;
  MPI_Psend_init(cells, PARTITIONS, 1, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  for (int i = 0; i < PARTITIONS; i++) {
    cells[i] = 5;
    MPI_Pready(i, request);
  }
  cells[0] = 5; // <- here: mpi-buffer-in-use
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
  MPI_Start(&request);
  MPI_Pready(0, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE); // <- here: mpi-deadlock
}

static void consume(MPI_Comm comm) {
  MPI_Request request;
  MPI_Precv_init(cells, PARTITIONS, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  for (int arrived = 0; !arrived;) MPI_Parrived(request, 0, &arrived);
  assert(cells[0] == 5);
  sink = cells[1]; // <- here: mpi-buffer-in-use
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void) {
  int rank;
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "partitions", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &rank);
  exchange(comm, rank);
  (rank == 0 ? produce : consume)(comm);
}
