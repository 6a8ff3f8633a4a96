// cache.h: a thread's stock of free slots, and its quarantine. Only the thread that holds a cache may use it.
//
// A long quarantine finds late uses of freed blocks, but makes every allocation miss the processor's caches. So there
// are two: the first blocks that a call stack frees wait long, and the rest, freed by a hot loop, wait briefly.
#pragma once
#include "runtime/heap/spans.h"

enum { BIN_SLOTS = 63, HEAT_CELLS = 2048, BRIEF_SLOTS = 2048, LONG_SLOTS = 65536 };

typedef struct {
  uint32_t count, limit;
  uintptr_t slots[BIN_SLOTS];
} Bin;

typedef struct {
  size_t in, out, bytes;
} Queue;

typedef struct Cache {
  Queue brief, lasting;
  struct Cache *next_spare;
  uint16_t heat[HEAT_CELLS]; // how much each stack has freed lately, by hash
  Bin bins[POOL_COUNT];
  uintptr_t brief_slots[BRIEF_SLOTS], lasting_slots[LONG_SLOTS];
} Cache;

extern THREAD_LOCAL Cache *own_cache;

void caches_start(void);
uintptr_t cache_take_slowly(unsigned pool);

// Returns 0 when memory has run out.
static inline uintptr_t cache_take(unsigned pool) {
  Cache *cache = own_cache;
  if (UNLIKELY(!cache || !cache->bins[pool].count)) return cache_take_slowly(pool);
  Bin *bin = &cache->bins[pool];
  return bin->slots[--bin->count];
}

// The slot goes into quarantine, unless `freed` is the empty stack.
void cache_give(uintptr_t slot, StackId freed);
