#include "runtime/heap/cache.h"
#include "runtime/heap/limits.h"

enum {
  BIN_BYTES = 64 * KIB,
  BRIEF_BYTES = 256 * KIB,
  LONG_BYTES = 8 * MIB,     // shared out among the threads
  HOT = 1024,               // a stack is hot once it has freed this many blocks, or kilobytes
  COOLING_PERIOD = 1 << 22, // after this many hot frees, all stacks are cold again
};

THREAD_LOCAL Cache *own_cache;
static THREAD_LOCAL bool thread_has_ended;
static Lock lock;
static Cache *spare; // of threads that have ended, with all that they held
static size_t long_bytes_each = LONG_BYTES, cache_count;

void caches_start(void) { lock_enrol(&lock, HEAP_LOCK_ORDER); }

static Cache *adopt_cache(void) {
  lock_acquire(&lock);
  Cache *cache = spare;
  if (cache) spare = cache->next_spare;
  else long_bytes_each = LONG_BYTES / ++cache_count;
  lock_release(&lock);
  own_cache = cache ? cache : pages_map(sizeof *cache);
  return own_cache;
}

void heap_thread_exit(void) {
  thread_has_ended = true;
  Cache *cache = own_cache;
  if (!cache) return;
  own_cache = NULL;
  lock_acquire(&lock);
  cache->next_spare = spare;
  spare = cache;
  lock_release(&lock);
}

static uint32_t bin_limit(unsigned pool) {
  return min_size(BIN_SLOTS, max_size(2, BIN_BYTES / bytes_of_class(class_of_pool(pool))));
}

uintptr_t cache_take_slowly(unsigned pool) {
  Bin *bin = &(own_cache ? own_cache : adopt_cache())->bins[pool];
  if (!bin->count && (pool >= CLASS_COUNT || limits_allow_heap(BIN_BYTES)))
    bin->count = spans_take(pool, bin->slots, bin_limit(pool) / 2);
  uintptr_t slot = bin->count ? bin->slots[--bin->count] : 0;
  if (thread_has_ended) heap_thread_exit();
  return slot;
}

__attribute__((noinline)) static void make_room(Bin *bin, unsigned pool) {
  bin->limit = bin_limit(pool);
  if (bin->count < bin->limit) return;
  uint32_t kept = bin->count / 2;
  spans_give(bin->slots + kept, bin->count - kept);
  bin->count = kept;
}

// Returns the slot's size.
static inline size_t restock(Cache *cache, uintptr_t slot) {
  const Span *span = span_of(slot);
  size_t bytes = span->slot_bytes;
  Bin *bin = &cache->bins[span->pool];
  if (UNLIKELY(bin->count >= bin->limit)) make_room(bin, span->pool);
  bin->slots[bin->count++] = slot;
  return bytes;
}

static inline void enqueue(Cache *cache, Queue *queue, uintptr_t *ring, size_t length, size_t limit, uintptr_t slot) {
  ring[queue->in++ % length] = slot;
  queue->bytes += span_of(slot)->slot_bytes;
  while (queue->bytes > limit || queue->in - queue->out == length)
    queue->bytes -= restock(cache, ring[queue->out++ % length]);
}

static inline void give(Cache *cache, uintptr_t slot, StackId freed) {
  uint16_t *heat = &cache->heat[freed * 2654435761U / (0x100000000 / HEAT_CELLS)];
  if (!freed) {
    restock(cache, slot);
  } else if (*heat < HOT) {
    *heat += 1 + span_of(slot)->slot_bytes / KIB;
    enqueue(cache, &cache->lasting, cache->lasting_slots, LONG_SLOTS, max_size(long_bytes_each, BRIEF_BYTES), slot);
  } else {
    enqueue(cache, &cache->brief, cache->brief_slots, BRIEF_SLOTS, BRIEF_BYTES, slot);
    if (UNLIKELY(cache->brief.in % COOLING_PERIOD == 0)) memset(cache->heat, 0, sizeof cache->heat);
  }
}

void cache_give(uintptr_t slot, StackId freed) {
  give(LIKELY(own_cache) ? own_cache : adopt_cache(), slot, freed);
  if (UNLIKELY(thread_has_ended)) heap_thread_exit();
}
