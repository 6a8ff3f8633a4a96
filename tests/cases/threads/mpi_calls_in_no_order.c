// check: ranks=2 flags=-fopenmp mpi=mpich needs=translator expect=mpi-collective-mismatch,mpi-message-race,data-race,mpi-lifecycle
// The calls of two threads never overlap here, and still nothing orders them. A barrier or a message does.
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

static int handed_over, calls, ticket;

#define COUNT_CALL _Pragma("omp atomic capture") ticket = calls++;

static void wait_for_turn(void) { usleep(omp_get_thread_num() * 50000); }

int main(int argc, char **argv) {
  int provided, rank;
  MPI_Comm own;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_SELF, &own);
  MPI_Info hints;
  MPI_Info_create(&hints);
  MPI_Request sends[2];
  for (int i = 0; i < 2; i++) MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &sends[i]);
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num(), value;
    if (me == 0) handed_over = 1;
    if (me == 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, own);
    else MPI_Recv(NULL, 0, MPI_INT, 0, 0, own, MPI_STATUS_IGNORE);
    if (me == 1) handed_over++;
    if (me == 0) MPI_Barrier(MPI_COMM_WORLD);
#pragma omp barrier
    if (me == 1) MPI_Barrier(MPI_COMM_WORLD);
#pragma omp barrier
    wait_for_turn();
    MPI_Barrier(MPI_COMM_SELF); // <- here: mpi-collective-mismatch
#pragma omp barrier
    wait_for_turn();
    MPI_Probe(1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here: mpi-message-race
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp barrier
    wait_for_turn();
    MPI_Info_set(hints, "access_style", me ? "read_once" : "write_once"); // <- here: data-race "info key"
#pragma omp barrier
    MPI_Info_set(hints, "same_value", "true");
#pragma omp barrier
    MPI_Info_set(hints, me ? "one_key" : "another", me ? "1" : "2");
#pragma omp barrier
    wait_for_turn();
    MPI_Comm_set_name(own, me ? "left" : "right"); // <- here: data-race "name"
#pragma omp barrier
    wait_for_turn();
    if (me == 0) {
      COUNT_CALL
      MPI_Comm_size(own, &value); // <- here
    } else {
      MPI_Comm_free(&own); // <- here: data-race "MPI_Comm_free"
    }
  }
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
  MPI_Info_free(&hints);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    MPI_Barrier(MPI_COMM_SELF); // <- here
  } else {
    usleep(200000);
    MPI_Finalize(); // <- here: mpi-lifecycle
  }
}
