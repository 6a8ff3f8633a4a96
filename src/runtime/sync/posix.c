// The functions of POSIX and C11 threads that order threads.
#include "runtime/modules/elf_image.h"
#include "runtime/modules/imports.h"
#include "runtime/sync/lifetimes.h"
#include "runtime/sync/order.h"
#include "runtime/sync/wrappers.h"
#include <errno.h>
#include <pthread.h>

// clang-format off
#define RWLOCK(X, kind, how) \
  X(pthread_rwlock_##kind, how) X(pthread_rwlock_try##kind, how) X(pthread_rwlock_timed##kind, how) \
  X(pthread_rwlock_clock##kind, how)
#define FUNCTIONS(X) \
  X(pthread_mutex_lock, acquire) X(pthread_mutex_trylock, acquire) X(pthread_mutex_timedlock, acquire) \
  X(pthread_mutex_clocklock, acquire) X(pthread_mutex_unlock, release) \
  X(pthread_cond_wait, wait_on_condition) X(pthread_cond_timedwait, wait_on_condition) \
  X(pthread_cond_clockwait, wait_on_condition) X(pthread_cond_signal, release) X(pthread_cond_broadcast, release) \
  RWLOCK(X, rdlock, acquire) RWLOCK(X, wrlock, acquire_for_writing) X(pthread_rwlock_unlock, release_rwlock) \
  X(pthread_spin_lock, acquire) X(pthread_spin_trylock, acquire) X(pthread_spin_unlock, release) \
  X(sem_wait, acquire) X(sem_trywait, acquire) X(sem_timedwait, acquire) X(sem_clockwait, acquire) X(sem_post, release) \
  X(pthread_barrier_wait, barrier) X(pthread_once, run_once) X(call_once, run_once) \
  X(pthread_join, join) X(pthread_tryjoin_np, join) X(pthread_timedjoin_np, join) X(pthread_clockjoin_np, join) \
  X(thrd_join, join) X(mtx_lock, acquire) X(mtx_trylock, acquire) X(mtx_timedlock, acquire) X(mtx_unlock, release) \
  X(cnd_wait, wait_on_condition) X(cnd_timedwait, wait_on_condition) X(cnd_signal, release) X(cnd_broadcast, release) \
  X(flockfile, acquire_always) X(ftrylockfile, acquire) X(funlockfile, release)
// clang-format on

#define PARAMETERS long a, long b, long c, long d
#define ARGUMENTS a, b, c, d
typedef long Function(PARAMETERS);

// A paused thread is inside a run-time library.
INLINE bool is_followed(void) { return order_is_followed() && !(own_strand && own_strand->is_paused); }
#define IF_FOLLOWED(function, ...) (is_followed() ? NATIVELY(function)(__VA_ARGS__) : (void)0)

KIND(acquire) {
  long result = real(ARGUMENTS);
  if (!(int)result || (int)result == EOWNERDEAD) IF_FOLLOWED(order_acquire, (SyncKey)a);
  return result;
}

KIND(acquire_always) { return real(ARGUMENTS), IF_FOLLOWED(order_acquire, (SyncKey)a), 0; }
KIND(release) { return IF_FOLLOWED(order_release, (SyncKey)a), real(ARGUMENTS); }

// Readers release the next address, which only writers acquire.
KIND(acquire_for_writing) {
  long result = acquire(real, ARGUMENTS);
  if (!(int)result) IF_FOLLOWED(order_acquire, (SyncKey)a + 1);
  return result;
}

KIND(release_rwlock) {
  IF_FOLLOWED(order_release, (SyncKey)a + !((const pthread_rwlock_t *)a)->__data.__cur_writer);
  return real(ARGUMENTS);
}

// A thread that is cancelled takes the mutex again, but never comes back here.
static void leave_mutex(SyncKey mutex) {
  order_release(mutex);
  order_acquire_ahead(mutex);
}

static void regain_mutex(SyncKey mutex, SyncKey condition) {
  order_acquire(condition);
  order_finish_acquire(mutex);
}

KIND(wait_on_condition) {
  IF_FOLLOWED(leave_mutex, (SyncKey)b);
  long result = real(ARGUMENTS);
  IF_FOLLOWED(regain_mutex, (SyncKey)b, (SyncKey)a);
  return result;
}

static void note_join(uintptr_t thread) {
  order_acquire(thread);
  strands_note_join(thread);
}

KIND(join) {
  long result = real(ARGUMENTS);
  if (!(int)result) IF_FOLLOWED(note_join, (uintptr_t)a);
  return result;
}

// ---- Barriers ----

// How glibc's begins. Rounds take two keys in turn, or a fast thread's next arrival would reach those still leaving.
typedef struct {
  unsigned arrivals, current_round, count;
} Barrier;

// With threads to spare, one may be put off to the next round.
static SyncKey arrive(const Barrier *barrier) {
  SyncKey key = (SyncKey)barrier + (barrier->count ? barrier->current_round / barrier->count % 2 : 0);
  order_release(key);
  if (!runs_alone_with(0, barrier->count + 1)) order_release(key ^ 1);
  return key;
}

static void depart(SyncKey key, unsigned count) {
  if (!runs_alone_with(0, count + 1)) order_acquire(key ^ 1);
  order_leave_barrier(key, runs_alone_with(0, count));
}

KIND(barrier) {
  unsigned count = ((const Barrier *)a)->count;
  SyncKey key = is_followed() ? NATIVELY(arrive)((const Barrier *)a) : (SyncKey)a;
  long result = real(ARGUMENTS);
  IF_FOLLOWED(depart, key, count);
  return result;
}

// ---- Once ----

static THREAD_LOCAL struct {
  SyncKey control;
  void (*routine)(void);
} once;

GUEST static void run_routine(void) {
  SyncKey control = once.control;
  once.routine();
  IF_FOLLOWED(order_release, control);
}

KIND(run_once) {
  once.control = (SyncKey)a;
  once.routine = (void (*)(void))b;
  return acquire_always(real, a, (long)run_routine, c, d);
}

FUNCTIONS(DEFINE_WRAPPER)

// ---- Wrapping ----

static const Replacement rows[] = {FUNCTIONS(WRAPPER_ROW)};

static void bind_to_original(const Import *import) {
  for (const Replacement *row = rows; row < rows + COUNT_OF(rows) && import->is_function_slot; row++) {
    if (!*row->original || strcmp(import->name, row->name) != 0) continue;
    bool is_lazy = module_at(*import->slot) == module_at((uintptr_t)import->slot);
    if (is_lazy || *import->slot == (uintptr_t)row->replacement) import_replace(import, (uintptr_t)*row->original);
  }
}

// The locks inside a run-time library order nothing that the program may rely on.
void posix_wrap(void) {
  static bool is_done;
  if (__atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED)) return;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) {
    const Module *module = module_at((uintptr_t)map->l_ld);
    if (module && module->role == MODULE_LIBC && image_defines(map, "pthread_mutex_lock"))
      exports_replace(map, rows, COUNT_OF(rows));
  }
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) {
    const Module *module = module_at((uintptr_t)map->l_ld);
    if (module && is_opaque(module)) imports_visit(map, bind_to_original);
  }
}
