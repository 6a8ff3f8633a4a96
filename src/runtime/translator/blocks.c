#include "runtime/translator/blocks.h"
#include "runtime/translator/backend.h"
#include "runtime/translator/flush.h"

enum { NEIGHBOURHOOD = 64, FIRST_CAPACITY = 1 << 14, REGION_BYTES = 1 << 18, MAX_REGIONS = 1 << 16 };
enum { BLOCKS_AT_ONCE = 4096, MAX_VERSIONS = 16 };

// Open addressing. A thread without the lock may still be reading a table that has grown, and then finds it empty.
typedef struct {
  uintptr_t pc; // beside the pointer, so that a probe touches no block
  Block *block;
} Bucket;
typedef struct {
  size_t mask;
  Bucket buckets[];
} BlockTable;
static BlockTable *table;
static size_t block_count;

// The blocks again, by neighbourhood, so that a change of mappings need not look at all of them.
typedef struct {
  uintptr_t start;
  Block *blocks;
} CodeRegion;
static CodeRegion *regions;
static size_t region_count;

// Neighbours in the code get neighbouring buckets, since they are looked up together.
static Bucket *bucket_for(BlockTable *in, uintptr_t pc) {
  for (size_t i = (hash_step(0, pc / NEIGHBOURHOOD) >> 32) + pc % NEIGHBOURHOOD / 8;; i++) {
    Bucket *bucket = &in->buckets[i & in->mask];
    if (!__atomic_load_n(&bucket->block, __ATOMIC_ACQUIRE) || bucket->pc == pc) return bucket;
  }
}

static void table_resize(size_t capacity) {
  BlockTable *larger = pages_map(sizeof *larger + capacity * sizeof(Bucket));
  larger->mask = capacity - 1;
  for (size_t i = 0; table && i <= table->mask; i++)
    if (table->buckets[i].block) *bucket_for(larger, table->buckets[i].pc) = table->buckets[i];
  BlockTable *old = __atomic_exchange_n(&table, larger, __ATOMIC_ACQ_REL);
  if (old) pages_reset((Range){(uintptr_t)old, round_up(sizeof *old + (old->mask + 1) * sizeof(Bucket), PAGE_BYTES)});
}

void blocks_start(void) {
  if (table) return;
  cache_start();
  table_resize(FIRST_CAPACITY);
  regions = pages_map(MAX_REGIONS * sizeof *regions);
  lookup_start();
}

Block *block_find(uintptr_t pc) {
  const Bucket *bucket = bucket_for(__atomic_load_n(&table, __ATOMIC_ACQUIRE), pc);
  Block *block = __atomic_load_n(&bucket->block, __ATOMIC_ACQUIRE);
  return bucket->pc == pc ? block : NULL; // another thread may just have filled the bucket
}

static CodeRegion *region_for(uintptr_t pc) {
  static size_t recent;
  uintptr_t start = round_down(pc, REGION_BYTES);
  if (recent < region_count && regions[recent].start == start) return &regions[recent];
  for (recent = region_count; recent--;)
    if (regions[recent].start == start) return &regions[recent];
  if (region_count == MAX_REGIONS) rs_fail("the program's code is spread over more than 16 GB");
  recent = region_count++;
  regions[recent].start = start;
  return &regions[recent];
}

// A block is never freed, since it holds what was learnt about its code.
static Block *block_new(void) {
  static Block *batch;
  if (block_count % BLOCKS_AT_ONCE == 0) batch = pages_map(BLOCKS_AT_ONCE * sizeof *batch);
  return &batch[block_count++ % BLOCKS_AT_ONCE];
}

Block *block_for(uintptr_t pc) {
  if (2 * block_count > table->mask) table_resize(2 * (table->mask + 1));
  Bucket *bucket = bucket_for(table, pc);
  if (bucket->block) return bucket->block;
  CodeRegion *region = region_for(pc);
  Block *block = block_new();
  block->pc = pc;
  block->next_nearby = region->blocks;
  region->blocks = block;
  bucket->pc = pc;
  __atomic_store_n(&bucket->block, block, __ATOMIC_RELEASE);
  return block;
}

void block_publish(Block *block, EntryPoint entry, uint8_t *code) {
  __atomic_store_n(&block->code[entry], code, __ATOMIC_RELEASE);
  if (entry == VIA_RETURN_LOOKUP) lookup_remember(LOOKUP_RETURN, block->pc, code);
  if (entry >= PATHS) return;
  if (block->first[entry]) redirect_code(block->first[entry], code);
  else block->first[entry] = code;
}

void block_invalidate(Block *block) {
  for (EntryPoint path = 0; path < PATHS; path++) {
    if (!block->code[path]) continue;
    if (!block->stale[path]) block->stale[path] = emit_link_stub(block->pc, path);
    redirect_code(block->first[path], block->stale[path]);
    if (block->code[path] != block->first[path]) redirect_code(block->code[path], block->first[path]);
    block->code[path] = NULL;
    flush_note_dead_translation(block_count);
  }
  block->versions = 0;
}

// The stack holds the trampolines of a few nested functions in turn, so their translations are all kept.
void block_add_version(Block *block, EntryPoint path) {
  uint8_t *older = block->code[path];
  if (!older || !(block->compares >> path & 1) || ++block->versions == MAX_VERSIONS) {
    block_invalidate(block);
    return;
  }
  translate(block, path);
  if (older != block->first[path]) redirect_code(older, block->first[path]);
  flush_note_dead_translation(block_count);
}

void blocks_forget_translations(void) {
  for (const CodeRegion *region = regions; region < regions + region_count; region++)
    for (Block *block = region->blocks; block; block = block->next_nearby) {
      memset(block->code, 0, sizeof block->code);
      memset(block->first, 0, sizeof block->first);
      memset(block->stale, 0, sizeof block->stale);
      block->versions = 0;
    }
}

// They depend on the code too: on the call that is there, and on whether it reads the flags.
static void forget_branch_entries(Block *block) {
  for (LookupKind kind = 0; kind < LOOKUP_KINDS; kind++) {
    uint8_t **entry = &block->code[VIA_RETURN_LOOKUP + kind];
    if (*entry) lookup_forget(kind, block->pc, *entry);
    *entry = NULL;
  }
  block->code[VIA_CALL_SITE] = NULL;
}

void blocks_invalidate(Range code) {
  for (const CodeRegion *region = regions; region < regions + region_count; region++) {
    if (!ranges_overlap(code, (Range){region->start, REGION_BYTES + MAX_EXTENT})) continue;
    for (Block *block = region->blocks; block; block = block->next_nearby) {
      if (!ranges_overlap(code, (Range){block->pc, max_size(block->extent, 1)})) continue;
      block_invalidate(block);
      forget_branch_entries(block);
    }
  }
}

static uintptr_t lowest_redirect = UINTPTR_MAX, highest_redirect;

void block_redirect(uintptr_t entry, void *interceptor) {
  block_for(entry)->interceptor = interceptor;
  lowest_redirect = min_size(lowest_redirect, entry);
  highest_redirect = max_size(highest_redirect, entry);
}

void *interceptor_at(uintptr_t pc) {
  const Block *block = pc >= lowest_redirect && pc <= highest_redirect ? block_find(pc) : NULL;
  return block ? block->interceptor : NULL;
}
