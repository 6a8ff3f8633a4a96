#include "runtime/arch/x86_64/emit/hot_loops.h"
#include "runtime/base/budget.h"
#include "runtime/base/thread.h"
#include "runtime/heap/heap.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/translator/counters.h"

enum {
  ROUNDS_COUNTED = 4096,
  FEWEST_ROUNDS = 12, // for each entry, if a range test is to pay
  MAX_BACKOFF = 11,
  SCAN_SHARE = 8, // of the time
  SCAN_ALLOWANCE = 1 << 25,
};

static int64_t *counter_new(Chunk *chunk, uint64_t value) { return (int64_t *)chunk_constant(chunk, value); }

HotLoop *hot_loop_for(const Trace *trace) {
  LoopFacts facts = trace->block->loop;
  if (facts.stage == LOOP_ORDINARY || plain_ranges_ended || trace->racing || trace->positions[trace->loop].flags_live)
    return NULL;
  HotLoop found = {.block = trace->block, .facts = facts};
  streams_find(trace, &found.streams);
  if (!(((1U << found.streams.count) - 1) & ~facts.dropped)) return NULL;
  found.entries = counter_new(trace->chunk, 0);
  found.countdown = counter_new(trace->chunk, facts.stage == LOOP_COUNTING ? ROUNDS_COUNTED : 0);
  return memcpy(cache_allocate(sizeof found), &found, sizeof found);
}

static uintptr_t value_of(Reg name, const Registers *registers) { return name < NO_REG ? registers->general[name] : 0; }

// What must be plain for the next round to do without its tests.
static Range range_needed(const Stream *stream, const Registers *registers) {
  if (stream->bounds) return *stream->bounds;
  Rm operand = stream->operand;
  uintptr_t start = value_of(operand.base, registers) + value_of(operand.index, registers) * operand.scale;
  if (stream->is_late) start += value_of(stream->stride, registers) * (uintptr_t)stream->step;
  return (Range){start + (uintptr_t)operand.offset, stream->size};
}

// The heap forgets ranges block by block.
static void learn(uintptr_t address) {
  HeapBlock block;
  if (range_holds(HEAP_SPACE, address)) {
    if (heap_block_near(address, &block) && block.live) plain_range_learn(address, block.range);
  } else if (shadow_covers((Range){address, 1})) {
    uintptr_t start = max_size(round_down(address, 1ULL << UNIT_BITS), PAGE_BYTES);
    plain_range_learn(address,
                      (Range){start, min_size(shadow_covered_prefix((Range){start, SIZE_MAX}), 1ULL << UNIT_BITS)});
  }
}

static bool passes(const Stream *stream, const Registers *registers) {
  Range needed = range_needed(stream, registers);
  return needed.size >= stream->size && range_contains(plain_range_at(needed.start), needed) &&
         (stream->stride == NO_REG || (int64_t)registers->general[stream->stride] > 0);
}

// Returns the streams that still fail. A new range may take a page from its neighbour, which then takes it back.
static uint16_t learn_ranges(const HotLoop *loop, const Registers *registers) {
  static Budget budget;
  uint16_t failing = 0;
  for (unsigned pass = 0; pass < 2; pass++) {
    failing = 0;
    for (unsigned i = 0; i < loop->streams.count; i++) {
      const Stream *stream = &loop->streams.list[i];
      if (is_dropped(loop, i) || passes(stream, registers)) continue;
      uint64_t began = cycle_count();
      Range needed = range_needed(stream, registers), known = plain_range_at(needed.start);
      if (budget_spend(&budget, 0, SCAN_SHARE) < SCAN_ALLOWANCE) learn(known.size ? range_end(known) : needed.start);
      budget_spend(&budget, cycle_count() - began, SCAN_SHARE);
      failing |= !passes(stream, registers) << i;
    }
  }
  return failing;
}

static void note_what_never_passes(const HotLoop *loop, const Registers *registers, LoopFacts *facts) {
  for (unsigned i = 0; i < loop->streams.count; i++) {
    const Stream *stream = &loop->streams.list[i];
    Range needed = range_needed(stream, registers);
    facts->dropped |= range_holds(this_thread.stack, needed.start) << i;
    if (is_judged_by_index(loop, i))
      facts->shifted |= (value_of(stream->operand.base, registers) + (uintptr_t)stream->operand.offset != needed.start)
                        << i;
  }
}

// The next visit comes the later, the more have been in vain. Streams that fail most entries are left out for good.
static void after_failure(HotLoop *loop, const Registers *registers, LoopFacts *facts) {
  uint16_t failing = learn_ranges(loop, registers);
  bool mostly_fails = loop->failures == MAX_BACKOFF && *loop->entries < 2 << MAX_BACKOFF;
  if (mostly_fails) facts->dropped |= failing;
  loop->failures = failing ? (unsigned)min_size(loop->failures + 1, MAX_BACKOFF) : 0;
  *loop->countdown = (1 << loop->failures) - 1;
  *loop->entries = 0;
}

bool hot_loop_visited(const Exit *exit, const Registers *registers) {
  HotLoop *loop = exit->loop;
  LoopFacts facts = loop->facts;
  if (plain_ranges_ended) {
    facts.stage = LOOP_ORDINARY;
  } else {
    note_what_never_passes(loop, registers, &facts);
    if (facts.stage == LOOP_RANGED) after_failure(loop, registers, &facts);
    else facts.stage = *loop->entries * FEWEST_ROUNDS <= ROUNDS_COUNTED ? LOOP_RANGED : LOOP_ORDINARY;
  }
  if (facts.stage == loop->facts.stage && facts.dropped == loop->facts.dropped && facts.shifted == loop->facts.shifted)
    return false;
  COUNT(COUNTER_RANGED_LOOPS, facts.stage == LOOP_RANGED && loop->facts.stage == LOOP_COUNTING);
  loop->block->loop = facts;
  return true;
}
