#include "mpi/collectives/memory.h"
#include "mpi/buffers/undefined.h"
#include "mpi/core/events.h"
#include <stdlib.h>

// Blocks whose bounds interleave, as in a transpose, are compared in pairs only up to this many at a time.
enum { MAX_INTERLEAVED = 16 };

struct UsedBuffer {
  Buffer buffer;
  Access access;
  uintptr_t origin;
  Range bounds;
};

typedef struct {
  DataLayout *data;
  const Side *side;
  Access access;
} Listing;

static bool add_span(const Buffer *buffer, void *context) {
  const Listing *listing = context;
  DataLayout *data = listing->data;
  data->spans[data->span_count++] = (UsedBuffer){*buffer, listing->access, listing->side->block.address};
  return true;
}

static void add_side(DataLayout *data, const Side *side, Access access) {
  side_each_span(side, add_span, &(Listing){data, side, access});
}

static size_t most_spans(const Side *side) { return side->blocks || side->peers ? (size_t)side->peer_count : 1; }

// Each byte comes once. A reduction in place may read more than it writes, and use all of that as room to work in.
static void list_spans(DataLayout *data) {
  data->spans = NEW(UsedBuffer, most_spans(&data->out) + most_spans(&data->in));
  if (data->reduces && data->out.in_place) {
    add_side(data, &data->out, ACCESS_WRITE);
    return;
  }
  if (!data->out.in_place) add_side(data, &data->out, ACCESS_READ);
  if (!data->in.in_place) add_side(data, &data->in, ACCESS_WRITE);
}

static bool check_pair(Call *call, const UsedBuffer *a, const UsedBuffer *b) {
  if (a->access != b->access)
    return a->access == ACCESS_READ ? buffers_check_disjoint(call, &a->buffer, &b->buffer)
                                    : buffers_check_disjoint(call, &b->buffer, &a->buffer);
  if (a->access == ACCESS_READ || !buffers_overlap(&a->buffer, &b->buffer)) return true;
  RAISE(call, BLOCKS_OVERLAP, .texts = {[1] = argument_names[a->buffer.name]},
        .numbers = {(int64_t)(b->bounds.start - b->origin)});
  return false;
}

static int by_start(const void *a, const void *b) {
  uintptr_t x = ((const UsedBuffer *)a)->bounds.start, y = ((const UsedBuffer *)b)->bounds.start;
  return (x > y) - (x < y);
}

static bool check_apart(Call *call, UsedBuffer *spans, size_t count) {
  if (count == 2 && spans[0].access != spans[1].access) return check_pair(call, &spans[0], &spans[1]);
  for (size_t i = 0; i < count; i++)
    spans[i].bounds = datatype_span(spans[i].buffer.type, spans[i].buffer.count, spans[i].buffer.address);
  qsort(spans, count, sizeof *spans, by_start);
  for (size_t i = 0; i < count; i++) {
    uintptr_t end = spans[i].bounds.start + spans[i].bounds.size;
    for (size_t j = i + 1; j < count && j <= i + MAX_INTERLEAVED && spans[j].bounds.start < end; j++)
      if (!check_pair(call, &spans[i], &spans[j])) return false;
  }
  return true;
}

// A displacement can carry a block clear of its variable, into another one that looks right.
static bool check_reach(Call *call, const Side *side, Access access) {
  const Buffer *whole = &side->block;
  if (!side->blocks || side->in_place || !whole->type || whole->type->scattered) return true;
  uintptr_t end = whole->address;
  for (const Buffer *block = side->blocks; block < side->blocks + side->peer_count; block++) {
    Range span = buffer_bytes(block) ? datatype_span(block->type, block->count, block->address) : (Range){0};
    if (span.start + span.size > end) end = span.start + span.size;
  }
  Range reach = {whole->address, end - whole->address};
  return !reach.size || on_array_used(call, whole->name, reach, access == ACCESS_WRITE);
}

bool data_layout_check_buffers(Call *call, DataLayout *data) {
  if (!data->spans) list_spans(data);
  for (const UsedBuffer *span = data->spans; span < data->spans + data->span_count; span++)
    if (!buffer_check_part(call, &span->buffer, span->origin, span->access)) return false;
  if (!check_reach(call, &data->out, ACCESS_READ) || !check_reach(call, &data->in, ACCESS_WRITE)) return false;
  if (!data->is_apart) data->is_apart = data->span_count < 2 || check_apart(call, data->spans, data->span_count);
  return data->is_apart;
}

void data_layout_take_buffers(Owned **list, Call *call, const DataLayout *data) {
  for (const UsedBuffer *span = data->spans; span < data->spans + data->span_count; span++)
    ownership_take(list, call, &span->buffer, span->access);
}

static bool mark_span(const Buffer *span, void *context) {
  (void)context;
  buffer_mark_defined(span);
  return true;
}

void data_layout_mark_received(const DataLayout *data) {
  if (!data->in.in_place) side_each_span(&data->in, mark_span, NULL);
}
