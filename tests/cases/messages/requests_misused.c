// check: ranks=1 flags=-O0 needs=translator expect=mpi-handle,mpi-buffer-in-use,mpi-handle-leak
// Requests that are lost or misused. Those to MPI_PROC_NULL all get the same handle from the library.
#include <assert.h>
#include <mpi.h>

static int value, inbox[2];

static void leaks(void) {
  MPI_Request first, second, reused, kept[2], persistent;
  MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &first);
  MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &second); // <- here: "never completed"
  MPI_Wait(&first, MPI_STATUS_IGNORE);

  MPI_Irecv(&inbox[0], 1, MPI_INT, 0, 1, MPI_COMM_SELF, &reused); // <- here: "overwritten"
  MPI_Isend(&value, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &reused);    // <- here: "overwritten"
  MPI_Wait(&reused, MPI_STATUS_IGNORE);

  for (int i = 0; i < 2; i++) {
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &reused);
    kept[i] = reused;
  }
  MPI_Waitall(2, kept, MPI_STATUSES_IGNORE);

  MPI_Send_init(&value, 1, MPI_INT, 0, 2, MPI_COMM_SELF, &persistent); // <- here: "never freed"
}

static void misuse(void) {
  MPI_Request request, null = MPI_REQUEST_NULL;
  assert(MPI_Request_free(&null) != MPI_SUCCESS); // <- here: "request is null"
  MPI_Irecv(&inbox[1], 1, MPI_INT, 0, 3, MPI_COMM_SELF, &request);
  assert(MPI_Start(&request) != MPI_SUCCESS); // <- here: "not persistent"
  MPI_Request_free(&request);
  value = inbox[1]; // <- here: mpi-buffer-in-use
  MPI_Send(&value, 1, MPI_INT, 0, 3, MPI_COMM_SELF);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  leaks();
  misuse();
  MPI_Request last;
  MPI_Irecv(&value, 1, MPI_INT, 0, 4, MPI_COMM_SELF, &last);
  MPI_Send(&inbox[1], 1, MPI_INT, 0, 4, MPI_COMM_SELF);
  MPI_Request_free(&last); // <- here: "active receive"
  MPI_Finalize();
}
