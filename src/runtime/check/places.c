#include "runtime/check/places.h"
#include "runtime/base/thread.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"
#include "runtime/regions/device_blocks.h"
#include "runtime/shadow/states.h"
#include <sys/mman.h>

enum { FRAMES_SEARCHED = 4096, PAGES_PROBED = 16, KNOWN_RANGES = 4 };

// ---- Stacks ----

// A function keeps data in the red zone only while it calls nothing.
static uintptr_t lowest_live(const Site *site) {
  if (!ABI_RED_ZONE || site->red_zone_is_dead) return site->sp;
  uintptr_t slot = return_address_slot(site->sp);
  bool calling = range_holds(this_thread.stack, slot) && load_word((const void *)slot) == site->pc + 1;
  return calling ? slot : site->sp - ABI_RED_ZONE;
}

bool frame_holding(uintptr_t address, const Site *site, Frame *frame, WalkInputs *inputs) {
  if (address < site->sp - ABI_RED_ZONE) return false;
  Walk walk = walk_from(site, inputs);
  for (int depth = 0; depth < FRAMES_SEARCHED && walk_next(&walk, frame); depth++) {
    if (!depth) frame->sp -= ABI_RED_ZONE;
    if (address >= frame->sp && address < frame->cfa) return true;
  }
  return false;
}

bool rs_frame_holding(uintptr_t address, const Site *site, Frame *frame) {
  return range_holds(this_thread.stack, address) && !is_dead_stack(address, site) &&
         frame_holding(address, site, frame, NULL);
}

// A coroutine or a signal handler may run on an array in a live frame, and then live frames lie below it.
static bool runs_on_the_stack_itself(const Site *site) {
  Walk walk = walk_from(site, NULL);
  Frame frame;
  for (int depth = 0; depth < FRAMES_SEARCHED && walk_next(&walk, &frame); depth++)
    if (frame.cfa < frame.sp) return false;
  return !walk.ended || walk.at_bottom;
}

bool is_dead_stack(uintptr_t address, const Site *site) {
  Range stack = this_thread.stack;
  return range_holds(stack, address) && address < site->sp && range_holds(stack, site->sp) &&
         address < lowest_live(site) && runs_on_the_stack_itself(site);
}

// ---- Mapped memory ----

static bool page_allows(uintptr_t address, bool for_writing) {
  return for_writing ? page_is_writable(address) : page_is_readable(address);
}

static bool pages_allow(uintptr_t first, size_t pages, bool for_writing) {
  return !RAW_SYSCALL(SYS_msync, first, pages * PAGE_BYTES, MS_ASYNC) &&
         page_allows(first + (pages - 1) * PAGE_BYTES, for_writing);
}

// Probing a page brings it in, so of a long range only the first few are probed, and the last.
static size_t ask_kernel(Range range, bool for_writing) {
  uintptr_t first = round_down(range.start, PAGE_BYTES);
  size_t good = 0, pages = (round_up(range_end(range), PAGE_BYTES) - first) / PAGE_BYTES;
  while (good < min_size(pages, PAGES_PROBED) && page_allows(first + good * PAGE_BYTES, for_writing)) good++;
  if (good == pages || (good == PAGES_PROBED && pages_allow(first, pages, for_writing))) return range.size;
  for (size_t bad = good == PAGES_PROBED ? pages : 0; good + 1 < bad;) {
    size_t middle = (good + bad) / 2;
    if (pages_allow(first, middle, for_writing)) good = middle;
    else bad = middle;
  }
  return good ? first + good * PAGE_BYTES - range.start : 0;
}

// A stale entry can only hide a fault until the access itself raises a signal.
static size_t ask_kernel_once(Range range, bool for_writing) {
  static THREAD_LOCAL struct {
    Range ranges[2][KNOWN_RANGES];
    unsigned next;
    uint64_t generation;
  } known;
  if (known.generation != mappings_generation) memset(&known, 0, sizeof known);
  known.generation = mappings_generation;
  Range *ranges = known.ranges[for_writing];
  for (size_t i = 0; i < KNOWN_RANGES; i++)
    if (range_contains(ranges[i], range)) return range.size;
  size_t prefix = ask_kernel(range, for_writing);
  uintptr_t first = round_down(range.start, PAGE_BYTES);
  if (prefix) ranges[known.next++ % KNOWN_RANGES] = (Range){first, round_up(range.start + prefix, PAGE_BYTES) - first};
  return prefix;
}

