// operands.c: fetches the values of operands, and fetches and stores their shadows.
#include "runtime/arch/x86_64/rules/vectors.h"
#include "runtime/shadow/states.h"

static uintptr_t address_of(const Step *step, Operand operand) {
  return operand.place == IN_MEMORY ? step->address : operand_address(step->op, step->registers, ON_STACK);
}

static void repeat(Bits *bits, Operand operand) {
  for (unsigned i = operand.size; i < operand.extent; i++) bits->bytes[i] = bits->bytes[i - operand.size];
}

// Rules read whole words, so the bytes up to the next multiple of eight are zero.
static uint64_t copy_part(Bits *to, const void *from, unsigned size) {
  uint64_t any = 0;
  for (unsigned word = 0; 8 * word < size; word++)
    any |= to->words[word] = load_word((const uint8_t *)from + 8 * (size_t)word) & ones(size - 8 * word);
  return any;
}

static bool is_lane_by_lane(const Step *step, Operand operand) {
  return operand.place == IN_MEMORY && step->op->mask.memory_lane;
}

uint64_t active_lanes(const Step *step) {
  bool packed = step->op->rule.class == RULE_REPLAY && step->op->rule.variant & PACKED;
  return packed ? low_bits((unsigned)__builtin_popcountll(step->mask)) : step->mask;
}

bool next_run(const Step *step, uint64_t *lanes, Range *run) {
  size_t lane = max_size(step->op->mask.memory_lane, 1);
  Range taken = take_run(lanes);
  *run = (Range){step->address + lane * taken.start, lane * taken.size};
  return taken.size;
}

static uint64_t mmx_value(unsigned number) {
  _Alignas(16) struct {
    uint8_t control[32];
    uint64_t stack[8][2];
    uint8_t rest[352];
  } area;
  __asm__("fxsave %0" : "=m"(area));
  unsigned top = area.control[3] >> 3 & 7; // fxsave goes by the stack, and MMX by the physical register
  return area.stack[(number - top) % 8][0];
}

void operand_value(const Step *step, Operand operand, Bits *value) {
  Range run;
  if (operand.place == CONSTANT) {
    value->words[0] = step->op->immediate & ones(operand.size);
  } else if (is_lane_by_lane(step, operand)) {
    *value = (Bits){0};
    for (uint64_t lanes = active_lanes(step); next_run(step, &lanes, &run);)
      memcpy(value->bytes + (run.start - step->address), (const void *)run.start, run.size);
  } else if (operand.place != IN_SLOT) {
    value->words[0] = 0;
    memcpy(value, (const void *)address_of(step, operand), operand.size);
    repeat(value, operand);
  } else if (operand.slot < NO_REG) {
    value->words[0] = step->registers->general[operand.slot] >> 8 * operand.offset & ones(operand.size);
  } else if (is_vector(operand)) {
    (operand.size <= 16 ? read_xmm : operand.size == 32 ? read_ymm : read_zmm)(value, operand.slot - SLOT_VECTOR);
  } else if (is_mask(operand)) {
    read_mask(value, operand.slot - SLOT_MASK);
    value->words[0] &= ones(operand.size);
  } else {
    value->words[0] = mmx_value(operand.offset / 8U);
  }
}

uint64_t source_word(const Step *step, unsigned source) {
  Bits value;
  operand_value(step, step->op->sources[source], &value);
  return value.words[0];
}

bool memory_load(Step *step, Range range, uint8_t *bits) {
  bool speculative =
      step->op->speculative && !step->op->mask.memory_lane &&
      (range.size > 8 || (range.start % 8 == 0 && shadow_covers(range) && *shadow_of(range.start) != BYTE_FORBIDDEN));
  OriginId origin = check_load(range, bits, speculative, &step->site);
  uint8_t any = origin != 0;
  for (size_t i = 0; i < range.size && !any; i++) any |= bits[i];
  if (any && !step->origin) step->origin = origin;
  return any;
}

// To get at one member of each structure, vector code loads them whole and drops the rest. Those other members may be
// part of a pending receive, or be cells of a window that another rank writes.
static bool may_drop_marked_bytes(const Step *step, Operand operand) {
  const Operation *op = step->op;
  Range range = {step->address, operand.size};
  return operand.place == IN_MEMORY && op->result_count && is_vector(op->results[0]) && operand.size >= 8 &&
         shadow_may_be_marked(range) && shadow_covers(range) &&
         shadow_summary(range) & (MARK_RECEIVING | MARK_WATCH_LOADS);
}

