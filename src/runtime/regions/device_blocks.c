#include "runtime/regions/device_blocks.h"
#include "arch_layout.h"
#include "base/intervals.h"
#include "runtime/regions/shared.h"

enum { FREED_BLOCKS_KEPT = 1 << 16 };

typedef struct {
  Interval in_memory;
  Link in_freed;
  DeviceBlock block;
} Record;

bool rs_devices_are_used;
static Lock lock;
static Intervals records;
static List freed_records; // oldest first
static size_t freed_count;

void device_blocks_start(void) { lock_enrol(&lock, ORDER_WINDOWS - 1); }

static bool is_any(Interval *node, void *context) { return (void)node, (void)context, true; }
static Record *record_in(Range range) { return (Record *)intervals_find(&records, range, is_any, NULL); }

// Kernels write all such memory, so it is always defined. Only a runtime's own pages hold nothing else.
static void note_sharing(const DeviceBlock *block, bool shared) {
  Range range = block->range;
  uintptr_t first = round_down(range.start, PAGE_BYTES);
  if (block->kind == PLACE_MAPPED || range_holds(HEAP_SPACE, first)) shared_note_mapping(whole_pages_in(range), shared);
  else if (shared) shared_note_mapping((Range){first, round_up(range_end(range), PAGE_BYTES) - first}, true);
}

static void discard(Record *record) {
  if (record->block.kind == PLACE_DEVICE_FREED) {
    list_remove(&freed_records, &record->in_freed);
    freed_count--;
  } else {
    note_sharing(&record->block, false);
  }
  intervals_remove(&records, &record->in_memory);
  rs_private_free(record);
}

void device_block_add(DeviceBlock block) {
  Record *record = NEW(Record, 1);
  *record = (Record){.in_memory = {block.range.start, range_end(block.range)}, .block = block};
  lock_acquire(&lock);
  for (Record *old; (old = record_in(block.range));) discard(old);
  intervals_add(&records, &record->in_memory);
  note_sharing(&block, true);
  lock_release(&lock);
}

void device_block_free(uintptr_t address, StackId freed) {
  lock_acquire(&lock);
  Record *record = record_in((Range){address, 1});
  bool is_live = record && record->block.range.start == address && record->block.kind != PLACE_DEVICE_FREED;
  if (is_live && record->block.kind == PLACE_MAPPED) {
    discard(record);
  } else if (is_live) {
    note_sharing(&record->block, false);
    record->block.kind = PLACE_DEVICE_FREED;
    record->block.freed = freed;
    list_append(&freed_records, &record->in_freed);
    if (++freed_count > FREED_BLOCKS_KEPT) discard(RECORD_OF(freed_records.first, Record, in_freed));
  }
  lock_release(&lock);
}

void device_blocks_forget(void) {
  lock_acquire(&lock);
  while (intervals_exist(&records)) discard((Record *)intervals_lowest(&records));
  lock_release(&lock);
}

bool device_block_find(uintptr_t address, DeviceBlock *block) {
  if (!intervals_exist(&records)) return false;
  lock_acquire(&lock);
  const Record *record = record_in((Range){address, 1});
  if (record) *block = record->block;
  lock_release(&lock);
  return record;
}

bool device_block_at(uintptr_t address, DeviceBlock *block) {
  return device_block_find(address, block) && block->kind != PLACE_MAPPED &&
         (block->kind != PLACE_DEVICE_FREED || !page_is_readable(address));
}

void rs_locate_in_device_block(Finding *finding, const DeviceBlock *block, uintptr_t address) {
  finding->place = place_in_device_block(block, address);
  if (block->freed) rs_relate(finding, (Related){.label = LABEL_FREED, .stack = block->freed});
  if (block->allocated) rs_relate(finding, (Related){.label = LABEL_ALLOCATED, .stack = block->allocated});
}
