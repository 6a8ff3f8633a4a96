// check: ranks=2 flags=-O2,-pthread compiler=gcc,clang expect=clean
// Two ranks hand a block back and forth, through each kind of flag and lock that a shared window can hold.
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { CELLS = 100, ROUNDS = 20, WAYS = 7 };
typedef struct {
  atomic_int released, spin_lock;
  volatile int marked;
  int plain, copied, accumulated;
  pthread_mutex_t mutex;
  long blocks[WAYS][CELLS];
} Board;

static int rank;
static Board *board;
static MPI_Win window;

static void work(int way) {
  for (int i = 0; i < CELLS; i++) board->blocks[way][i] += i;
}

static void by_atomics(int turn) {
  while (atomic_load_explicit(&board->released, memory_order_acquire) != turn) sched_yield();
  work(0);
  atomic_store_explicit(&board->released, turn + 1, memory_order_release);
}

static void by_volatile(int turn) {
  for (int seen = -1; seen != turn; sched_yield()) seen = board->marked;
  work(1);
  MPI_Win_sync(window);
  board->marked = turn + 1;
}

static void by_plain_loop(int turn) {
  while (board->plain != turn) {
    sched_yield();
    MPI_Win_sync(window);
  }
  work(2);
  MPI_Win_sync(window);
  board->plain = turn + 1;
}

static void by_plain_copy(int turn) {
  for (;; sched_yield()) {
    MPI_Win_sync(window);
    int seen = board->copied;
    if (seen == turn) break;
  }
  work(3);
  MPI_Win_sync(window);
  board->copied = turn + 1;
}

static void by_accumulate(int turn) {
  int seen = -1, one = 1;
  MPI_Aint at = (char *)&board->accumulated - (char *)board;
  for (; seen != turn; sched_yield()) {
    MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, at, MPI_NO_OP, window);
    MPI_Win_flush(0, window);
  }
  work(4);
  MPI_Accumulate(&one, 1, MPI_INT, 0, at, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_flush(0, window);
}

static void by_spin_lock(int turn) {
  (void)turn;
  while (atomic_exchange(&board->spin_lock, 1)) sched_yield();
  work(5);
  atomic_store_explicit(&board->spin_lock, 0, memory_order_release);
}

static void by_mutex(int turn) {
  (void)turn;
  pthread_mutex_lock(&board->mutex);
  work(6);
  pthread_mutex_unlock(&board->mutex);
}

int main(int argc, char **argv) {
  void (*const ways[WAYS])(int) = {by_atomics,    by_volatile,  by_plain_loop, by_plain_copy,
                                   by_accumulate, by_spin_lock, by_mutex};
  int unit, wrong = 0;
  MPI_Aint bytes;
  pthread_mutexattr_t shared;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate_shared(rank ? 0 : sizeof *board, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &board, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &board);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  if (rank == 0) {
    memset(board, 0, sizeof *board);
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&board->mutex, &shared);
  }
  for (int way = 0; way < WAYS; way++) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
      ways[way](2 * round + rank);
      MPI_Win_sync(window);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int way = 0; way < WAYS; way++) wrong |= board->blocks[way][1] != 2L * ROUNDS;
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
  return wrong;
}
