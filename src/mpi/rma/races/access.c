#include "mpi/rma/races/access.h"
#include <string.h>

enum { LOOK_BACK = 4, APPROXIMATE_LOOK_BACK = 256, MAX_PENDING_ATOMICS = 1 << 18 };

static bool locks_exclude(const Footprint *a, const Footprint *b) {
  return footprint_rank(a) != footprint_rank(b) && smaller(a->epoch, b->epoch) >= EPOCH_SHARED_LOCK &&
         larger(a->epoch, b->epoch) == EPOCH_EXCLUSIVE_LOCK;
}

// The unified memory model lets the owner watch one cell for an atomic update.
static bool is_polling(const Footprint *local, const Footprint *remote) {
  return remote->accessor == BY_ATOMIC && (local->flags & (FOOTPRINT_POLLS | FOOTPRINT_WRITES)) == FOOTPRINT_POLLS &&
         local->bytes.size <= (int64_t)sizeof(int64_t);
}

static Conflict conflict_of_atomics(const Footprint *a, const Footprint *b) {
  if (a->element_class != b->element_class || a->element_size != b->element_size) return CONFLICT_TYPES;
  // MPI applies the accumulates of one origin in order, whatever their operators.
  bool mixed = a->op != b->op && a->op != ANY_OP && b->op != ANY_OP && footprint_rank(a) != footprint_rank(b);
  return mixed ? CONFLICT_OPS : CONFLICT_NONE;
}

// Within one thread the ownership of buffers has caught it, and between threads the runtime judges loads and stores.
static bool are_direct_accesses_judged(const Footprint *a, const Footprint *b) {
  if (footprint_rank(a) != footprint_rank(b)) return a->flags & b->flags & FOOTPRINT_SHARED;
  return b->accessor == BY_ORIGIN_BUFFER && a->thread != b->thread;
}

Conflict conflict_of(const Footprint *a, const Footprint *b, Overlap *overlap) {
  if (a->accessor > b->accessor) {
    const Footprint *first = b;
    b = a;
    a = first;
  }
  if (a->accessor == BY_OWNER_ANYWHERE) return is_remote(b) ? CONFLICT_PLAIN : CONFLICT_NONE;
  if (!((a->flags | b->flags) & FOOTPRINT_WRITES) || locks_exclude(a, b) || is_polling(a, b)) return CONFLICT_NONE;
  if (!is_remote(b) && !are_direct_accesses_judged(a, b)) return CONFLICT_NONE;
  if (!patterns_overlap(&a->bytes, &b->bytes, overlap)) return CONFLICT_NONE;
  if (a->accessor != BY_ATOMIC) return CONFLICT_PLAIN;
  Conflict conflict = conflict_of_atomics(a, b);
  return conflict == CONFLICT_NONE && overlap->shift % a->element_size ? CONFLICT_MISALIGNED : conflict;
}

void records_push(Records *records, const Record *record) {
  if (records->count == records->room) {
    records->room = records->room ? 2 * records->room : LOOK_BACK;
    records->items = rs_private_resize(records->items, records->room * sizeof *record);
  }
  records->items[records->count++] = *record;
}

static bool differ_only_in_bytes(const Footprint *a, const Footprint *b) {
  return memcmp(&a->stack, &b->stack, sizeof *a - offsetof(Footprint, stack)) == 0;
}

void records_approximate(Records *records, const Record *record) {
  Record approximate = *record;
  approximate.what.flags |= FOOTPRINT_APPROXIMATE;
  for (size_t back = 1; back <= APPROXIMATE_LOOK_BACK && back <= records->count; back++) {
    Record *earlier = &records->items[records->count - back];
    if (!differ_only_in_bytes(&earlier->what, &approximate.what)) continue;
    earlier->what.bytes = pattern_hull(&earlier->what.bytes, &record->what.bytes);
    earlier->when.end = record->when.end;
    earlier->when.published = record->when.published;
    vector_clock_drop(record->when.begin.known);
    return;
  }
  records_push(records, &approximate);
}

// Between two updates that were published as one, the origin has learnt nothing and made no other kind of access.
bool records_prolong(Records *records, const Record *record) {
  const Occurrence *when = &record->when;
  Record *last = records->count ? &records->items[records->count - 1] : NULL;
  if (!last || !when->published.time || last->when.published.time != when->published.time ||
      last->when.begin.known != when->begin.known || memcmp(&last->what, &record->what, sizeof last->what) != 0)
    return false;
  last->when.end = when->end;
  vector_clock_drop(when->begin.known);
  return true;
}

void records_note(Records *records, const Record *record) {
  const Pattern *block = &record->what.bytes;
  // A second put to the same bytes is a race, so it must stay apart from the first.
  bool is_put = record->what.accessor == BY_PUT_OR_GET && record->what.flags & FOOTPRINT_WRITES;
  int repeats = 0;
  for (size_t back = 1; back <= LOOK_BACK && back <= records->count; back++) {
    Record *earlier = &records->items[records->count - back];
    Pattern *bytes = &earlier->what.bytes;
    if (!differ_only_in_bytes(&earlier->what, &record->what) ||
        !in_same_segment(&earlier->when.begin, &record->when.begin) ||
        earlier->when.published.time != record->when.published.time)
      continue;
    if (memcmp(bytes, block, sizeof *block) == 0 ? ++repeats > is_put
                                                 : pattern_append(bytes, block->start, block->size))
      return;
  }
  vector_clock_hold(record->when.begin.known);
  // Pending puts are bounded by the window and gets by their buffers, but atomics may repeat without end.
  if (record->what.accessor != BY_ATOMIC || records->count < MAX_PENDING_ATOMICS) records_push(records, record);
  else records_approximate(records, record);
}

void records_clear(Records *records) {
  for (size_t i = 0; i < records->count; i++) vector_clock_drop(records->items[i].when.begin.known);
  records->count = 0;
}

void records_free(Records *records) {
  records_clear(records);
  rs_private_free(records->items);
  *records = (Records){0};
}
