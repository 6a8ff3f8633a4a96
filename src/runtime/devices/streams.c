// Each stream and each event has a vector clock: the latest copy of each stream that its work comes after. Entries
// whose copies are complete are dropped, so a program that waits now and then has short clocks, or empty ones.
#include "runtime/devices/streams.h"

typedef struct {
  CopyQueue *queue;
  uint64_t ticket;
} ClockEntry;

typedef struct {
  ClockEntry *entries; // in the order of their queues' addresses
  size_t count;
} DeviceClock;

// A record outlives its stream or event. The runtime gives the handle out again, and the record then serves the new
// one.
struct Stream {
  Keyed key;
  Link in_busy;
  bool is_blocking, is_busy;
  DeviceClock clock;
  CopyQueue queue;
};

typedef struct {
  Keyed key;
  DeviceClock clock;
} Event;

static Table streams, events;
static List busy_streams; // all whose clock is not empty
static Stream legacy_stream;

void streams_start(void) { lock_enrol(&pending_lock, ORDER_WINDOWS - 2); }

// ---- Clocks ----

static void join(DeviceClock *into, const DeviceClock *other) {
  if (into == other || !other->count) return;
  const ClockEntry *a = into->entries, *a_end = a + into->count, *b = other->entries, *b_end = b + other->count;
  DeviceClock joined = {NEW(ClockEntry, into->count + other->count), 0};
  while (a < a_end || b < b_end) {
    ClockEntry entry = b == b_end || (a < a_end && a->queue <= b->queue) ? *a++ : *b++;
    if (b < b_end && b->queue == entry.queue) entry.ticket = max_size(entry.ticket, b++->ticket);
    if (pending_any(entry.queue, entry.ticket)) joined.entries[joined.count++] = entry;
  }
  rs_private_free(into->entries);
  *into = joined;
}

static void complete(const DeviceClock *clock) {
  for (size_t i = 0; i < clock->count; i++) pending_complete(clock->entries[i].queue, clock->entries[i].ticket);
}

static void stream_join(Stream *stream, const DeviceClock *clock) {
  join(&stream->clock, clock);
  if (stream->is_busy || !stream->clock.count) return;
  stream->is_busy = true;
  list_append(&busy_streams, &stream->in_busy);
}

static bool is_idle(const Stream *stream) {
  const ClockEntry *entry = stream->clock.entries, *end = entry + stream->clock.count;
  while (entry < end && !pending_any(entry->queue, entry->ticket)) entry++;
  return entry == end;
}

static void join_busy_streams(Stream *stream, bool only_blocking) {
  for (Link *link = busy_streams.first, *next; link; link = next) {
    Stream *other = RECORD_OF(link, Stream, in_busy);
    next = link->later;
    if (is_idle(other)) {
      other->clock.count = other->is_busy = 0;
      list_remove(&busy_streams, link);
    } else if (other->is_blocking || !only_blocking) {
      stream_join(stream, &other->clock);
    }
  }
}

// ---- Streams ----

static Stream *find_or_add_stream(uintptr_t handle, bool is_blocking) {
  Stream *stream = table_find(&streams, handle, 0);
  if (stream) return stream;
  stream = table_add_new(&streams, sizeof *stream, handle, 0);
  stream->is_blocking = is_blocking;
  return stream;
}

Stream *stream_of(uintptr_t handle, bool is_blocking) {
  if (handle == LEGACY_STREAM) return &legacy_stream;
  lock_acquire(&pending_lock);
  // Any thread-local address tells the threads apart.
  Stream *stream = find_or_add_stream(handle == PER_THREAD_STREAM ? (uintptr_t)&in_stream_order : handle, is_blocking);
  lock_release(&pending_lock);
  return stream;
}

void stream_created(uintptr_t handle, bool is_blocking) {
  lock_acquire(&pending_lock);
  find_or_add_stream(handle, is_blocking)->is_blocking = is_blocking;
  lock_release(&pending_lock);
}

void stream_enqueue(Stream *stream, bool after_all) {
  lock_acquire(&pending_lock);
  if (after_all || stream == &legacy_stream) join_busy_streams(stream, !after_all);
  else if (stream->is_blocking) stream_join(stream, &legacy_stream.clock);
  lock_release(&pending_lock);
}

// An event that no row has recorded may stand for any work.
void stream_await(Stream *stream, uintptr_t event) {
  lock_acquire(&pending_lock);
  const Event *known = table_find(&events, event, 0);
  if (known) stream_join(stream, &known->clock);
  else join_busy_streams(stream, false);
  lock_release(&pending_lock);
}

void stream_add_copy(Stream *stream, const CopyOperand *operand) {
  lock_acquire(&pending_lock);
  ClockEntry entry = {&stream->queue, pending_add(&stream->queue, operand)};
  stream_join(stream, &(DeviceClock){&entry, 1});
  lock_release(&pending_lock);
}

void event_record(uintptr_t event, const Stream *stream) {
  lock_acquire(&pending_lock);
  Event *record = table_find(&events, event, 0) ?: table_add_new(&events, sizeof *record, event, 0);
  record->clock.count = 0;
  if (stream) join(&record->clock, &stream->clock);
  lock_release(&pending_lock);
}

// ---- Waits of the host ----

void stream_completed(const Stream *stream) {
  lock_acquire(&pending_lock);
  complete(&stream->clock);
  lock_release(&pending_lock);
}

void all_work_completed(void) {
  lock_acquire(&pending_lock);
  while (busy_streams.first) {
    Stream *stream = RECORD_OF(busy_streams.first, Stream, in_busy);
    pending_complete(&stream->queue, UINT64_MAX);
    stream->clock.count = stream->is_busy = 0;
    list_remove(&busy_streams, &stream->in_busy);
  }
  lock_release(&pending_lock);
}

void event_completed(uintptr_t event) {
  lock_acquire(&pending_lock);
  const Event *known = table_find(&events, event, 0);
  if (known) complete(&known->clock);
  lock_release(&pending_lock);
  if (!known) all_work_completed();
}

void event_forget(uintptr_t event) {
  lock_acquire(&pending_lock);
  Event *known = table_find(&events, event, 0);
  if (known) {
    table_remove(&events, &known->key);
    rs_private_free(known->clock.entries);
    rs_private_free(known);
  }
  lock_release(&pending_lock);
}
