// attachments.c: the memory of dynamic windows: MPI_Win_attach, MPI_Win_detach, and what origins know of them.
//
// The owner exports a log of both calls, and an origin replays the part that it has not seen. A full log is replaced by
// a new version that lists only what is still attached, so the work stays in proportion to the calls.
#include "base/intervals.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include <sched.h>

enum { FIRST_LOG_ENTRIES = 64, ENTRIES_PER_READ = 256, LENGTH_BITS = 32 };
enum { FILLED, EMPTY }; // the minor key of an attachment

typedef struct {
  Keyed by_start;
  Interval interval;
  StackId stack; // the rest is known only to the owner
  Region *region;
  size_t repeats; // of an empty one, which may be attached again
} Attachment;

typedef struct {
  int64_t start, size; // the size is 0 for a detach
} LogEntry;
enum { ENTRY_WORDS = sizeof(LogEntry) / sizeof(int64_t) };

struct Attachments {
  Table by_start;
  Intervals ranges;
  int64_t version; // its parity says which of WORD_LOG_ADDRESSES holds the log's
  size_t length, room;
  ExportedWords log;
  VectorClock *known_when_read;
  bool is_busy; // a thread has released the channel's lock in the middle of a change
};

static Attachments *attachments_of(Peer *peer) {
  return peer->attachments ? peer->attachments : (peer->attachments = NEW(Attachments, 1));
}

static Attachments *take_turn(Peer *peer) {
  Attachments *set = attachments_of(peer);
  while (set->is_busy) {
    channel_unlock();
    sched_yield();
    channel_lock();
  }
  set->is_busy = true;
  return set;
}

static Attachment *add(Attachments *set, Range range) {
  Attachment *added = table_add_new(&set->by_start, sizeof *added, range.start, range.size ? FILLED : EMPTY);
  added->interval = (Interval){.start = range.start, .end = range_end(range)};
  if (range.size) intervals_add(&set->ranges, &added->interval);
  return added;
}

static void drop(Attachments *set, Attachment *attachment) {
  if (attachment->by_start.minor == FILLED) intervals_remove(&set->ranges, &attachment->interval);
  table_remove(&set->by_start, &attachment->by_start);
  rs_private_free(attachment);
}

static bool is_any(Interval *interval, void *unused) { return (void)interval, (void)unused, true; }

static bool covers(Attachments *set, Range range) {
  for (uintptr_t at = range.start; at - range.start < range.size;) {
    const Interval *found = intervals_find(&set->ranges, (Range){at, 1}, is_any, NULL);
    if (!found) return false;
    at = found->end;
  }
  return true;
}

void attachments_free(Window *window, Peer *peer) {
  Attachments *set = peer->attachments;
  if (!set) return;
  if (set->room) exported_free(window->heap, set->log.address, set->room * ENTRY_WORDS);
  table_free(&set->by_start);
  vector_clock_drop(set->known_when_read);
  rs_private_free(set);
}

// ---- The owner ----

static void publish_state(const Peer *own, const Attachments *set) {
  int64_t state = set->version << LENGTH_BITS | (int64_t)set->length;
  exported_update(&own->block, WORD_LOG_STATE, &state, 1, UPDATE_REPLACE);
}

static void write_new_log(Window *window, const Peer *own, Attachments *set) {
  ExportedAddress old = set->log.address;
  size_t old_room = set->room;
  set->room = max_size(FIRST_LOG_ENTRIES, 2 * set->ranges.count);
  set->log = exported_words(window->heap, own->rank, exported_alloc(window->heap, set->room * ENTRY_WORDS));
  set->version++;
  set->length = 0;
  LogEntry *entries = NEW(LogEntry, set->room);
  EACH_IN_TABLE(Attachment, each, &set->by_start) {
    if (each->by_start.minor == FILLED)
      entries[set->length++] =
          (LogEntry){(int64_t)each->interval.start, (int64_t)(each->interval.end - each->interval.start)};
  }
  if (set->length) exported_update(&set->log, 0, &entries->start, set->length * ENTRY_WORDS, UPDATE_REPLACE);
  rs_private_free(entries);
  exported_update(&own->block, WORD_LOG_ADDRESSES + (size_t)set->version % 2, &set->log.address, 1, UPDATE_REPLACE);
  publish_state(own, set);
  exported_free(window->heap, old, old_room * ENTRY_WORDS);
}

// The set has been changed already.
static void log_change(Window *window, const Peer *own, Attachments *set, LogEntry entry) {
  if (set->length == set->room) {
    write_new_log(window, own, set);
    return;
  }
  exported_update(&set->log, set->length++ * ENTRY_WORDS, &entry.start, ENTRY_WORDS, UPDATE_REPLACE);
  publish_state(own, set);
}

static Window *dynamic_window_of(Call *call) {
  Window *window = window_of(call->scope);
  if (!window || window->flavor == MPI_WIN_FLAVOR_DYNAMIC) return window;
  RAISE_RECOVERABLE(call, WINDOW_NOT_DYNAMIC,
                    .related = {{.label = LABEL_WINDOW_CREATED, .stack = window->handle->made}});
  return NULL;
}

