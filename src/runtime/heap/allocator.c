#include "runtime/heap/allocator.h"
#include "runtime/base/thread.h"
#include "runtime/heap/cache.h"
#include "runtime/heap/custom.h"
#include "runtime/heap/large.h"
#include "runtime/heap/misuse.h"
#include "runtime/heap/usage.h"
#include "runtime/heap/zeroing.h"
#include "runtime/languages/main_frame.h"
#include "runtime/languages/script_lines.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/race_map.h"
#include "runtime/shadow/states.h"

enum {
  // Red zones are wide until the small blocks take this much, and then about as narrow as glibc's own headers. Every
  // byte has a byte of shadow, so wide ones would more than double what millions of tiny blocks need.
  ROOMY_BYTES = 24 * MIB,
  MAX_RED_ZONE = 2 * KIB,
  ALWAYS_MOVED = 512,       // realloc of a smaller block always moves it, which shows stale pointers
  CROWDED_BYTES = 64 * MIB, // of small blocks: from here on, a freed one is forbidden only where touched
  SEARCHED_END = 32 * KIB,  // a block that realloc leaves in place is searched for marks only this far from its ends
  HUGE_BLOCK = 32 * MIB,
  MOVED_AT_ONCE = 8 * MIB,
};

HeapObservers heap_observers;
static bool checks_accesses, checks_library;
static uint8_t unwritten; // the shadow of a new block

void heap_start(void) {
  const Settings *settings = rs_settings();
  checks_accesses = settings->level == LEVEL_FULL;
  checks_library = settings->mpi_internals;
  unwritten = checks_accesses && settings->undefined_values ? SHADOW_FRESH : 0;
  spans_start();
  caches_start();
  large_start(checks_accesses);
  usage_start();
  custom_start();
  thread_on_ending(heap_thread_exit);
}

// ---- Finding blocks ----

static inline Block block_at(uintptr_t address) {
  return LIKELY(range_holds(spans.used, address)) ? small_block(address) : large_block(address);
}

Block block_in_slot(uintptr_t address) { return block_at(address); }

void blocks_visit_live(BlockVisitor *visit, void *argument) {
  spans_visit_live(visit, argument);
  large_visit_live(visit, argument);
}

Block block_after(uintptr_t address) {
  if (!range_holds(spans.used, address)) {
    Block block = large_block(address);
    return address < block.range.start ? block : (Block){0};
  }
  size_t offset = address % SPAN_BYTES;
  return small_block(offset < SPAN_LEAD ? address - offset + SPAN_LEAD : address + span_of(address)->slot_bytes);
}

// The red zone at the end of a slot is also the one before the next block. A live block is the likelier victim, and
// running off the end is commoner than off the start.
static Block nearest_block(uintptr_t address) {
  Block block = block_at(address);
  if (range_holds(block.range, address) || !range_holds(spans.used, address)) return block;
  const Span *span = span_of(address);
  size_t offset = address % SPAN_BYTES;
  Block next = block_after(address);
  for (size_t back = 1; !block.record && back <= 64 && offset >= SPAN_LEAD + back * span->slot_bytes; back++)
    block = small_block(address - back * span->slot_bytes);
  if (!next.record || !block.record) return block.record ? block : next;
  if (next.record->live != block.record->live) return next.record->live ? next : block;
  return (next.range.start - address) * 2 < address - range_end(block.range) ? next : block;
}

static inline Block any_block_near(uintptr_t address) {
  Block block = custom_block_near(address);
  return LIKELY(!block.record) ? nearest_block(address) : block;
}

bool heap_block_near(uintptr_t address, HeapBlock *found) {
  Block block = any_block_near(address);
  if (!block.record) return false;
  Record record = *block.record;
  *found = (HeapBlock){block.range,   record.allocated, record.freed, record.live && !record.freed,
                       record.family, record.owner};
  return true;
}

void rs_expect_overrun(uintptr_t address) {
  Block block = nearest_block(address);
  if (block.record && block.record->live) block.record->skips_canaries = true;
}

size_t heap_size_of(const void *memory) {
  Block block = block_at((uintptr_t)memory);
  return block.record && block.record->live && block.range.start == (uintptr_t)memory ? block.range.size : 0;
}

void heap_relabel(void *memory, Family family) {
  Block block = block_at((uintptr_t)memory);
  if (block.record && block.range.start == (uintptr_t)memory) block.record->family = family;
}

// ---- Allocating ----

