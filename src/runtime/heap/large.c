// A freed block normally gives its pages back, and its addresses stay forbidden for long. One that a loop keeps
// freeing stays warm instead: it keeps its pages and its shadow, so that using it again takes no page faults.
#include "runtime/heap/large.h"
#include "runtime/heap/limits.h"
#include "runtime/heap/spans.h"
#include <sys/mman.h>

#define CHUNK_BITS (__builtin_ctzl(HEAP_SPACE.size) - 12U) // all slots in a chunk have one size
enum {
  MIN_SLOT_BITS = 17,
  COLD_WAIT = 16,            // a slot is not used again until this many later ones of its size are free
  HOT_FREES = 3,             // a stack that has freed more blocks than this is taken for a loop
  MAX_WARM_BLOCK = 32 * MIB, // glibc too maps anything larger afresh each time
  WARM_ALLOWANCE = 16 * MIB, // what warm blocks may add to the peak
  MAX_WARM_BYTES = 256 * MIB,
  WARM_SLOTS = 64,
  MERGED_ROOM = 4 * MIB,
  MAPPED_ZONE = 16 * KIB, // a red zone of this size is mapped, not written
  FEW_BLOCKS = 2048,      // further live ones get red zones of a page, since the kernel allows only so many mappings
  WARM_HEAD = 16 * KIB,   // what is forbidden of a warm block when accesses are not checked
};

typedef struct Slot {
  Record record;
  Range room, block;
  size_t extent; // how much of the room may have pages or shadow
  bool crowded;  // its block came after FEW_BLOCKS
  bool dense;    // most of its pages have been touched
  struct Slot *next;
} Slot;

typedef struct {
  Slot *slots;
  uintptr_t start;
  uint32_t slot_bits, carved;
} Chunk;

typedef struct {
  Chunk *chunk; // where new slots are cut
  Slot *first_cold, *last_cold;
  size_t cold;
} Size;

static Lock lock;
static Chunk **chunks; // by address
static size_t chunk_count;
static Size sizes[64];
static Slot *warm[WARM_SLOTS]; // oldest first
static size_t warm_count, warm_bytes, live_blocks, live_bytes, peak_bytes;
static uint8_t heat[4093]; // how many blocks each stack has freed, by hash
static bool forbids_whole_blocks;

void large_start(bool checks_accesses) {
  forbids_whole_blocks = checks_accesses;
  chunks = pages_map((large_space().size >> CHUNK_BITS) * sizeof(Chunk *));
  chunk_count = space_left_out() >> CHUNK_BITS;
  lock_enrol(&lock, HEAP_LOCK_ORDER);
}

static Slot *slot_at(uintptr_t address) {
  size_t number = (address - large_space().start) >> CHUNK_BITS;
  if (number >= chunk_count || !chunks[number]) return NULL;
  const Chunk *chunk = chunks[number];
  size_t index = (address - chunk->start) >> chunk->slot_bits;
  return index < chunk->carved ? &chunk->slots[index] : NULL;
}

Block large_block(uintptr_t address) {
  Slot *slot = slot_at(address);
  return slot && slot->record.used ? (Block){slot->block, &slot->record} : (Block){0};
}

void large_visit_live(BlockVisitor *visit, void *argument) {
  for (size_t number = 0; number < chunk_count; number++) {
    const Chunk *chunk = chunks[number];
    if (!chunk || (number && chunk == chunks[number - 1])) continue;
    for (Slot *slot = chunk->slots; slot < chunk->slots + chunk->carved; slot++)
      if (slot->record.live) visit((Block){slot->block, &slot->record}, argument);
  }
}

// ---- Finding a slot; the lock is held ----

static size_t slots_per_chunk(unsigned bits) { return bits < CHUNK_BITS ? 1UL << (CHUNK_BITS - bits) : 1; }

static Chunk *new_chunk(unsigned bits) {
  size_t count = bits > CHUNK_BITS ? 1UL << (bits - CHUNK_BITS) : 1;
  if (chunk_count + count > large_space().size >> CHUNK_BITS) return NULL;
  Chunk *chunk = pages_map(sizeof *chunk + slots_per_chunk(bits) * sizeof(Slot));
  *chunk = (Chunk){(Slot *)(chunk + 1), large_space().start + (chunk_count << CHUNK_BITS), bits, 0};
  while (count--) chunks[chunk_count++] = chunk;
  return chunk;
}

static Slot *new_slot(unsigned bits) {
  Chunk **current = &sizes[bits].chunk;
  if (!*current || (*current)->carved == slots_per_chunk(bits)) *current = new_chunk(bits);
  Chunk *chunk = *current;
  if (!chunk) return NULL;
  Slot *slot = &chunk->slots[chunk->carved];
  slot->room = (Range){chunk->start + ((size_t)chunk->carved << bits), 1UL << bits};
  if (!space_open(slot->room)) return NULL;
  chunk->carved++;
  return slot;
}