static StackId overlapping_attach(Window *window, Range range) {
  channel_lock();
  Attachments *set = attachments_of(window_peer(window, window->rank));
  Interval *found = range.size ? intervals_find(&set->ranges, range, is_any, NULL) : NULL;
  StackId stack = found ? RECORD_OF(found, Attachment, interval)->stack : 0;
  channel_unlock();
  return stack;
}

int attach_memory(Call *call) {
  Window *window = dynamic_window_of(call);
  if (!window) return call_real(call);
  Range range = range_at(arg_pointer(call, ARG_base), (size_t)arg(call, ARG_size));
  StackId earlier = overlapping_attach(window, range);
  if (earlier) RAISE_RECOVERABLE(call, ATTACHED_TWICE, .related = {{.label = LABEL_EXPOSED, .stack = earlier}});
  int code = call_real(call);
  if (code != MPI_SUCCESS || call->rejected) return code;
  channel_lock();
  Peer *own = window_peer(window, window->rank);
  Attachments *set = take_turn(own);
  Attachment *attachment = table_find(&set->by_start, range.start, range.size ? FILLED : EMPTY);
  if (attachment) {
    attachment->repeats++;
  } else {
    attachment = add(set, range);
    attachment->stack = call_stack(call);
    attachment->region = window_memory_attach(window->memory, range, call, true);
    if (range.size) log_change(window, own, set, (LogEntry){(int64_t)range.start, (int64_t)range.size});
  }
  set->is_busy = false;
  channel_unlock();
  return code;
}

static bool detach(Window *window, uintptr_t start, Call *call) {
  Peer *own = window_peer(window, window->rank);
  Attachments *set = take_turn(own);
  Attachment *attachment = table_find(&set->by_start, start, FILLED);
  if (!attachment) attachment = table_find(&set->by_start, start, EMPTY);
  bool is_found = attachment;
  if (attachment && attachment->repeats) {
    attachment->repeats--;
  } else if (attachment) {
    Region *region = attachment->region;
    drop(set, attachment);
    if (region) window_memory_detach(region, call);
    if (region) log_change(window, own, set, (LogEntry){(int64_t)start, 0});
  }
  set->is_busy = false;
  return is_found;
}

int detach_memory(Call *call) {
  Window *window = dynamic_window_of(call);
  if (!window) return call_real(call);
  uintptr_t start = (uintptr_t)arg(call, ARG_base);
  channel_lock();
  if (!detach(window, start, call))
    return refuse_call(call, &(Finding){.fault = FAULT_NOT_ATTACHED, .numbers = {(int64_t)start}});
  channel_unlock();
  return call_real(call);
}

// ---- An origin ----

static int64_t read_word(const Peer *peer, size_t index) {
  int64_t word;
  exported_read(&peer->block, index, &word, 1);
  return word;
}

static void replay(Attachments *set, const LogEntry *entry) {
  Attachment *known = table_find(&set->by_start, (uint64_t)entry->start, FILLED);
  CHECK(!known == (entry->size > 0));
  if (known) drop(set, known);
  else add(set, (Range){(uintptr_t)entry->start, (size_t)entry->size});
}

// The owner reuses an old log's memory, so what was read counts only if the version is the same afterwards.
static void catch_up(Window *window, const Peer *peer, Attachments *set) {
  int64_t state = read_word(peer, WORD_LOG_STATE);
  for (size_t wanted = (uint32_t)state; state >> LENGTH_BITS != set->version || set->length < wanted;) {
    int64_t version = state >> LENGTH_BITS, address = 0;
    LogEntry entries[ENTRIES_PER_READ];
    size_t count = version == set->version ? min_size(wanted - set->length, ENTRIES_PER_READ) : 0;
    if (count) exported_read(&set->log, set->length * ENTRY_WORDS, &entries->start, count * ENTRY_WORDS);
    else address = read_word(peer, WORD_LOG_ADDRESSES + (size_t)version % 2);
    state = read_word(peer, WORD_LOG_STATE);
    if (state >> LENGTH_BITS != version) {
      wanted = (uint32_t)state;
    } else if (count) {
      for (size_t i = 0; i < count; i++) replay(set, &entries[i]);
      set->length += count;
    } else {
      table_free(&set->by_start);
      set->ranges = (Intervals){0};
      set->version = version;
      set->length = 0;
      set->log = exported_words(window->heap, peer->rank, address);
    }
  }
}

// What has been replayed serves until this rank learns something, which might be of a detach.
bool is_attached(Window *window, Peer *peer, Range range) {
  Attachments *set = take_turn(peer);
  bool is_own = peer->rank == window->rank;
  bool is_covered = (is_own || thread_peek_time().known == set->known_when_read) && covers(set, range);
  if (!is_covered && !is_own) {
    vector_clock_drop(set->known_when_read);
    set->known_when_read = thread_time().known;
    catch_up(window, peer, set);
    is_covered = covers(set, range);
  }
  set->is_busy = false;
  return is_covered;
}