static inline Owner owner_at(const Site *site, Family family) {
  static const uint8_t owners[] = {
      [MODULE_PROGRAM] = OWNER_PROGRAM,     [MODULE_LIBC] = OWNER_LIBC,   [MODULE_LOADER] = OWNER_LOADER,
      [MODULE_MPI_BINDING] = OWNER_LIBRARY, [MODULE_MPI] = OWNER_LIBRARY, [MODULE_RANKSAN] = OWNER_PROGRAM,
  };
  if (family == FAMILY_MPI) return OWNER_PROGRAM;
  if (library_is_running()) return OWNER_LIBRARY;
  const Module *module = module_at(site->pc);
  return module ? owners[module->role] : OWNER_PROGRAM;
}

__attribute__((noinline)) static bool is_mpi_code(uintptr_t pc) {
  const Module *module = module_at(pc);
  return module && module->role == MODULE_MPI;
}

static inline StackId stack_for(Owner owner, const Site *site) {
  return owner != OWNER_LIBRARY || checks_library ? rs_stack_at(site) : 0;
}

// Only translated code keeps the shadow up to date.
static inline uint8_t shadow_for(Owner owner) {
  return owner == OWNER_PROGRAM && this_thread.translated ? unwritten : 0;
}

// CLASS_COUNT if no span can hold the block.
static inline unsigned class_for(size_t size, size_t alignment) {
  if (UNLIKELY(size > MAX_SLOT - MAX_RED_ZONE || alignment > SPAN_LEAD)) return CLASS_COUNT;
  size_t red_zone =
      spans.carved_bytes < ROOMY_BYTES ? max_size(32, size / 8) : 8 + round_down(size / 32, MIN_ALIGNMENT);
  unsigned size_class = class_of_bytes(max_size(size + min_size(red_zone, MAX_RED_ZONE), 32));
  if (UNLIKELY(alignment > MIN_ALIGNMENT))
    while (bytes_of_class(size_class) & (alignment - 1)) size_class++;
  return size_class;
}

static uint8_t sparse_shadow(void) { return checks_accesses ? SHADOW_FRESH : 0; } // the shadow of a sparse span

// The ends are written although they may be right: a first access that only reads would map sixteen pages at once.
__attribute__((noinline)) static void set_shadow_sparsely(Range block, size_t slack, uint8_t shadow, bool was_used) {
  enum { ZONE_BEFORE = 256 };
  Range middle =
      shadow == sparse_shadow() ? whole_pages_in((Range){block.start + 1, block.size - 1}) : (Range){block.start, 0};
  if (was_used) shadow_drop(middle);
  memset(shadow_of(block.start), shadow, middle.start - block.start);
  memset(shadow_of(range_end(middle)), shadow, range_end(block) - range_end(middle));
  shadow_set_forbidden((Range){block.start - ZONE_BEFORE, ZONE_BEFORE});
  shadow_set_forbidden((Range){range_end(block), slack});
}

// Pages that the program has not touched stay so. A stray pointer may have written to them, though.
__attribute__((noinline)) static void clear_sparsely(Range block) {
  Range middle = whole_pages_in(block);
  memset((void *)block.start, 0, middle.start - block.start);
  space_discard(middle);
  memset((void *)range_end(middle), 0, range_end(block) - range_end(middle));
}

static inline void clear_small_block(Block block) {
  if (UNLIKELY(span_of(block.range.start)->sparse) && !block.record->used) clear_sparsely(block.range);
  else fill_words((uint8_t *)block.range.start, 0, block.range.size);
}

static inline Block new_small_block(unsigned pool, size_t size, uint8_t shadow, uint16_t *slack) {
  uintptr_t slot = cache_take(pool);
  if (UNLIKELY(!slot)) return (Block){0};
  const Span *span = span_of(slot);
  *slack = span->slot_bytes - size;
  Block block = {{slot, size}, &span->records[slot_index(span, slot)]};
  if (UNLIKELY(span->sparse) && (!block.record->used || block.record->partly_forbidden))
    set_shadow_sparsely(block.range, *slack, shadow, block.record->used);
  else set_block_shadow(block.range, shadow);
  return block;
}

// Whether a block, whose record is still that of its slot's last use, may hold what was there before.
static inline bool is_reused(Block block, bool small) {
  return small ? block.record->used || span_of(block.range.start)->recycled : large_is_reused(block);
}

typedef enum { FILL_NONE, FILL_ZERO, FILL_COPY } Filling;

