#include "runtime/translator/flush.h"
#include "runtime/translator/counters.h"
#include "runtime/translator/dispatch.h"
#include <linux/membarrier.h>
#include <time.h>

enum { FEW_DEAD = 1 << 14, PAUSE_NS = 1000 * 1000, MAX_PAUSES = 100 };

bool flush_is_due;
static size_t dead, tolerated = FEW_DEAD;
static unsigned attempts;
static Parking *parkings;
static THREAD_LOCAL Parking *own;

void parking_take(Parking *parking) {
  lock_acquire(&translator_lock);
  if (!parking->cpu) parking->next = parkings, parkings = parking;
  parking->cpu = &cpu;
  parking->is_parked = false;
  own = parking;
  lock_release(&translator_lock);
}

void translator_park(bool is_parked) {
  __atomic_store_n(&own->is_parked, is_parked, __ATOMIC_RELEASE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST); // the flushing thread supplies the processor's barrier
}

// A flush costs as much as translating the live code again, so it waits until the dead code has cost more.
void flush_note_dead_translation(size_t blocks) {
  if (++dead > max_size(tolerated, blocks)) __atomic_store_n(&flush_is_due, true, __ATOMIC_RELAXED);
}

static bool barrier_on_all_threads(void) {
  return !RAW_SYSCALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) &&
         !RAW_SYSCALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

static bool all_are_parked(void) {
  if (parkings->next && !barrier_on_all_threads()) return false;
  for (const Parking *parking = parkings; parking; parking = parking->next) {
    if (__atomic_load_n(&parking->is_parked, __ATOMIC_ACQUIRE)) continue;
    uintptr_t library_sp = 0; // the thread may end at any moment, and take its variables with it
    copy_from_program(&library_sp, (uintptr_t)&parking->cpu->library_sp, sizeof library_sp);
    if (!library_sp) return false;
  }
  return true;
}

static bool try_flush(void) {
  if (!all_are_parked()) return false;
  lookup_forget_all();
  if (!all_are_parked()) return false; // one has just left the library, perhaps through an old entry
  blocks_forget_translations();
  cache_empty();
  code_memory_empty();
  COUNT(COUNTER_FLUSHES, 1);
  dead = 0;
  return true;
}

static void end_attempts(size_t now_tolerated) {
  tolerated = now_tolerated;
  attempts = 0;
  __atomic_store_n(&flush_is_due, false, __ATOMIC_RELEASE);
}

void flush_when_all_are_parked(void) {
  cpu.exit = EXIT_RESUME;
  translator_park(true);
  lock_acquire(&translator_lock);
  for (unsigned pauses = 0; flush_is_due; pauses++) {
    if (try_flush()) {
      end_attempts(FEW_DEAD);
    } else if (pauses == MAX_PAUSES) { // a thread is in a long loop, or in native code
      end_attempts(2 * dead);
    } else {
      if (!attempts++) blocks_invalidate((Range){0, SIZE_MAX}); // which brings the running threads here
      lock_release(&translator_lock);
      RAW_SYSCALL(SYS_nanosleep, (&(struct timespec){0, PAUSE_NS}), NULL);
      lock_acquire(&translator_lock);
    }
  }
  translator_park(false);
  lock_release(&translator_lock);
}
