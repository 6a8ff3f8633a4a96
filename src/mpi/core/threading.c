#include "mpi/core/threading.h"
#include "mpi/core/handles.h"
#include <dlfcn.h>

// What a thread is doing, for others to read. It outlives the thread.
typedef struct Presence {
  struct Presence *next;
  const char *function; // NULL outside MPI
  LatestCall latest;
} Presence;

static int granted = MPI_THREAD_MULTIPLE;
static Related started;
static int (*in_parallel_region)(void); // if the program uses OpenMP
static THREAD_LOCAL bool is_main_thread;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static Call *occupant; // under MPI_THREAD_SERIALIZED, the call that is in progress
static Presence *presences;
static THREAD_LOCAL Presence *own_presence;
static StackId finalizing_at;

void threading_start(int level, Related start) {
  granted = level;
  world.concurrent = level == MPI_THREAD_MULTIPLE;
  started = start;
  is_main_thread = true;
  in_parallel_region = level == MPI_THREAD_SINGLE ? dlsym(RTLD_DEFAULT, "omp_in_parallel") : NULL;
  dlerror();
}

void threading_allow_all(void) {
  granted = MPI_THREAD_MULTIPLE;
  world.concurrent = true;
}

bool threading_is_exclusive(void) { return granted <= MPI_THREAD_FUNNELED && is_main_thread; }

static bool is_exempt(const Call *call) {
  return call_is(call, TRAIT_ANY_THREAD) || call_is(call, TRAIT_CONVERSION) || call->outer;
}

static bool may_order_threads(const Call *call) {
  return UNLIKELY(threads_overlap) && granted >= MPI_THREAD_SERIALIZED && !is_exempt(call) &&
         !call_is(call, TRAIT_PURE) && !call_is(call, TRAIT_NO_CODE);
}

static void occupy(Call *call) {
  static LatestCall latest;
  Related other = {.label = LABEL_OTHER_THREAD};
  call_stack(call);
  lock_acquire(&lock);
  if (occupant) other.stack = occupant->stack, other.text = call_name(occupant);
  else occupant = call;
  lock_release(&lock);
  StackId unordered = may_order_threads(call) ? rs_follow_call(&latest) : 0;
  if (!other.text && unordered) other = (Related){LABEL_UNORDERED_CALL, .stack = unordered};
  if (other.stack || other.text) RAISE(call, CONCURRENT_CALLS, .related = {other, started});
}

__attribute__((noinline)) static void vacate(void) {
  lock_acquire(&lock);
  occupant = NULL;
  lock_release(&lock);
}

static void show_presence(Call *call) {
  if (!own_presence) {
    own_presence = NEW(Presence, 1);
    lock_acquire(&lock);
    own_presence->next = presences;
    presences = own_presence;
    lock_release(&lock);
  }
  __atomic_store_n(&own_presence->function, call_name(call), __ATOMIC_RELAXED);
  if (may_order_threads(call)) rs_follow_call(&own_presence->latest);
  StackId finalizing = __atomic_load_n(&finalizing_at, __ATOMIC_RELAXED);
  if (!finalizing || world.phase != PHASE_RUNNING) return;
  RAISE(call, CALL_AFTER_FINALIZE, .flags = FINDING_ENDS_JOB,
        .related = {{.label = LABEL_MPI_FINISHED, .stack = finalizing}});
  job_end();
}

__attribute__((noinline)) static void check_thread(Call *call) {
  if (is_exempt(call)) return;
  if (may_order_threads(call)) rs_communication_begins();
  if (granted == MPI_THREAD_MULTIPLE) {
    show_presence(call);
  } else if (granted == MPI_THREAD_SERIALIZED) {
    occupy(call);
  } else if (!is_main_thread) {
    const char *level = granted == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED";
    RAISE(call, CALL_FROM_OTHER_THREAD, .texts = {[1] = level}, .related = {started});
  } else if (granted == MPI_THREAD_SINGLE && in_parallel_region && in_parallel_region()) {
    in_parallel_region = NULL; // the one fault is in how MPI was started
    RAISE(call, CALL_IN_PARALLEL_REGION, .related = {started});
  }
}

inline void threading_enter(Call *call) {
  if (UNLIKELY(granted > MPI_THREAD_FUNNELED || !is_main_thread || in_parallel_region)) check_thread(call);
}

// Handles that the call has made or freed are written where the program keeps them.
__attribute__((noinline)) static void end_among_threads(const Call *call) {
  const Contract *contract = call->contract;
  for (const Parameter *each = contract->parameters; each < contract->parameters + contract->parameter_count; each++)
    if ((each->role == ROLE_NEW || each->role == ROLE_NEW_REQUEST || each->role == ROLE_FREE) && !call->rejected &&
        !(call->insignificant >> each->position & 1))
      rs_buffer_touched((Range){(uintptr_t)call->args[each->position], each->element}, true);
  if (may_order_threads(call)) rs_communication_ends();
}

inline void threading_leave(const Call *call) {
  if (LIKELY(granted <= MPI_THREAD_FUNNELED)) return;
  if (UNLIKELY(threads_overlap)) end_among_threads(call);
  if (own_presence && !call->outer) __atomic_store_n(&own_presence->function, NULL, __ATOMIC_RELAXED);
  if (__atomic_load_n(&occupant, __ATOMIC_RELAXED) == call) vacate();
}

void threading_check_finalize(Call *call) {
  const char *pending = NULL;
  StackId unordered = 0;
  lock_acquire(&lock);
  for (Presence *other = presences; other && !pending; other = other->next) {
    if (other == own_presence) continue;
    pending = __atomic_load_n(&other->function, __ATOMIC_RELAXED);
    unordered = unordered ?: rs_follow_call(&other->latest);
  }
  lock_release(&lock);
  if (!is_main_thread && !call->reported) RAISE(call, FINALIZE_FROM_OTHER_THREAD, .related = {started});
  if (pending) {
    if (!call->reported) RAISE(call, FINALIZE_DURING_CALL, .flags = FINDING_ENDS_JOB, .texts = {[1] = pending});
    job_end();
  }
  if (unordered && !call->reported)
    RAISE(call, FINALIZE_IN_NO_ORDER, .related = {{.label = LABEL_UNORDERED_CALL, .stack = unordered}});
  __atomic_store_n(&finalizing_at, call_stack(call), __ATOMIC_RELAXED);
}