static Slot *cold_slot(unsigned bits) {
  Size *size = &sizes[bits];
  bool short_of_addresses = chunk_count << CHUNK_BITS > large_space().size / 4;
  size_t waiting = heap_keeps_pages ? min_size(COLD_WAIT, (size_t)WARM_ALLOWANCE >> bits) : COLD_WAIT;
  Slot *slot = size->cold > (short_of_addresses ? 0 : waiting) ? NULL : new_slot(bits);
  if (slot || !size->cold) return slot;
  slot = size->first_cold;
  size->first_cold = slot->next;
  size->cold--;
  return slot;
}

static Slot *take_warm(size_t index) {
  Slot *slot = warm[index];
  memmove(&warm[index], &warm[index + 1], (--warm_count - index) * sizeof(Slot *));
  warm_bytes -= slot->extent;
  return slot;
}

// The block freed last stays in quarantine, unless a second of its size would exceed the allowance.
static Slot *warm_slot(unsigned bits, size_t extent) {
  size_t waiting = extent < WARM_ALLOWANCE / 2;
  for (size_t i = 0; i + waiting < warm_count; i++)
    if (warm[i]->room.size == 1UL << bits && warm[i]->extent <= extent + extent / 4) return take_warm(i);
  return NULL;
}

// ---- Cooling; no lock is held ----

// The shadow of whole neighbouring slots merges into one mapping, and the kernel allows only so many.
static Range paintable(const Slot *slot, Range wanted) { return slot->room.size <= MERGED_ROOM ? slot->room : wanted; }

static void cool(Slot *slot) {
  Range pages = {slot->room.start, slot->extent};
  space_open(pages); // the program may have protected some, and left it to glibc to unmap them
  if (!shadow_forbid_by_mapping(paintable(slot, pages))) {
    shadow_drop(pages);
    if (!shadow_forbid_touched(pages)) shadow_set_forbidden(pages);
  }
  if (forbids_whole_blocks) origins_drop(pages);
  space_give_back(pages);
  slot->dense = false;
  slot->extent = 0;
  lock_acquire(&lock);
  Size *size = &sizes[__builtin_ctzl(slot->room.size)];
  *(size->cold++ ? &size->last_cold->next : &size->first_cold) = slot;
  size->last_cold = slot;
  lock_release(&lock);
}

static void cool_surplus(void) {
  for (;;) {
    lock_acquire(&lock);
    size_t allowed = min_size(peak_bytes - live_bytes + WARM_ALLOWANCE, MAX_WARM_BYTES);
    Slot *slot = warm_bytes > allowed ? take_warm(0) : NULL;
    lock_release(&lock);
    if (!slot) return;
    cool(slot);
  }
}

// ---- Blocks ----

static size_t red_zone(size_t size, bool crowded) {
  return crowded && size <= MAX_WARM_BLOCK ? PAGE_BYTES
                                           : min_size(max_size(round_up(size / 64, PAGE_BYTES), PAGE_BYTES), MIB);
}
static Range zone_before(const Slot *slot) { return (Range){slot->room.start, slot->block.start - slot->room.start}; }
static Range zone_after(const Slot *slot) {
  uintptr_t end = range_end(slot->block);
  return (Range){end, round_up(end + red_zone(slot->block.size, slot->crowded), PAGE_BYTES) - end};
}
static Range warm_part(const Slot *slot) {
  return (Range){slot->block.start, forbids_whole_blocks ? slot->block.size : min_size(slot->block.size, WARM_HEAD)};
}
static void paint(Range range, uint8_t shadow) { memset(shadow_of(range.start), shadow, range.size); }

static void paint_lazily(Range range, uint8_t shadow) {
  if (shadow) shadow_set_fresh(range);
  else shadow_set_defined(range);
}

static void forbid_zone(Range zone, bool by_mapping) {
  Range pages = whole_pages_in(zone);
  if (by_mapping && pages.size >= MAPPED_ZONE && shadow_forbid_by_mapping(pages)) {
    paint((Range){zone.start, pages.start - zone.start}, BYTE_FORBIDDEN);
    paint((Range){range_end(pages), range_end(zone) - range_end(pages)}, BYTE_FORBIDDEN);
  } else {
    shadow_set_forbidden(zone);
  }
}

static void fence(Slot *slot, bool by_mapping) {
  forbid_zone(zone_after(slot), by_mapping);
  slot->extent = max_size(slot->extent, range_end(zone_after(slot)) - slot->room.start);
}

static void count_live(size_t bytes) {
  live_bytes += bytes;
  peak_bytes = max_size(peak_bytes, live_bytes);
}

// Within the program's own limits the kernel decides, as it would for glibc's own mapping.
static bool system_would_grant(size_t size) {
  if (!limits_allow_heap(size)) return false;
  if (size <= MAX_WARM_BLOCK) return true;
  long probe = RAW_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return !syscall_failed(probe) && RAW_SYSCALL(SYS_munmap, probe, size) == 0;
}

