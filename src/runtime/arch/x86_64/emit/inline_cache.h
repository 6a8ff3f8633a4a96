// inline_cache.h: spares a hot instruction its rule.
//
// An instruction that keeps meeting undefined bits mostly meets the same ones: the padding of one struct, the same idle
// lane. For most rules the resulting shadows depend on nothing else. So one application is watched, and code is made
// that checks for the same shadows and stores the same results. Anything else goes on to the rule.
#pragma once
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/step.h"

// A word of a register's shadow, or some bytes of the shadow or the bit map of the memory operand.
typedef enum { OF_REGISTER, OF_SHADOW, OF_BIT_MAP, OF_VALUE } FactKind;
typedef struct {
  uint64_t value, mask; // the mask is for OF_VALUE, which is about a general register's own bits
  uint8_t kind, slot, offset, size;
} Fact;

enum { MAX_FACTS = 96 };
typedef struct {
  Fact list[MAX_FACTS];
  unsigned count;
} Facts;

typedef struct {
  Facts expected, results;
  SlotSet clean; // beforehand
  SlotSet dirtied, cleaned;
  SlotSet involved;
  bool worth_retrying; // when none could be made
  struct {
    Rm operand;
    Range range; // empty if there is none
    bool stored, may_be_dead;
    uint64_t stored_undefined; // a bit for each byte
  } memory;
  struct {
    enum { FROM_NOWHERE, FROM_SLOT, FROM_MAP, FROM_FRAME } kind;
    unsigned index; // the slot, or the offset in memory
    OriginId fixed; // of a fresh local variable, which must lie `depth` above the stack pointer,
    int32_t depth;
    int32_t link_depth; // in the frame that the return address there leads to; -1 for the innermost
    uintptr_t link;
    SlotSet to;
  } origin;
} InlineCache;

// observe.c: applies the rule, and says whether an inline cache can do the same again.
bool inline_cache_observe(const Exit *step, const Registers *registers, InlineCache *cache);