__attribute__((always_inline)) static inline void *allocate(size_t size, size_t alignment, Family family,
                                                            Filling filling, const Site *site) {
  modules_notice(site->pc);
  Owner owner = owner_at(site, family);
  StackId stack = stack_for(owner, site);
  if (UNLIKELY(python_is_present) && owner == OWNER_PROGRAM) stack = python_extend_allocation(stack);
  uint8_t shadow = filling == FILL_ZERO ? 0 : shadow_for(owner);
  unsigned size_class = class_for(size, alignment);
  bool zeroed = filling == FILL_ZERO || (filling == FILL_COPY && size > HUGE_BLOCK);
  uint16_t slack = 0;
  Block block = LIKELY(size_class < CLASS_COUNT)
                    ? new_small_block(pool_for(size_class, owner), size, shadow, &slack)
                    : large_allocate(size, max_size(alignment, MIN_ALIGNMENT), shadow, zeroed);
  if (UNLIKELY(!block.record)) return NULL;
  if (zeroed && slack) clear_small_block(block);
  if (shadow && is_zeroing(stack) && is_reused(block, slack)) zero_reused(block.range, stack);
  bool watched = !checks_accesses && stack;
  if (watched) canaries_place(block.range, slack);
  *block.record = (Record){.allocated = stack,
                           .slack = slack,
                           .used = true,
                           .live = true,
                           .family = family,
                           .owner = owner,
                           .regrown = filling == FILL_COPY,
                           .skips_canaries = !watched};
  if (owner != OWNER_LIBRARY) usage_add(stack, (int64_t)size, 1);
  else block.record->by_mpi_code = is_mpi_code(site->pc);
  if (UNLIKELY(threads_overlap)) race_map_clear(block.range);
  if (UNLIKELY(main_frame_is_sought)) main_frame_seek(stack, site);
  return (void *)block.range.start;
}

void *heap_allocate(size_t size, size_t alignment, Family family, const Site *site) {
  return allocate(size, alignment, family, FILL_NONE, site);
}

void *heap_allocate_zeroed(size_t size, size_t alignment, Family family, const Site *site) {
  return allocate(size, alignment, family, FILL_ZERO, site);
}

// ---- Releasing ----

// By regions, so that the shadow of a huge block that no operation has used stays untouched.
__attribute__((noinline)) static bool search_for_marks(Range range) {
  for (uintptr_t at = range.start, end; at < range_end(range); at = end) {
    end = min_size(round_up(at + 1, 1UL << MARKED_REGION_BITS), range_end(range));
    if (shadow_may_be_marked((Range){at, 0}) && shadow_summary((Range){at, end - at}) & ALL_MARKS) return true;
  }
  return false;
}

static inline bool holds_marks(Range range) { return UNLIKELY(shadow_may_be_marked(range)) && search_for_marks(range); }

// Returns the block if it can be released.
__attribute__((always_inline)) static inline Block block_to_release(uintptr_t address, Routine routine, size_t size,
                                                                    const Site *site) {
  // The record, the shadow and the canary are often all out of the cache. This way they arrive together.
  __builtin_prefetch(shadow_of(address), 1);
  if (!checks_accesses) __builtin_prefetch((const char *)address - CANARY_BEFORE);
  modules_notice(site->pc);
  Block block = block_at(address);
  if (UNLIKELY(!block.record || !block.record->live || block.range.start != address)) {
    misuse_invalid_release(address, routine.name, site);
    return (Block){0};
  }
  if (UNLIKELY(block.record->family != routine.family || (size != HEAP_ANY_SIZE && size != block.range.size)))
    misuse_mismatch(block, routine, size, site);
  if (!block.record->skips_canaries && UNLIKELY(!canaries_intact(block.range, block.record->slack)))
    misuse_damage(block, site);
  if (block.range.size >= SMALLEST_PLAIN_RANGE) plain_ranges_forget(block.range);
  return block;
}

static inline bool may_forbid_partly(Range block) {
  return UNLIKELY(span_of(block.start)->sparse) && spans.carved_bytes > CROWDED_BYTES &&
         *shadow_of(range_end(block) - 1) == sparse_shadow();
}

// False if another thread is freeing the block too. A program with one thread is spared the atomic instruction.
static inline bool claim(Record *record, StackId freed) {
  if (program_has_threads) return __sync_bool_compare_and_swap(&record->freed, 0, freed);
  record->freed = freed;
  return true;
}

