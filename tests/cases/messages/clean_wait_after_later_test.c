// check: ranks=2 flags=-O0 expect=clean
// Safe with no buffering at all: a rank receives for as long as its body is not taken, and the header is taken first.
#include <mpi.h>
#include <stddef.h>

enum { HEADER, BODY };

int main(void) {
  int rank, header = 1, sent = 0, received = 0, other_header;
  double body = 2, other_body;
  MPI_Request requests[2];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Isend(&header, 1, MPI_INT, 1 - rank, HEADER, MPI_COMM_WORLD, &requests[HEADER]);
  MPI_Isend(&body, 1, MPI_DOUBLE, 1 - rank, BODY, MPI_COMM_WORLD, &requests[BODY]);
  while (!sent || !received) {
    if (!sent) MPI_Test(&requests[BODY], &sent, MPI_STATUS_IGNORE);
    if (sent) MPI_Wait(&requests[HEADER], MPI_STATUS_IGNORE);
    if (received) continue;
    MPI_Iprobe(1 - rank, HEADER, MPI_COMM_WORLD, &received, MPI_STATUS_IGNORE);
    if (!received) continue;
    MPI_Recv(&other_header, 1, MPI_INT, 1 - rank, HEADER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&other_body, 1, MPI_DOUBLE, 1 - rank, BODY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
