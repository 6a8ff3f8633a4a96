// pools.h: the blocks and pools that a program's own allocator declares. Any thread may call, from any instruction.
#pragma once
#include "runtime/base/base.h"

enum { NO_POOL = 0, POOL_FREES_CONTENTS = 1, POOL_OF_POOLS = 2 };

void pools_start(void);

void declare_defined(Range range); // these also make forbidden bytes addressable
void declare_undefined(Range range, const Site *site);

void block_declare(Range range, size_t red_zone, bool zeroed, uintptr_t pool, const Site *site);
void block_withdraw(uintptr_t address, uintptr_t pool, const Site *site);
void block_resize(uintptr_t address, size_t size, size_t red_zone, const Site *site);

void pool_create(uintptr_t anchor, size_t red_zone, bool zeroed, unsigned flags);
bool pool_exists(uintptr_t anchor);
void pool_allocate(uintptr_t anchor, Range range, const Site *site);
void pool_free(uintptr_t anchor, uintptr_t address, const Site *site);
void pool_trim(uintptr_t anchor, Range kept, const Site *site);
void pool_destroy(uintptr_t anchor, const Site *site);
void pool_move(uintptr_t anchor, uintptr_t new_anchor);
void pool_change(uintptr_t anchor, uintptr_t address, Range range); // the allocator has moved or resized a block
