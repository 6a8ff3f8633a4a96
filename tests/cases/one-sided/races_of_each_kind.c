// check: ranks=3 flags=-O0 needs=translator expect=mpi-rma-race
// Each race has cells of its own, beside accesses that differ from it only in being ordered or apart.
#include <mpi.h>

enum { OWNER = 0, CELLS = 4096 };
static int rank, *cells, seen;
static MPI_Win window;
static const int ones[4] = {1, 1, 1, 1};

static void in_a_fence(void) {
  const float real = 1;
  MPI_Win_fence(0, window);
  if (rank == 1) {
    MPI_Put(ones, 1, MPI_INT, OWNER, 0, 1, MPI_INT, window);                  // <- here: "a load on rank 0 and MPI_Put"
    MPI_Accumulate(ones, 1, MPI_INT, OWNER, 8, 1, MPI_INT, MPI_SUM, window);  // <- here: "not atomic"
    MPI_Accumulate(ones, 1, MPI_INT, OWNER, 16, 1, MPI_INT, MPI_SUM, window); // <- here: "not atomic"
    MPI_Accumulate(ones, 2, MPI_INT, OWNER, 24, 2, MPI_INT, MPI_SUM, window); // <- here: "not atomic"
    MPI_Accumulate(ones, 2, MPI_INT, OWNER, 40, 2, MPI_INT, MPI_SUM, window);
  } else if (rank == 2) {
    MPI_Accumulate(&real, 1, MPI_FLOAT, OWNER, 8, 1, MPI_FLOAT, MPI_SUM, window); // <- here
    MPI_Accumulate(ones, 1, MPI_INT, OWNER, 16, 1, MPI_INT, MPI_MAX, window);     // <- here
    MPI_Accumulate(ones, 1, MPI_INT, OWNER, 26, 1, MPI_INT, MPI_SUM, window);     // <- here
    MPI_Accumulate(ones, 1, MPI_INT, OWNER, 44, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == OWNER) seen = ((unsigned char *)cells)[4];
  if (rank == OWNER) seen = ((unsigned char *)cells)[3]; // <- here: "1 byte at offset 3"
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  seen = cells[0];
}

static void under_locks(void) {
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_SHARED, OWNER, 0, window);
    MPI_Put(ones, 1, MPI_INT, OWNER, 64, 1, MPI_INT, window); // <- here
    MPI_Win_flush_local(OWNER, window);
    MPI_Get(&seen, 1, MPI_INT, OWNER, 64, 1, MPI_INT, window); // <- here
    MPI_Win_flush_local(OWNER, window);
    MPI_Put(ones, 1, MPI_INT, OWNER, 68, 1, MPI_INT, window);
    MPI_Win_flush(OWNER, window);
    MPI_Get(&seen, 1, MPI_INT, OWNER, 68, 1, MPI_INT, window);
    MPI_Put(ones, 1, MPI_INT, OWNER, 72, 1, MPI_INT, window); // <- here
    MPI_Win_unlock(OWNER, window);
  }
  // A broadcast tells its root nothing; a reduction does.
  int token = 0;
  MPI_Bcast(&token, 1, MPI_INT, OWNER, MPI_COMM_WORLD);
  if (rank == OWNER) cells[18] = 0; // <- here: "a store on rank 0"
  MPI_Reduce(&rank, &token, 1, MPI_INT, MPI_SUM, OWNER, MPI_COMM_WORLD);
  if (rank == OWNER) cells[17] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
}

static void before_the_wait(void) {
  int partner = 1 - rank, token = 0;
  MPI_Group all, other;
  if (rank == 2) return;
  MPI_Win_get_group(window, &all);
  MPI_Group_incl(all, 1, &partner, &other);
  if (rank == OWNER) {
    MPI_Win_post(other, 0, window);
    MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&cells[20], 1, MPI_INT, 1, 0, MPI_COMM_WORLD); // <- here: "MPI_Send on rank 0"
    MPI_Win_wait(window);
    seen = cells[20];
  } else {
    MPI_Win_start(other, 0, window);
    MPI_Put(ones, 1, MPI_INT, OWNER, 80, 1, MPI_INT, window); // <- here
    MPI_Win_complete(window);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, OWNER, 0, OWNER, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Group_free(&other);
  MPI_Group_free(&all);
}

// By the last sweep most of the window is only skimmed, but not the cell that the other rank keeps writing.
static void late_in_a_sweep(void) {
  enum { SWEEPS = 24, HALO = 2000 };
  MPI_Win_fence(0, window);
  for (int sweep = 1; sweep <= SWEEPS; sweep++) {
    if (rank == 1) MPI_Put(ones, 1, MPI_INT, OWNER, HALO * sizeof(int), 1, MPI_INT, window); // <- here
    for (int i = 0; i < CELLS && rank == OWNER; i++)
      if (i != HALO || sweep == SWEEPS) seen = cells[i]; // <- here: "offset 8000"
    MPI_Win_fence(0, window);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(CELLS * sizeof *cells, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  in_a_fence();
  under_locks();
  before_the_wait();
  late_in_a_sweep();
  MPI_Win_free(&window);
  MPI_Finalize();
}
