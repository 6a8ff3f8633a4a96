// check: ranks=1 flags=-O0 needs=translator expect=mpi-buffer-in-use
// The buffers of pending operations are touched, byte-exactly, beside touches that are legal.
#include <mpi.h>
#include <stdlib.h>

static volatile int sink;
static MPI_Request requests[3];
static const int zeros[4];
static int collected[4];

static void deliver(void) { MPI_Send(zeros, 4, MPI_INT, 0, 0, MPI_COMM_SELF); }
static void collect(void) { MPI_Recv(collected, 4, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); }
static void finish(void) { MPI_Waitall(3, requests, MPI_STATUSES_IGNORE); }

static void strided_receives(int *cells, MPI_Datatype alternate) {
  MPI_Irecv(cells, 1, alternate, 0, 0, MPI_COMM_SELF, &requests[0]);
  cells[1] = cells[3];
  MPI_Irecv(cells + 1, 1, alternate, 0, 0, MPI_COMM_SELF, &requests[1]);
  sink = cells[6]; // <- here: "read too early"
  cells[7] = 1;    // <- here: "receive buffer is written"
  deliver(), deliver(), finish();
  sink = cells[6];
}

static void overlapping_sends(int *cells) {
  MPI_Isend(cells, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Isend(cells + 2, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  MPI_Isend(cells + 2, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[2]);
  sink = cells[2];
  collect(), collect();
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  cells[1] = 1;
  cells[2] = 1; // <- here: "send buffer is written"
  collect(), finish();
}

static void second_operation(int *cells) {
  MPI_Irecv(cells, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Irecv(cells + 3, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]); // <- here: "another operation"
  deliver(), deliver(), finish();
}

static void send_from_frame(void) {
  int local[4] = {0};
  MPI_Isend(local, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]); // <- here: "out of scope"
}

int main(int argc, char **argv) {
  int *cells = calloc(8, sizeof *cells);
  MPI_Datatype alternate;
  MPI_Init(&argc, &argv);
  MPI_Type_vector(4, 1, 2, MPI_INT, &alternate);
  MPI_Type_commit(&alternate);
  for (int i = 0; i < 3; i++) requests[i] = MPI_REQUEST_NULL;
  strided_receives(cells, alternate);
  overlapping_sends(cells);
  second_operation(cells);
  send_from_frame();
  collect(), finish();
  MPI_Isend(cells, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  free(cells); // <- here: "freed while in use"
  collect(), finish();
  MPI_Alloc_mem(4 * sizeof *cells, MPI_INFO_NULL, &cells);
  MPI_Irecv(cells, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Free_mem(cells); // <- here: "freed while in use"
  deliver(), finish();
  MPI_Type_free(&alternate);
  MPI_Finalize();
}
