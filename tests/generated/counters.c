// counters.c: all ranks add to one cell of a window, and take turns by a lock, by atomics or by a message.
#include "script.h"

typedef enum { EXCLUSIVE_LOCK, TICKETS, SPIN_LOCK, TOKEN, WAYS } Way;
enum { COUNTER, FLAG, CELLS = 4 };

static void add_one(int owner, MPI_Win win) {
  int value;
  MPI_Get(&value, 1, MPI_INT, owner, COUNTER, 1, MPI_INT, win);
  MPI_Win_flush_local(owner, win);
  value++;
  MPI_Put(&value, 1, MPI_INT, owner, COUNTER, 1, MPI_INT, win);
  MPI_Win_flush(owner, win);
}

static int update(int cell, int operand, MPI_Op op, int owner, MPI_Win win) {
  int before;
  MPI_Fetch_and_op(&operand, &before, MPI_INT, owner, cell, op, win);
  MPI_Win_flush(owner, win);
  return before;
}

static void add_with_token(Step *step, bool is_first, bool is_last, int owner, MPI_Win win) {
  const Comm *comm = &step->comm;
  int tag = step_tag(step, TAG_CONTROL, 0), left = (comm->me + comm->size - 1) % comm->size;
  if (!is_first && comm->size > 1) MPI_Recv(NULL, 0, MPI_INT, left, tag, comm->handle, MPI_STATUS_IGNORE);
  add_one(owner, win);
  if (!is_last && comm->size > 1) MPI_Send(NULL, 0, MPI_INT, (comm->me + 1) % comm->size, tag, comm->handle);
}

void start_counter(Step *step) {
  const Comm *comm = &step->comm;
  Way way = below(&step->shared, WAYS);
  int owner = below(&step->shared, comm->size), rounds = draw_size(&step->shared, 500), *cells;
  describe(step, "%d rounds by %s", rounds, (const char *[]){"exclusive lock", "tickets", "spin lock", "token"}[way]);
  MPI_Win win;
  MPI_Win_allocate(CELLS * sizeof *cells, sizeof *cells, MPI_INFO_NULL, comm->handle, &cells, &win);
  cells[COUNTER] = cells[FLAG] = 0;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Barrier(comm->handle); // a fence that ends no epoch need not synchronise
  for (int round = 0; round < rounds; round++) {
    MPI_Win_lock(way == EXCLUSIVE_LOCK ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, owner, 0, win);
    switch (way) {
    case EXCLUSIVE_LOCK: add_one(owner, win); break;
    case TICKETS: update(COUNTER, 1, MPI_SUM, owner, win); break;
    case SPIN_LOCK:
      while (update(FLAG, 1, MPI_REPLACE, owner, win)) pause_polling(step, true);
      add_one(owner, win);
      update(FLAG, 0, MPI_REPLACE, owner, win);
      break;
    default: add_with_token(step, !round && !comm->me, round == rounds - 1 && comm->me == comm->size - 1, owner, win);
    }
    MPI_Win_unlock(owner, win);
  }
  MPI_Barrier(comm->handle);
  MPI_Win_lock(MPI_LOCK_SHARED, comm->me, 0, win);
  int total = cells[COUNTER];
  MPI_Win_unlock(comm->me, win);
  require(step, total == (comm->me == owner ? rounds * comm->size : 0), "wrong data: the counter is %d", total);
  step->script->checksum += mix(step->key, total);
  MPI_Win_free(&win);
}
