// lock.h: the one kind of lock, for the runtime and the MPI layers.
// While a thread holds one, the program's signal handlers wait, since a handler may want the same lock. So nothing may
// block while it holds one. Every lock that a forked child may need is enrolled, and is held across fork.
#pragma once
#include "base/base.h"

typedef struct {
  int state; // zero is unlocked
} Lock;

extern THREAD_LOCAL int locks_held SHARED(locks_held);
// Cleared and called when locks_held falls to zero.
extern THREAD_LOCAL void (*after_last_unlock)(void) SHARED(after_last_unlock);
void run_after_last_unlock(void) SHARED(run_after_last_unlock);

// Around a change to the thread's own data, which needs no lock but must keep signal handlers out like one.
static inline void critical_begin(void) {
  locks_held++;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
static inline void critical_end(void) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  bool last = !--locks_held;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (UNLIKELY(after_last_unlock && last)) run_after_last_unlock();
}

void lock_acquire(Lock *lock) SHARED(lock_acquire);
void lock_release(Lock *lock) SHARED(lock_release);

// Likewise for data that no thread of the MPI library touches, which saves most programs two locked instructions.
extern bool program_has_threads SHARED(program_has_threads); // set before it starts its second, and never cleared
static inline void program_lock_acquire(Lock *lock) {
  if (UNLIKELY(program_has_threads)) lock_acquire(lock);
  else critical_begin();
}
static inline void program_lock_release(Lock *lock) {
  if (UNLIKELY(program_has_threads)) lock_release(lock);
  else critical_end();
}
// An addition to such data that is atomic where it must be. Returns the sum.
static inline int64_t program_add(int64_t *counter, int64_t amount) {
  if (UNLIKELY(program_has_threads)) return __atomic_add_fetch(counter, amount, __ATOMIC_ACQ_REL);
  critical_begin();
  int64_t sum = *counter += amount;
  critical_end();
  return sum;
}

void lock_enrol(Lock *lock, int order) SHARED(lock_enrol); // outer locks have a lower order
// Defines a lock of a layer, and enrols it when the layer is loaded.
#define ENROLLED_LOCK(name, order) \
  static Lock name; \
  __attribute__((constructor)) static void enrol_##name(void) { lock_enrol(&(name), order); }
enum { // the outermost locks
  ORDER_MPI_CHANNEL = -100,
  ORDER_MPI_WINDOWS,
  ORDER_FILES,      // the runtime's, under which it asks a layer for the time
  ORDER_MPI_TABLES, // no other lock of the layer is taken under these
};
enum { // the innermost locks; those of other modules come before them
  ORDER_STRANDS = 700,
  ORDER_CLOCKS,
  ORDER_WINDOWS,
  ORDER_FINDINGS,
  ORDER_THREADS,
  ORDER_RECLAIM,
  ORDER_PLAIN_RANGES,
  ORDER_TEMPLATES,
  ORDER_MODULES,
  ORDER_INTERNED,
  ORDER_CHANNEL,
  ORDER_PRIVATE_HEAP,
  ORDER_PAGES,
};
void locks_before_fork(void);
void locks_after_fork(void);
// For a thread that crashed, perhaps with locks held: from now on it waits only a moment for any.
void locks_abandon(void);
