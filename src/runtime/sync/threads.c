#include "runtime/sync/threads.h"
#include "runtime/sync/order.h"
#include "runtime/sync/wrappers.h"

struct LogicalThread {
  Link link; // among the ended ones
  unsigned number;
  int64_t time; // of its present segment; the root's is always the latest
  int64_t last_released;
  VectorClock *known;
};

ENROLLED_LOCK(lock, ORDER_CLOCKS)
static int rank, clients;
int open_regions;
static bool is_serialized; // all run on the root, although a region is open
static int64_t latest_time = 1;
static LogicalThread root, *forked[1 << THREAD_NUMBER_BITS];
static unsigned next_number = THREAD_FIRST_FORKED;
static List ended;

THREAD_LOCAL LogicalThread *switched_to;

bool threads_are_forked(void) { return __atomic_load_n(&open_regions, __ATOMIC_RELAXED) > 0; }

static LogicalThread *current(void) {
  return threads_are_forked() && !is_serialized && switched_to ? switched_to : &root;
}

static Timestamp segment_of(const LogicalThread *thread) {
  return (Timestamp){thread_id(rank, thread->number),
                     __atomic_load_n(thread == &root ? &latest_time : &thread->time, __ATOMIC_RELAXED)};
}

// The root needs no lock for this.
static Timestamp tick(LogicalThread *thread) {
  Timestamp ended_segment = segment_of(thread);
  int64_t time = program_add(&latest_time, 1);
  if (thread == &root) ended_segment.time = time - 1;
  else __atomic_store_n(&thread->time, time, __ATOMIC_RELAXED);
  return ended_segment;
}

// ---- With the lock held ----

static void join_into(VectorClock **clock, const void *entries, size_t count) {
  VectorClock *before = *clock;
  __atomic_store_n(clock, vector_clock_join(before, entries, count), __ATOMIC_RELEASE);
  vector_clock_drop(before);
}

static void join_clock_into(VectorClock **clock, const VectorClock *other) {
  if (other) join_into(clock, other->entries, other->count);
}

static VectorClock *release(LogicalThread *thread) {
  Timestamp ended_segment = tick(thread);
  thread->last_released = ended_segment.time;
  return vector_clock_join(thread->known, &ended_segment, 1);
}

// Locks, and returns the logical thread of the caller's next event.
static LogicalThread *enter(void) {
  program_lock_acquire(&lock);
  if (open_regions && !is_serialized && !switched_to) {
    is_serialized = true;
    for (unsigned number = THREAD_FIRST_FORKED; number < next_number; number++)
      join_clock_into(&root.known, forked[number]->known);
    tick(&root);
  }
  return current();
}

// ---- The calling thread ----

// The thread may have loaded a flag since it last looked at the flag's clock.
static void settle(void) {
  if (threads_are_forked()) order_settle();
}

VectorTime thread_time(void) {
  settle();
  const LogicalThread *thread = enter();
  VectorTime time = {vector_clock_hold(thread->known), segment_of(thread)};
  program_lock_release(&lock);
  return time;
}

VectorTime thread_peek_time(void) {
  settle();
  const LogicalThread *thread = current();
  return (VectorTime){__atomic_load_n(&thread->known, __ATOMIC_ACQUIRE), segment_of(thread)};
}

Timestamp thread_tick(void) {
  if (!threads_are_forked()) return tick(&root);
  Timestamp ended_segment = tick(enter());
  program_lock_release(&lock);
  return ended_segment;
}

VectorClock *thread_release(void) {
  settle();
  VectorClock *clock = release(enter());
  program_lock_release(&lock);
  return clock;
}

void thread_acquire(const void *entries, size_t count) {
  join_into(&enter()->known, entries, count);
  program_lock_release(&lock);
}

void clocks_advance(int64_t time) {
  int64_t now = __atomic_load_n(&latest_time, __ATOMIC_RELAXED);
  if (now <= time) program_add(&latest_time, time + 1 - now);
}

// ---- Regions and their threads ----

void parallel_region_begin(void) {
  program_lock_acquire(&lock);
  open_regions++;
  program_lock_release(&lock);
}

void parallel_region_end(void) {
  program_lock_acquire(&lock);
  CHECK(open_regions > 0);
  if (--open_regions == 0) {
    is_serialized = false;
    tick(&root);
  }
  program_lock_release(&lock);
}

// To go on under an old number is to come after all that it did, so the parent must do so anyway.
static LogicalThread *reuse_ended(VectorClock *parent) {
  const VectorTime start = {parent, {.thread = UINT64_MAX}};
  for (Link *link = ended.first; link; link = link->later) {
    LogicalThread *thread = RECORD_OF(link, LogicalThread, link);
    if (!happens_before(segment_of(thread), &start)) continue;
    list_remove(&ended, link);
    return thread;
  }
  return NULL;
}

LogicalThread *thread_fork(VectorClock *parent) {
  program_lock_acquire(&lock);
  LogicalThread *thread = reuse_ended(parent);
  if (!thread && next_number < COUNT_OF(forked)) {
    thread = forked[next_number] = NEW(LogicalThread, 1);
    thread->number = next_number++;
  }
  if (thread) {
    vector_clock_drop(thread->known);
    thread->known = vector_clock_hold(parent);
    tick(thread);
  }
  program_lock_release(&lock);
  if (!thread) rs_incomplete("more than 4,000 OpenMP threads and sections ran at once, so they counted as ordered");
  return thread;
}

// Its last release ended its last segment. The one that followed is empty, and nobody will hear of it.
void thread_end(LogicalThread *thread) {
  if (!thread) return;
  program_lock_acquire(&lock);
  thread->time = thread->last_released;
  list_append(&ended, &thread->link);
  program_lock_release(&lock);
}

LogicalThread *thread_switch(LogicalThread *thread) {
  LogicalThread *before = switched_to;
  switched_to = thread;
  return before;
}

void thread_hand_over(LogicalThread *from, LogicalThread *to) {
  thread_switch(from);
  VectorClock *clock = thread_release();
  thread_switch(to);
  thread_acquire_clock(clock);
  vector_clock_drop(clock);
}

// ---- Synchronisation ----

void thread_release_into(VectorClock **released) {
  VectorClock *clock = release(enter());
  join_clock_into(released, clock);
  vector_clock_drop(clock);
  program_lock_release(&lock);
}

void thread_acquire_from(VectorClock *const *released) {
  LogicalThread *thread = enter();
  join_clock_into(&thread->known, *released);
  program_lock_release(&lock);
}

void thread_learn_from(LogicalThread *other) {
  LogicalThread *thread = enter();
  VectorClock *clock = other && other != thread ? release(other) : NULL;
  join_clock_into(&thread->known, clock);
  vector_clock_drop(clock);
  program_lock_release(&lock);
}

// ---- Clients ----

void clocks_start(int own_rank) {
  if (own_rank >= 1 << THREAD_RANK_BITS) rs_fail("races cannot be checked in a job of more than 1,048,576 ranks");
  rank = own_rank;
  __atomic_add_fetch(&clients, 1, __ATOMIC_RELAXED);
  if (program_has_threads && rs_settings()->level == LEVEL_FULL) posix_wrap();
}

void clocks_stop(void) { CHECK(__atomic_sub_fetch(&clients, 1, __ATOMIC_RELAXED) >= 0); }
bool clocks_are_read(void) { return __atomic_load_n(&clients, __ATOMIC_RELAXED); }
