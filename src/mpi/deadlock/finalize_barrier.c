#include "mpi/deadlock/finalize_barrier.h"
#include "mpi/deadlock/blocked.h"
#include "mpi/transport/connection.h"

typedef enum { ECHO_WANTED, ECHO, SUBTREE_READY, ALL_READY, SIGNAL_COUNT } Signal;
enum { FAN_OUT = 4 };

typedef struct {
  Wait wait;
  Signal signal;
  int count;
} SignalWait;

static int received[SIGNAL_COUNT];

static void send_signal(int to, Signal signal) {
  channel_lock();
  channel_post(to, TOPIC_FINALIZE, &signal, sizeof signal);
  channel_unlock();
}

void take_barrier_signal(int from, const void *bytes, size_t size __attribute__((unused))) {
  Signal signal = *(const Signal *)bytes;
  if (signal == ECHO_WANTED) send_signal(from, ECHO);
  else received[signal]++;
}

static Progress poll_signals(Wait *wait) {
  const SignalWait *signals = (SignalWait *)wait;
  return received[signals->signal] >= signals->count ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

static void await_signals(Call *call, Signal signal, int count) {
  wait_for(&(SignalWait){{.call = call, .poll = poll_signals}, signal, count}.wait);
  received[signal] -= count;
}

void finalize_barrier(Call *call) {
  int echoes = 0;
  for (int rank = 0; rank < world.size; rank++)
    if (channel_has_addressed(rank)) send_signal(rank, ECHO_WANTED), echoes++;
  await_signals(call, ECHO, echoes);

  int first_child = (int)smaller((int64_t)world.rank * FAN_OUT + 1, world.size);
  int children = (int)smaller(FAN_OUT, world.size - first_child);
  await_signals(call, SUBTREE_READY, children);
  if (world.rank > 0) {
    send_signal((world.rank - 1) / FAN_OUT, SUBTREE_READY);
    await_signals(call, ALL_READY, 1);
  }
  for (int child = first_child; child < first_child + children; child++) send_signal(child, ALL_READY);
}
