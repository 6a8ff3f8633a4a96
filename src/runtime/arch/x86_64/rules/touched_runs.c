// touched_runs.c: the lanes that a vector access is about to touch, for the check of data races.
#include "runtime/arch/x86_64/rules/step.h"
#include "runtime/races/sites.h"

static uint64_t shuffled_bytes(AccessSite *site, const Step *step) {
  if (!__atomic_load_n(&site->is_examined, __ATOMIC_ACQUIRE)) {
    site->used_bytes = always_used_bytes(step);
    __atomic_store_n(&site->is_examined, true, __ATOMIC_RELEASE);
    translator_forget(site->pc);
  }
  return site->used_bytes;
}

static size_t gathered_runs(const Step *step, Range *runs) {
  Bits indices;
  size_t count = 0;
  gather_indices(step, &indices);
  for (uint64_t lanes = step->mask; lanes; lanes &= lanes - 1)
    runs[count++] = gather_element(step, &indices, (unsigned)__builtin_ctzll(lanes));
  return count;
}

size_t site_touched_runs(AccessSite *site, uintptr_t address, Range runs[MAX_LANE_RUNS]) {
  static const Registers unread; // lanes depend on vectors and masks alone
  Step step;                     // its shadows are large, and not needed
  const Operation *op = step.op = site->op;
  step.registers = &unread;
  step.site = (Site){.pc = site->pc};
  step.address = address;
  uint64_t lanes;
  if (site->lanes == LANES_SHUFFLED) {
    lanes = shuffled_bytes(site, &step);
  } else {
    Bits mask;
    operand_value(&step, op->mask.from, &mask);
    step.mask = mask_lanes(op, &mask);
    if (op->rule.class == RULE_GATHER) return gathered_runs(&step, runs);
    lanes = op->mask.memory_lane ? active_lanes(&step) : 0; // else the mask is about the result, not the memory
  }
  size_t count = 0;
  while (lanes && next_run(&step, &lanes, &runs[count])) count++;
  return count;
}