static inline void release(Block block, const char *routine, const Site *site) {
  Record *record = block.record;
  StackId stack = stack_for(record->owner, site);
  if (UNLIKELY(threads_overlap)) heap_observers.freed_among_threads(block.range, routine, site);
  if (UNLIKELY(!claim(record, stack))) {
    misuse_invalid_release(block.range.start, routine, site);
    return;
  }
  record->live = false;
  if (record->owner != OWNER_LIBRARY) usage_add(record->allocated, -(int64_t)block.range.size, -1);
  if (LIKELY(record->slack)) {
    if (may_forbid_partly(block.range) && shadow_forbid_touched(block.range)) record->partly_forbidden = true;
    else fill_words(shadow_of(block.range.start), BYTE_FORBIDDEN, block.range.size);
    cache_give(block.range.start, stack);
  } else {
    large_release(block);
  }
}

void heap_release(void *memory, Routine routine, size_t size, const Site *site) {
  Block block = block_to_release((uintptr_t)memory, routine, size, site);
  if (UNLIKELY(!block.record)) return;
  if (holds_marks(block.range)) heap_observers.releasing(block.range, site);
  release(block, routine.name, site);
}

// ---- Resizing ----

static bool resize_in_slot(Block block, size_t size, uint8_t shadow) {
  const Span *span = span_of(block.range.start);
  bool grows = size >= block.range.size;
  if (grows ? class_for(size, 0) > class_of_pool(span->pool) : size < span->slot_bytes / 4 * 3) return false;
  block.record->slack = span->slot_bytes - size;
  if (grows) memset(shadow_of(range_end(block.range)), shadow, size - block.range.size);
  else memset(shadow_of(block.range.start + size), BYTE_FORBIDDEN, block.range.size - size);
  return true;
}

// A block that keeps changing by small steps moves only when its slot no longer suits it, or that would take quadratic
// time.
static bool resize_in_place(Block block, size_t size, const Site *site) {
  Record *record = block.record;
  uint8_t shadow = shadow_for(owner_at(site, FAMILY_MALLOC));
  if (!record->regrown || size < ALWAYS_MOVED || size < block.range.size - block.range.size / 16) return false;
  size_t end = min_size(block.range.size, SEARCHED_END);
  if (holds_marks((Range){block.range.start, end}) || holds_marks((Range){range_end(block.range) - end, end}) ||
      !(record->slack ? resize_in_slot : large_resize)(block, size, shadow))
    return false;
  if (shadow) zero_resized(block, size);
  if (threads_overlap && size > block.range.size)
    race_map_clear((Range){range_end(block.range), size - block.range.size});
  if (!record->skips_canaries) canaries_place((Range){block.range.start, size}, record->slack);
  if (record->owner != OWNER_LIBRARY) usage_add(record->allocated, (int64_t)(size - block.range.size), 0);
  return true;
}

// Pages of zeroes, which are mostly untouched ones, stay untouched in the copy. It must be zero already.
static void copy_sparsely(uint8_t *to, const uint8_t *from, size_t size) {
  for (size_t at = 0; at < size; at += SMALLEST_PAGE) {
    size_t piece = min_size(size - at, SMALLEST_PAGE);
    if (!is_all_zero(from + at, piece)) memcpy(to + at, from + at, piece);
  }
}

// glibc remaps a huge block, so the old and the new one must never both be in memory.
static void move_huge(uintptr_t to, Range from, const Site *site) {
  for (size_t at = 0, size; at < from.size; at += size) {
    uintptr_t start = from.start + at;
    size = min_size(from.size - at, round_down(start + MOVED_AT_ONCE, PAGE_BYTES) - start);
    if (shadow_plain_prefix((Range){start, size}) == size) shadow_set_defined((Range){to + at, size});
    else heap_observers.moved(to + at, start, size, site);
    copy_sparsely((uint8_t *)(to + at), (const uint8_t *)start, size);
    Range pages = {round_down(start, PAGE_BYTES), round_down(size, PAGE_BYTES)};
    space_give_back(pages);
    shadow_set_forbidden(pages);
  }
}

void *heap_resize(void *memory, size_t size, size_t alignment, Routine routine, const Site *site) {
  Block old = block_to_release((uintptr_t)memory, routine, HEAP_ANY_SIZE, site);
  if (!old.record) return NULL;
  if (!(old.range.start & (max_size(alignment, 1) - 1)) && resize_in_place(old, size, site)) return memory;
  if (holds_marks(old.range)) heap_observers.releasing(old.range, site);
  void *moved = allocate(size, alignment, routine.family, FILL_COPY, site);
  if (!moved) return NULL;
  Range kept = {old.range.start, min_size(size, old.range.size)};
  if (kept.size > HUGE_BLOCK) {
    move_huge((uintptr_t)moved, kept, site);
  } else {
    memcpy(moved, memory, kept.size);
    heap_observers.moved((uintptr_t)moved, kept.start, kept.size, site);
  }
  release(old, routine.name, site);
  return moved;
}