Block large_allocate(size_t size, size_t alignment, uint8_t shadow, bool zeroed) {
  if (size > large_space().size || alignment > large_space().size || !system_would_grant(size)) return (Block){0};
  bool crowded = live_blocks >= FEW_BLOCKS;
  size_t zone = red_zone(size, crowded),
         extent = round_up(size + 2 * zone + max_size(alignment, PAGE_BYTES), PAGE_BYTES);
  unsigned bits = max_size(64 - __builtin_clzl(extent - 1), MIN_SLOT_BITS);
  lock_acquire(&lock);
  Slot *slot = warm_slot(bits, extent);
  if (!slot) slot = cold_slot(bits);
  if (slot) count_live(size), live_blocks++;
  lock_release(&lock);
  if (!slot) return (Block){0};

  if (slot->dense && !forbids_whole_blocks) {
    uintptr_t old_end = range_end(slot->block), new_end = slot->room.start + extent;
    paint((Range){slot->room.start, range_end(warm_part(slot)) - slot->room.start}, 0);
    if (new_end > old_end) shadow_set_defined((Range){old_end, new_end - old_end});
  }
  // Arrays that all began at the same offset in a page would compete for the same cache sets.
  size_t colour = (slot->room.start >> bits) * 7 * 64 % SMALLEST_PAGE;
  uintptr_t start = slot->room.start + zone + round_down(colour, alignment);
  slot->block = (Range){round_up(start, alignment), size};
  slot->crowded = crowded;
  if (slot->dense) {
    if (forbids_whole_blocks) paint(slot->block, shadow);
    if (zeroed) memset((void *)slot->block.start, 0, size);
  } else {
    // A dangling pointer may have written here, and so may the slot's last owner if its pages were kept.
    if (zeroed && slot->record.used) space_discard((Range){slot->room.start, extent});
    paint_lazily(paintable(slot, slot->block), shadow);
    cool_surplus();
    spans_trim(size);
  }
  forbid_zone(zone_before(slot), !slot->dense);
  fence(slot, !slot->dense);
  return (Block){slot->block, &slot->record};
}

bool large_is_reused(Block block) {
  return slot_at(block.range.start)->dense || (heap_keeps_pages && block.record->used);
}

// Takes time in proportion to the change, so only the new part of the red zone is forbidden.
bool large_resize(Block block, size_t size, uint8_t shadow) {
  Slot *slot = slot_at(block.range.start);
  size_t room = range_end(slot->room) - block.range.start, added = size - block.range.size;
  uintptr_t old_end = range_end(block.range), forbidden_end = range_end(zone_after(slot));
  if (size < block.range.size) {
    if (size < slot->extent / 4 * 3) return false;
    shadow_set_forbidden((Range){block.range.start + size, -added});
    slot->block.size = size;
  } else {
    if (size > room || size + red_zone(size, slot->crowded) > room || !system_would_grant(added)) return false;
    slot->block.size = size;
    paint_lazily((Range){old_end, added}, shadow);
    uintptr_t start = max_size(forbidden_end, old_end + added), end = range_end(zone_after(slot));
    shadow_set_forbidden((Range){start, end - start});
    slot->extent = max_size(slot->extent, end - slot->room.start);
  }
  lock_acquire(&lock);
  count_live(added);
  lock_release(&lock);
  return true;
}

// Painting all the shadow of a block that is hardly touched would cost more than its few page faults.
static bool is_dense(const Slot *slot) {
  enum { SAMPLES = 8 };
  if (slot->dense || slot->block.size <= MIB / 2) return true;
  unsigned touched = 0;
  for (size_t i = 0; i < SAMPLES; i++) {
    uintptr_t address = slot->block.start + slot->block.size / SAMPLES * i + slot->block.size / SAMPLES / 2;
    uint8_t resident = 0;
    RAW_SYSCALL(SYS_mincore, round_down(address, PAGE_BYTES), 1, &resident);
    touched += resident & 1;
  }
  return touched > 0;
}

static bool freed_by_loop(StackId stack) {
  uint8_t *frees = &heat[stack % COUNT_OF(heat)];
  if (*frees >= HOT_FREES) return true;
  ++*frees;
  return false;
}

void large_release(Block block) {
  Slot *slot = slot_at(block.range.start);
  bool stays_warm = freed_by_loop(block.record->freed) && block.range.size <= MAX_WARM_BLOCK && is_dense(slot);
  if (stays_warm) paint(warm_part(slot), BYTE_FORBIDDEN);
  slot->dense = stays_warm;

  lock_acquire(&lock);
  live_bytes -= block.range.size;
  live_blocks--;
  Slot *leaving = !stays_warm ? slot : warm_count == WARM_SLOTS ? take_warm(0) : NULL;
  if (stays_warm) {
    warm[warm_count++] = slot;
    warm_bytes += slot->extent;
  }
  lock_release(&lock);
  if (leaving) cool(leaving);
  cool_surplus();
}