// The lanes that are loaded, if it is not all of them. Without a mask they are bytes.
static bool loads_some_lanes(const Step *step, Operand operand, uint64_t *lanes) {
  if (is_lane_by_lane(step, operand)) return *lanes = active_lanes(step), true;
  return UNLIKELY(may_drop_marked_bytes(step, operand)) && (*lanes = used_bytes(step)) != low_bits(operand.size);
}

bool operand_load(Step *step, Operand operand, Bits *bits) {
  if (operand.place == IN_SLOT) {
    bool undefined = copy_part(bits, cpu.shadow[operand.slot].bytes + operand.offset, operand.size);
    if (undefined && !step->origin) step->origin = cpu.origins[operand.slot];
    return undefined;
  }
  bool undefined = false;
  Range run;
  bits->words[(operand.size - 1U) / 8 % COUNT_OF(bits->words)] = 0;
  uint64_t lanes;
  if (loads_some_lanes(step, operand, &lanes)) {
    *bits = (Bits){0};
    while (next_run(step, &lanes, &run)) undefined |= memory_load(step, run, bits->bytes + (run.start - step->address));
  } else if (operand.place != CONSTANT) {
    undefined = memory_load(step, (Range){address_of(step, operand), operand.size}, bits->bytes);
    repeat(bits, operand);
  }
  return undefined;
}

void slot_changed(unsigned slot, OriginId origin) {
  uint64_t any = 0;
  for (unsigned word = 0; word < (slot < SLOT_VECTOR ? 1 : SLOT_BYTES / 8); word++) any |= cpu.shadow[slot].words[word];
  if (any) dirty_add(SLOT(slot));
  else dirty_remove(SLOT(slot));
  if (origin) cpu.origins[slot] = origin;
}

void operand_store(const Step *step, Operand operand, const Bits *bits) {
  Range run;
  if (is_lane_by_lane(step, operand)) {
    for (uint64_t lanes = active_lanes(step); next_run(step, &lanes, &run);)
      check_store(run, bits->bytes + (run.start - step->address), step->origin, &step->site);
  } else if (operand.place != IN_SLOT) {
    check_store((Range){address_of(step, operand), operand.size}, bits->bytes, step->origin, &step->site);
  } else if (operand.slot != RSP) {
    uint64_t *shadow = cpu.shadow[operand.slot].words + operand.offset / 8, any = 0;
    if (operand.extent < 8) {
      uint64_t part = ones(operand.size) << 8 * operand.offset;
      any = bits->words[0] << 8 * operand.offset & part;
      *shadow = (*shadow & ~part) | any;
    }
    for (unsigned word = 0; word < operand.extent / 8U; word++)
      any |= shadow[word] = 8 * word < operand.size ? bits->words[word] & ones(operand.size - 8 * word) : 0;
    slot_changed(operand.slot, any ? step->origin : 0);
  }
}

void use_register(const Step *step, Reg name, unsigned size, Use use) {
  if (!(cpu.shadow[name].words[0] & ones(size))) return;
  check_report_use(use, cpu.origins[name], NULL, NULL, &step->site);
  slots_define(SLOT(name));
}

uint64_t mask_lanes(const Operation *op, const Bits *mask) {
  if (is_mask(op->mask.from)) return mask->words[0] & low_bits(op->mask.lanes);
  uint64_t signs = 0;
  for (unsigned i = 0; i < op->mask.lanes; i++) signs |= (uint64_t)(mask->bytes[(i + 1) * op->mask.lane - 1] >> 7) << i;
  return signs;
}

void mask_load(Step *step) {
  const Operation *op = step->op;
  Operand from = op->mask.from;
  Bits value = {0}, bits = {0};
  operand_value(step, from, &value);
  copy_part(&bits, cpu.shadow[from.slot].bytes + from.offset, from.size);
  step->mask = mask_lanes(op, &value);
  step->undefined_mask = mask_lanes(op, &bits);
  if (!step->undefined_mask) return;
  step->origin = cpu.origins[from.slot];
  if (op->results[0].place != IN_MEMORY) return;
  check_report_use(USE_BRANCH, step->origin, NULL, NULL, &step->site); // it decides whether something is stored
  slots_define(SLOT(from.slot));
  step->undefined_mask = 0;
}
