#include "base/lock.h"
#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum { FREE, HELD, CONTENDED };
enum { SPINS = 100, MAX_ENROLLED = 1024, ABANDONED_WAIT_NS = 200 * 1000 * 1000 };

THREAD_LOCAL int locks_held;
THREAD_LOCAL void (*after_last_unlock)(void);
bool program_has_threads;
static THREAD_LOCAL bool abandoned;

static struct {
  Lock *lock;
  int order;
} enrolled[MAX_ENROLLED];
static size_t enrolled_count;
static Lock enrolment;

static bool try_acquire(Lock *lock) {
  int expected = FREE;
  return __atomic_compare_exchange_n(&lock->state, &expected, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void wait_for(Lock *lock) {
  for (int spin = 0; spin < SPINS; spin++) {
    if (__atomic_load_n(&lock->state, __ATOMIC_RELAXED) == FREE && try_acquire(lock)) return;
    spin_pause();
  }
  const struct timespec moment = {0, ABANDONED_WAIT_NS};
  while (__atomic_exchange_n(&lock->state, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
    if (RAW_SYSCALL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, CONTENDED, abandoned ? &moment : NULL) == -ETIMEDOUT)
      return;
}

void lock_acquire(Lock *lock) {
  critical_begin();
  if (UNLIKELY(!try_acquire(lock))) wait_for(lock);
}

void lock_release(Lock *lock) {
  if (UNLIKELY(__atomic_exchange_n(&lock->state, FREE, __ATOMIC_RELEASE) == CONTENDED))
    RAW_SYSCALL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
  critical_end();
}

void run_after_last_unlock(void) {
  void (*work)(void) = __atomic_exchange_n(&after_last_unlock, NULL, __ATOMIC_RELAXED);
  if (work) work();
}

void locks_abandon(void) { abandoned = true; }

void lock_enrol(Lock *lock, int order) {
  lock_acquire(&enrolment);
  CHECK(enrolled_count < MAX_ENROLLED);
  size_t at = enrolled_count++;
  for (; at && enrolled[at - 1].order > order; at--) enrolled[at] = enrolled[at - 1];
  enrolled[at].lock = lock;
  enrolled[at].order = order;
  lock_release(&enrolment);
}

void locks_before_fork(void) {
  lock_acquire(&enrolment);
  for (size_t i = 0; i < enrolled_count; i++) lock_acquire(enrolled[i].lock);
}

void locks_after_fork(void) {
  for (size_t i = enrolled_count; i--;) lock_release(enrolled[i].lock);
  lock_release(&enrolment);
}
