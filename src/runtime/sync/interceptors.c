// interceptors.c: the functions of libgomp and of POSIX threads that order threads.
//
// A program whose clocks nobody reads must pay nothing, so nothing is interposed at load time: clocks_start redirects
// the imports of the modules that are loaded then. An interceptor runs as the program's own code, as does the function
// that it calls, which may therefore block, take signals and be cancelled as it does without one.
#include "runtime/base/thread.h"
#include "runtime/modules/imports.h"
#include "runtime/sync/openmp.h"
#include "runtime/sync/threads.h"
#include <dlfcn.h>

// clang-format off
#define LOOP(X, schedule) X(GOMP_parallel_loop_##schedule, run_region)
#define OMP_LOCK(X, action, how) \
  X(omp_##action##_lock, how) X(omp_##action##_lock_, how) X(omp_##action##_nest_lock, how) X(omp_##action##_nest_lock_, how)
#define RWLOCK(X, kind) \
  X(pthread_rwlock_##kind, acquire) X(pthread_rwlock_try##kind, acquire) X(pthread_rwlock_timed##kind, acquire) \
  X(pthread_rwlock_clock##kind, acquire)
#define FUNCTIONS(X) \
  X(GOMP_parallel, run_region) X(GOMP_parallel_sections, run_region) \
  LOOP(X, static) LOOP(X, dynamic) LOOP(X, guided) LOOP(X, runtime) LOOP(X, nonmonotonic_dynamic) \
  LOOP(X, nonmonotonic_guided) LOOP(X, nonmonotonic_runtime) LOOP(X, maybe_nonmonotonic_runtime) \
  X(GOMP_sections_start, next_section) X(GOMP_sections2_start, next_section) X(GOMP_sections_next, next_section) \
  X(GOMP_barrier, barrier) X(GOMP_barrier_cancel, barrier) X(GOMP_loop_end, barrier) X(GOMP_loop_end_cancel, barrier) \
  X(GOMP_sections_end, barrier) X(GOMP_sections_end_cancel, barrier) \
  X(GOMP_workshare_task_reduction_unregister, barrier) \
  X(GOMP_task, create_task) X(omp_fulfill_event, create_task) X(omp_fulfill_event_, create_task) \
  X(GOMP_taskloop, run_tasks) X(GOMP_taskloop_ull, run_tasks) X(GOMP_taskwait, wait_for_tasks) \
  X(GOMP_taskwait_depend, wait_for_tasks) X(GOMP_taskgroup_end, wait_for_tasks) X(GOMP_taskyield, wait_for_tasks) \
  X(GOMP_single_copy_start, copy_private) X(GOMP_single_copy_end, copy_private) \
  X(GOMP_ordered_start, enter_ordered) X(GOMP_doacross_wait, enter_ordered) X(GOMP_doacross_ull_wait, enter_ordered) \
  X(GOMP_ordered_end, leave_ordered) X(GOMP_doacross_post, leave_ordered) X(GOMP_doacross_ull_post, leave_ordered) \
  X(GOMP_critical_start, enter_critical) X(GOMP_critical_end, leave_critical) \
  X(GOMP_atomic_start, enter_critical) X(GOMP_atomic_end, leave_critical) \
  X(GOMP_critical_name_start, acquire) X(GOMP_critical_name_end, release) \
  OMP_LOCK(X, set, acquire) OMP_LOCK(X, test, acquire) OMP_LOCK(X, unset, release) \
  X(pthread_mutex_lock, acquire) X(pthread_mutex_trylock, acquire) X(pthread_mutex_timedlock, acquire) \
  X(pthread_mutex_clocklock, acquire) X(pthread_mutex_unlock, release) \
  X(pthread_cond_wait, wait_on_condition) X(pthread_cond_timedwait, wait_on_condition) \
  X(pthread_cond_clockwait, wait_on_condition) \
  RWLOCK(X, rdlock) RWLOCK(X, wrlock) X(pthread_rwlock_unlock, release) \
  X(pthread_spin_lock, acquire) X(pthread_spin_trylock, acquire) X(pthread_spin_unlock, release) \
  X(sem_wait, acquire) X(sem_trywait, acquire) X(sem_timedwait, acquire) X(sem_clockwait, acquire) X(sem_post, release) \
  X(pthread_barrier_wait, release_and_acquire) \
  X(mtx_lock, acquire) X(mtx_trylock, acquire) X(mtx_timedlock, acquire) X(mtx_unlock, release) \
  X(cnd_wait, wait_on_condition) X(cnd_timedwait, wait_on_condition)

// Enough for each of those functions. Passing more than one takes does no harm.
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define LATER_ARGUMENTS c, d, e, f, g, h, i, j, k, l
// clang-format on
typedef long Function(PARAMETERS);
#define CALL_REAL() real(a, b, LATER_ARGUMENTS)

static int clients;

// ---- What the interceptors call natively ----

#define NATIVE __attribute__((noipa))
enum { UNNAMED_CRITICAL = 1 }; // in place of an address

NATIVE static bool follows_regions(void) { return __atomic_load_n(&clients, __ATOMIC_RELAXED); }
NATIVE static bool is_followed(void) { return threads_are_forked() && !library_is_running(); }

NATIVE static void note_release(long address) {
  if (is_followed()) sync_release_at((uintptr_t)address);
}

NATIVE static void note_acquire(long address) {
  if (is_followed()) sync_acquire_at((uintptr_t)address);
}

// ---- The kinds of interceptor ----

// The runtime's functions are called through pointers, so that none is inlined into code that is translated.
#define NATIVELY(function) (*(__typeof__(function) *volatile *)&(__typeof__(function) *){function})
#define KIND(name) INLINE long name(Function *real, PARAMETERS)

GUEST static void run_member(void *team) {
  RegionBody body = NATIVELY(member_begin)(team);
  body.function(body.data);
  NATIVELY(member_end)();
}

KIND(run_region) {
  if (!follows_regions()) return CALL_REAL();
  Team *team = NATIVELY(team_begin)((RegionBody){(void (*)(void *))a, (void *)b});
  long result = real((long)run_member, (long)team, LATER_ARGUMENTS);
  NATIVELY(team_end)(team);
  return result;
}

KIND(next_section) {
  long section = CALL_REAL();
  if ((unsigned)section) NATIVELY(section_begin)();
  else NATIVELY(sections_end)();
  return section;
}

KIND(barrier) {
  if (!is_followed()) return CALL_REAL();
  LogicalThread *own = NATIVELY(barrier_arrive)();
  long result = CALL_REAL();
  NATIVELY(barrier_depart)(own);
  return result;
}

KIND(wait_for_tasks) {
  if (!is_followed()) return CALL_REAL();
  LogicalThread *own = NATIVELY(task_wait_begin)();
  long result = CALL_REAL();
  NATIVELY(task_wait_end)(own);
  return result;
}

KIND(create_task) {
  if (!is_followed()) return CALL_REAL();
  TaskCreation creation = NATIVELY(task_creation_begin)();
  long result = CALL_REAL();
  NATIVELY(task_creation_end)(creation);
  return result;
}

KIND(run_tasks) {
  if (!is_followed()) return CALL_REAL();
  TaskCreation creation = NATIVELY(task_creation_begin)();
  long result = CALL_REAL();
  NATIVELY(task_wait_end)(creation.own);
  return result;
}

// The thread that ran the block passes one barrier in the second call, and the others pass it in the first.
KIND(copy_private) {
  NATIVELY(team_release)();
  long result = wait_for_tasks(real, a, b, LATER_ARGUMENTS);
  NATIVELY(team_acquire)();
  return result;
}

KIND(enter_ordered) {
  long result = CALL_REAL();
  NATIVELY(team_acquire)();
  return result;
}

KIND(leave_ordered) { return NATIVELY(team_release)(), CALL_REAL(); }

// An attempt that fails acquires too, which errs towards "ordered".
KIND(acquire) {
  long result = CALL_REAL();
  note_acquire(a);
  return result;
}

KIND(release) { return note_release(a), CALL_REAL(); }
KIND(release_and_acquire) { return note_release(a), acquire(real, a, b, LATER_ARGUMENTS); }
KIND(enter_critical) { return (void)a, acquire(real, UNNAMED_CRITICAL, b, LATER_ARGUMENTS); }
KIND(leave_critical) { return (void)a, release(real, UNNAMED_CRITICAL, b, LATER_ARGUMENTS); }

KIND(wait_on_condition) {
  note_release(b);
  long result = CALL_REAL();
  note_acquire(b);
  return result;
}

#define X(name, kind) \
  static Function *real_##name; \
  GUEST static long intercept_##name(PARAMETERS) { return kind(real_##name, a, b, LATER_ARGUMENTS); }
FUNCTIONS(X)
#undef X

// ---- Redirection ----

static const struct {
  const char *name;
  Function **real, *interceptor;
} rows[] = {
#define X(name, kind) {#name, &real_##name, intercept_##name},
    FUNCTIONS(X)
#undef X
};

// A slot that leads elsewhere than to the function that we know, or to the module's own lazy binder, is left alone.
static void redirect_import(const Import *import) {
  for (size_t i = 0; i < COUNT_OF(rows) && import->is_function_slot; i++) {
    if (!*rows[i].real || strcmp(import->name, rows[i].name) != 0) continue;
    if (*import->slot == (uintptr_t)*rows[i].real || module_at(*import->slot) == module_at((uintptr_t)import->slot))
      import_replace(import, (uintptr_t)rows[i].interceptor);
  }
}

// The locks inside a run-time library order nothing that the program may rely on.
static void redirect_module(const struct link_map *map) {
  const Module *module = module_at((uintptr_t)map->l_ld);
  if (module && module->role == MODULE_PROGRAM && module->kind != LIBRARY_LANGUAGE_RUNTIME)
    imports_visit(map, redirect_import);
}

// LLVM's library offers libgomp's names too, beside others of its own that would go unseen.
static void intercept_new_modules(void) {
  static unsigned long long seen;
  if (rs_settings()->level != LEVEL_FULL || !modules_were_loaded(&seen)) return;
  bool has_libgomp = dlsym(RTLD_DEFAULT, "GOMP_parallel") && !dlsym(RTLD_DEFAULT, "__kmpc_barrier");
  for (size_t i = 0; i < COUNT_OF(rows) && has_libgomp; i++)
    if (!*rows[i].real) *rows[i].real = dlsym(RTLD_DEFAULT, rows[i].name);
  dlerror(); // the program must not find our failures there
  if (!has_libgomp) return;
  openmp_start();
  link_maps_visit(redirect_module);
}

void clocks_start(int rank) {
  if (rank >= 1 << THREAD_RANK_BITS) rs_fail("races cannot be checked in a job of more than 1,048,576 ranks");
  logical_threads_set_rank(rank);
  __atomic_add_fetch(&clients, 1, __ATOMIC_RELAXED);
  intercept_new_modules();
}

void clocks_stop(void) { CHECK(__atomic_sub_fetch(&clients, 1, __ATOMIC_RELAXED) >= 0); }
