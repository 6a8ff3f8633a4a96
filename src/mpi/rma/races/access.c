#include "mpi/rma/races/access.h"
#include <string.h>

enum { LOOK_BACK = 4, BLUR_LOOK_BACK = 256, MAX_NOTED = 1 << 18 };

static bool locks_exclude(const Footprint *a, const Footprint *b) {
  return footprint_rank(a) != footprint_rank(b) && smaller(a->epoch, b->epoch) >= EPOCH_SHARED_LOCK &&
         larger(a->epoch, b->epoch) == EPOCH_EXCLUSIVE_LOCK;
}

// The unified memory model lets the owner watch one cell for an atomic update.
static bool is_polling(const Footprint *local, const Footprint *remote) {
  return remote->agent == BY_ATOMIC && (local->flags & (FOOTPRINT_POLLS | FOOTPRINT_WRITES)) == FOOTPRINT_POLLS &&
         local->bytes.size <= (int64_t)sizeof(int64_t);
}

static Conflict conflict_of_atomics(const Footprint *a, const Footprint *b) {
  if (a->element_class != b->element_class || a->element_size != b->element_size) return CONFLICT_TYPES;
  // MPI applies the accumulates of one origin in order, whatever their operators.
  bool mixed = a->op != b->op && a->op != ANY_OP && b->op != ANY_OP && footprint_rank(a) != footprint_rank(b);
  return mixed ? CONFLICT_OPS : CONFLICT_NONE;
}

Conflict conflict_of(const Footprint *a, const Footprint *b, Overlap *overlap) {
  if (a->agent > b->agent) {
    const Footprint *first = b;
    b = a;
    a = first;
  }
  if (a->agent == BY_PRESENCE) return is_remote(b) ? CONFLICT_PLAIN : CONFLICT_NONE;
  if (!((a->flags | b->flags) & FOOTPRINT_WRITES) || locks_exclude(a, b) || is_polling(a, b)) return CONFLICT_NONE;
  // Within one strand, the ownership of buffers has caught it.
  if (!is_remote(b) && (b->agent != BY_ORIGIN || a->strand == b->strand)) return CONFLICT_NONE;
  if (!patterns_overlap(&a->bytes, &b->bytes, overlap)) return CONFLICT_NONE;
  if (a->agent != BY_ATOMIC) return CONFLICT_PLAIN;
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

void records_blur(Records *records, const Record *record) {
  Record vague = *record;
  vague.what.flags |= FOOTPRINT_VAGUE;
  for (size_t back = 1; back <= BLUR_LOOK_BACK && back <= records->count; back++) {
    Record *earlier = &records->items[records->count - back];
    if (!differ_only_in_bytes(&earlier->what, &vague.what)) continue;
    earlier->what.bytes = pattern_hull(&earlier->what.bytes, &record->what.bytes);
    earlier->when.end = record->when.end;
    earlier->when.announced = record->when.announced;
    clock_drop(record->when.begin.known);
    return;
  }
  records_push(records, &vague);
}

void records_note(Records *records, const Record *record) {
  const Pattern *block = &record->what.bytes;
  // A second put to the same bytes is a race, so it must stay apart from the first.
  bool is_put = record->what.agent == BY_TRANSFER && record->what.flags & FOOTPRINT_WRITES;
  int repeats = 0;
  for (size_t back = 1; back <= LOOK_BACK && back <= records->count; back++) {
    Record *earlier = &records->items[records->count - back];
    Pattern *bytes = &earlier->what.bytes;
    if (!differ_only_in_bytes(&earlier->what, &record->what) || earlier->when.begin.now != record->when.begin.now ||
        earlier->when.begin.known != record->when.begin.known || earlier->when.announced != record->when.announced)
      continue;
    if (memcmp(bytes, block, sizeof *block) == 0 ? ++repeats > is_put
                                                 : pattern_append(bytes, block->start, block->size))
      return;
  }
  clock_hold(record->when.begin.known);
  if (records->count < MAX_NOTED) records_push(records, record);
  else records_blur(records, record);
}

void records_clear(Records *records) {
  for (size_t i = 0; i < records->count; i++) clock_drop(records->items[i].when.begin.known);
  records->count = 0;
}

void records_free(Records *records) {
  records_clear(records);
  rs_private_free(records->items);
  *records = (Records){0};
}
