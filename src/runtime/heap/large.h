// large.h: blocks too large for a span. Each has a slot of its own, a power of two in size, whose unused part costs
// only addresses. Any thread may call; all but the lookups need to have been entered by a function call.
#pragma once
#include "runtime/heap/block.h"

// `checks_accesses` is false at --level=calls, where a block that a loop keeps freeing is only partly forbidden.
void large_start(bool checks_accesses);
// The block's shadow becomes `shadow`, which is SHADOW_FRESH or zero. The caller fills in the record.
Block large_allocate(size_t size, size_t alignment, uint8_t shadow, bool zeroed);
bool large_is_reused(Block block); // its pages may hold what an earlier block left
void large_release(Block block);
// Changes the block's size where it is, if that suits its slot.
bool large_resize(Block block, size_t size, uint8_t shadow);
Block large_block(uintptr_t address);
void large_visit_live(BlockVisitor *visit, void *argument);