size_t mapped_prefix(Range range, bool for_writing) {
  if (!range.size) return 0;
  if (range_holds(HEAP_SPACE, range.start)) {
    HeapBlock block;
    if (heap_block_near(range.start, &block) && block.live && range_contains(block.range, range)) return range.size;
  } else if (range_contains(this_thread.stack, range) && range.start > (uintptr_t)__builtin_frame_address(0)) {
    return range.size;
  }
  return ask_kernel_once(range, for_writing);
}

size_t rs_addressable_prefix(Range range, bool for_writing, const Site *site) {
  enum { SCANNED_FIRST = 1 << 20 }; // a red zone ends a wild size sooner than the kernel would
  range = covered_part(range);
  if (!range.size || is_dead_stack(range.start, site)) return 0;
  Range head = {range.start, min_size(range.size, SCANNED_FIRST)};
  size_t allowed = shadow_prefix_without(head, BYTE_FORBIDDEN);
  size_t mapped = mapped_prefix((Range){range.start, allowed < head.size ? allowed : range.size}, for_writing);
  if (mapped <= head.size) return mapped;
  return head.size + shadow_prefix_without((Range){range_end(head), mapped - head.size}, BYTE_FORBIDDEN);
}

// ---- Describing an address ----

static Place place_outside_heap(uintptr_t address, const Site *site) {
  Place place = {.kind = PLACE_MAPPED, .address = address};
  Frame frame;
  Window window;
  const Module *module;
  if (site && is_dead_stack(address, site)) {
    place = (Place){PLACE_DEAD_STACK, address, site->sp, 0, 0};
  } else if (site && rs_frame_holding(address, site, &frame)) {
    place = (Place){PLACE_STACK, address, frame.cfa, 0, frame.code};
  } else if ((module = module_at(address))) {
    place = (Place){PLACE_STATIC, address, module->span.start, module->span.size, code_ref_of(address)};
  } else if (window_at(address, &window)) {
    place = (Place){PLACE_WINDOW, address, window.range.start, window.range.size, 0};
  } else if (!shadow_covers((Range){address, 1}) || range_holds(HEAP_SPACE, address) ||
             RAW_SYSCALL(SYS_msync, round_down(address, PAGE_BYTES), 1, MS_ASYNC)) {
    place.kind = PLACE_UNMAPPED;
    place.size = range_holds(HEAP_SPACE, address);
  }
  return place;
}

// The memory of a window that MPI allocated may be a block of the library's, which means nothing to the user.
static bool block_at(uintptr_t address, HeapBlock *block) {
  Window window;
  return heap_block_near(address, block) && !(block->owner == OWNER_LIBRARY && window_at(address, &window));
}

static Place place_in(const HeapBlock *block, uintptr_t address) {
  return (Place){block->live ? PLACE_HEAP : PLACE_FREED, address, block->range.start, block->range.size, 0};
}

Place rs_place_of(uintptr_t address, const Site *site) {
  HeapBlock block;
  DeviceBlock device;
  if (UNLIKELY(rs_devices_are_used) && device_block_at(address, &device))
    return place_in_device_block(&device, address);
  return block_at(address, &block) ? place_in(&block, address) : place_outside_heap(address, site);
}

void rs_locate(Finding *finding, uintptr_t address, const Site *site) {
  HeapBlock block;
  Window window;
  DeviceBlock device;
  if (site) finding->site = *site;
  if (device_block_at(address, &device)) {
    rs_locate_in_device_block(finding, &device, address);
  } else if (block_at(address, &block)) {
    finding->place = place_in(&block, address);
    if (!block.live && block.freed) rs_relate(finding, (Related){.label = LABEL_FREED, .stack = block.freed});
    if (block.allocated) rs_relate(finding, (Related){.label = LABEL_ALLOCATED, .stack = block.allocated});
  } else {
    finding->place = place_outside_heap(address, site);
  }
  if (window_at(address, &window))
    rs_relate(finding, (Related){.label = LABEL_WINDOW_MADE_BY, .stack = window.made, .text = window.call});
}
