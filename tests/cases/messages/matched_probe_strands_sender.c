// check: ranks=2 flags=-O0 expect=mpi-deadlock
// A matched probe takes the message, but a long one leaves its sender only when it is received.
#include <mpi.h>

enum { LONG = 1 << 20 };

int main(int argc, char **argv) {
  static char data[LONG];
  int rank;
  MPI_Message message;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank) {
    MPI_Send(data, LONG, MPI_CHAR, 0, 0, MPI_COMM_WORLD); // <- here
    MPI_Send(data, 1, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
  } else {
    MPI_Mprobe(1, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Recv(data, 1, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here
    MPI_Mrecv(data, LONG, MPI_CHAR, &message, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
