#include "runtime/process/client_requests/pools.h"
#include "runtime/check/check.h"
#include "runtime/heap/custom.h"
#include "runtime/heap/misuse.h"
#include "runtime/shadow/states.h"

// A piece of a pool of pools. Blocks lie inside it, so it is not one itself.
typedef struct Piece {
  Range range;
  struct Piece *next;
} Piece;

typedef struct Pool {
  uintptr_t anchor; // the program's name for it
  size_t red_zone;
  bool zeroed;
  unsigned flags;
  Piece *pieces;
  struct Pool *next;
} Pool;

enum { BUCKET_BITS = 10 };
static Pool *buckets[1 << BUCKET_BITS];
static Lock lock;
static bool blocks_nest; // then an outer block is forgotten, and its release is no fault

void pools_start(void) { lock_enrol(&lock, HEAP_LOCK_ORDER); }

void declare_defined(Range range) {
  range = covered_part(range);
  if (shadow_summary(range) & BYTE_FORBIDDEN) shadow_set_defined(range);
  else rs_mark_defined(range);
}

void declare_undefined(Range range, const Site *site) {
  declare_defined(range);
  if (rs_settings()->undefined_values) rs_write_undefined(range, NULL, origin_of_request(rs_stack_at(site)));
}

// ---- Blocks ----

void block_declare(Range range, size_t red_zone, bool zeroed, uintptr_t pool, const Site *site) {
  if (!range.start) return;
  Block outer = custom_block_near(range.start);
  if (outer.record && outer.record->live && range_holds(outer.range, range.start)) blocks_nest = true;
  custom_add(range, red_zone, pool, rs_stack_at(site));
  shadow_set_forbidden((Range){range.start - red_zone, red_zone});
  shadow_set_forbidden((Range){range_end(range), red_zone});
  if (zeroed || !rs_settings()->undefined_values) shadow_set_defined(range);
  else shadow_set_fresh(range);
}

static void retire(Block block, void *site) {
  check_release(block.range, site);
  block.record->freed = rs_stack_at(site);
  block.record->live = false;
  shadow_set_forbidden(block.range);
}

static Block declared_block(uintptr_t address, uintptr_t pool, const Site *site) {
  Block block = custom_find(address, pool);
  if (!block.record && address && !blocks_nest) misuse_invalid_release(address, "the program's own allocator", site);
  return block;
}

void block_withdraw(uintptr_t address, uintptr_t pool, const Site *site) {
  Block block = declared_block(address, pool, site);
  if (block.record) retire(block, (void *)site);
}

void block_resize(uintptr_t address, size_t size, size_t red_zone, const Site *site) {
  Block block = declared_block(address, NO_POOL, site);
  if (!block.record) return;
  if (size > block.range.size) declare_undefined((Range){range_end(block.range), size - block.range.size}, site);
  shadow_set_forbidden((Range){address + size, max_size(size, block.range.size) - size + red_zone});
  custom_add((Range){address, size}, red_zone, NO_POOL, block.record->allocated);
}

// ---- Pools. A program that shares one between threads locks it itself. ----

static Pool **link_to(uintptr_t anchor) {
  Pool **link = &buckets[hash_step(0, anchor) >> (64 - BUCKET_BITS)];
  while (*link && (*link)->anchor != anchor) link = &(*link)->next;
  return link;
}

static Pool *find(uintptr_t anchor, bool remove) {
  lock_acquire(&lock);
  Pool **link = link_to(anchor), *pool = *link;
  if (pool && remove) *link = pool->next;
  lock_release(&lock);
  return pool;
}

static void enter(Pool *pool, uintptr_t anchor) {
  lock_acquire(&lock);
  pool->anchor = anchor;
  pool->next = NULL;
  *link_to(anchor) = pool;
  lock_release(&lock);
}

void pool_create(uintptr_t anchor, size_t red_zone, bool zeroed, unsigned flags) {
  if (pool_exists(anchor)) return;
  Pool *pool = rs_private_alloc(sizeof *pool);
  *pool = (Pool){.red_zone = red_zone, .zeroed = zeroed, .flags = flags};
  enter(pool, anchor);
}

bool pool_exists(uintptr_t anchor) { return find(anchor, false); }

void pool_allocate(uintptr_t anchor, Range range, const Site *site) {
  Pool *pool = find(anchor, false);
  if (pool && pool->flags & POOL_OF_POOLS) {
    Piece *piece = rs_private_alloc(sizeof *piece);
    *piece = (Piece){range, pool->pieces};
    pool->pieces = piece;
    if (pool->zeroed) declare_defined(range);
    else declare_undefined(range, site);
  } else if (pool) {
    block_declare(range, pool->red_zone, pool->zeroed, (uintptr_t)pool, site);
  }
}

typedef struct {
  Range range;
  const Pool *pool;
  const Site *site;
} Cut;

static void retire_inside(Block block, void *argument) {
  const Cut *cut = argument;
  if (range_holds(cut->range, block.range.start)) retire(block, (void *)cut->site);
}

static void free_piece(const Pool *pool, Piece **link, const Site *site) {
  Piece *piece = *link;
  if (pool->flags & POOL_FREES_CONTENTS) custom_visit_pool(NO_POOL, retire_inside, &(Cut){piece->range, pool, site});
  shadow_set_forbidden(piece->range);
  *link = piece->next;
  rs_private_free(piece);
}

void pool_free(uintptr_t anchor, uintptr_t address, const Site *site) {
  Pool *pool = find(anchor, false);
  if (!pool) return;
  Piece **link = &pool->pieces;
  while (*link && (*link)->range.start != address) link = &(*link)->next;
  if (*link) free_piece(pool, link, site);
  else block_withdraw(address, (uintptr_t)pool, site);
}

static void trim(Block block, void *argument) {
  const Cut *cut = argument;
  uintptr_t start = max_size(block.range.start, cut->range.start);
  uintptr_t end = min_size(range_end(block.range), range_end(cut->range));
  if (start > end || (start == end && block.range.size)) {
    retire(block, (void *)cut->site);
  } else if (end - start < block.range.size) {
    shadow_set_forbidden((Range){block.range.start, start - block.range.start});
    shadow_set_forbidden((Range){end, range_end(block.range) - end});
    custom_add((Range){start, end - start}, cut->pool->red_zone, (uintptr_t)cut->pool, block.record->allocated);
  }
}

void pool_trim(uintptr_t anchor, Range kept, const Site *site) {
  Pool *pool = find(anchor, false);
  if (pool) custom_visit_pool((uintptr_t)pool, trim, &(Cut){kept, pool, site});
}

void pool_destroy(uintptr_t anchor, const Site *site) {
  Pool *pool = find(anchor, true);
  if (!pool) return;
  custom_visit_pool((uintptr_t)pool, retire, (void *)site);
  while (pool->pieces) free_piece(pool, &pool->pieces, site);
  rs_private_free(pool);
}

void pool_move(uintptr_t anchor, uintptr_t new_anchor) {
  Pool *pool = pool_exists(new_anchor) ? NULL : find(anchor, true);
  if (pool) enter(pool, new_anchor);
}

void pool_change(uintptr_t anchor, uintptr_t address, Range range) {
  Pool *pool = find(anchor, false);
  Block block = pool ? custom_find(address, (uintptr_t)pool) : (Block){0};
  if (!block.record) return;
  block.record->live = false;
  custom_add(range, pool->red_zone, (uintptr_t)pool, block.record->allocated);
}
