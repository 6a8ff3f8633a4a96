// memory.c: the rules for instructions that touch more than one place in memory.
#include "runtime/arch/x86_64/rules/step.h"
#include "runtime/races/races.h"
#include <cpuid.h>

// ---- Strings ----

static Range string_range(const Step *step, Reg pointer, size_t count) {
  size_t element = step->op->rule.lane, size = count > SIZE_MAX / element ? SIZE_MAX : count * element;
  uintptr_t first = step->registers->general[pointer];
  return (Range){step->registers->flags & DF ? first + element - size : first, size};
}

static bool load_accumulator(Step *step, Bits *bits) {
  return operand_load(step, (Operand){IN_SLOT, RAX, .size = step->op->rule.lane}, bits);
}

static void store_string(Step *step, Range to) {
  unsigned element = step->op->rule.lane;
  Bits bits;
  if (!check_write(to, NULL, &step->site))
    rs_mark_defined((Range){to.start, rs_addressable_prefix(to, true, &step->site)});
  else if (!load_accumulator(step, &bits)) rs_mark_defined(to);
  else
    for (size_t done = 0; done < to.size; done += element)
      rs_write_undefined((Range){to.start + done, element}, bits.bytes, step->origin);
}

static Partial string_element(Step *step, Reg pointer, size_t index) {
  unsigned element = step->op->rule.lane;
  uintptr_t address = step->registers->general[pointer] + (step->registers->flags & DF ? -index : index) * element;
  Partial loaded = {0, 0};
  memory_load(step, (Range){address, element}, (uint8_t *)&loaded.undefined);
  memcpy(&loaded.value, (const void *)address, element);
  return loaded;
}

// Follows the comparison as far as the processor will.
static void compare_string(Step *step, size_t count) {
  const Operation *op = step->op;
  Bits accumulator = {0};
  if (op->rule.variant == SCAN_STRING) load_accumulator(step, &accumulator);
  for (size_t i = 0; i < count; i++) {
    Partial a = {step->registers->general[RAX] & ones(op->rule.lane), accumulator.words[0]};
    if (op->rule.variant == COMPARE_STRING) a = string_element(step, RSI, i);
    Partial b = string_element(step, RDI, i);
    bool undecided = (a.undefined | b.undefined) && !known_to_differ(a, b);
    step->flags = undecided ? ALL_FLAGS : a.undefined | b.undefined ? ALL_FLAGS & ~ZF : 0;
    if (undecided && i + 1 < count) {
      check_report_use(USE_BRANCH, step->origin, NULL, NULL, &step->site);
      step->flags = 0;
      break;
    }
    if ((a.value == b.value) != op->repeats_while_equal) break;
  }
  flags_store(step);
}

void rule_string(Step *step) {
  const Operation *op = step->op;
  if (op->repeats) use_register(step, RCX, 8, USE_BRANCH);
  size_t count = op->repeats ? step->registers->general[RCX] : 1;
  if (!count) return;
  Range from = string_range(step, RSI, count), to = string_range(step, RDI, count);
  if (thread_is_tested() && op->rule.variant == MOVE_STRING) race_check_range(from, false, NULL, &step->site);
  if (thread_is_tested() && (op->rule.variant == MOVE_STRING || op->rule.variant == STORE_STRING))
    race_check_range(to, true, NULL, &step->site);
  switch (op->rule.variant) {
  case MOVE_STRING:
    check_read(from, NULL, &step->site);
    check_write(to, NULL, &step->site);
    check_copy_definedness(to.start, from.start, to.size, &step->site);
    break;
  case STORE_STRING: store_string(step, to); break;
  case LOAD_STRING:
    step->out[0].words[0] = string_element(step, RSI, count - 1).undefined;
    operand_store(step, op->results[0], &step->out[0]);
    break;
  default: compare_string(step, count);
  }
}

// ---- Gathers and scatters ----

void gather_indices(const Step *step, Bits *indices) {
  const Operation *op = step->op;
  operand_value(step, (Operand){IN_SLOT, op->index_slot, .size = (uint8_t)(op->mask.lanes * op->rule.lane)}, indices);
}

Range gather_element(const Step *step, const Bits *indices, unsigned lane) {
  const Operation *op = step->op;
  int64_t index = sign_extended(lane_of(indices, lane, op->rule.lane), op->rule.lane);
  return (Range){step->address + (uintptr_t)index * op->address.scale, op->rule.out_lane};
}

void rule_gather(Step *step) {
  const Operation *op = step->op;
  unsigned index_lane = op->rule.lane, lane = op->rule.out_lane, lanes = op->mask.lanes;
  bool scatters = op->results[0].place == IN_MEMORY;
  Operand data = scatters ? op->sources[op->source_count - 1] : op->results[0];
  Bits indices, bits = {0};
  gather_indices(step, &indices);
  if (cpu.dirty & SLOT(data.slot)) memcpy(&bits, cpu.shadow[data.slot].bytes, (size_t)lanes * lane);
  if (scatters) step->origin = cpu.origins[data.slot];
  for (unsigned i = 0; i < lanes; i++) {
    if (step->undefined_mask >> i & 1) lane_spoil(&bits, i, lane);
    if (!((step->mask & ~step->undefined_mask) >> i & 1)) continue;
    if (lane_of(&cpu.shadow[op->index_slot], i, index_lane)) {
      check_report_use(USE_ADDRESS, cpu.origins[op->index_slot], NULL, NULL, &step->site);
      slots_define(SLOT(op->index_slot));
    }
    Range element = gather_element(step, &indices, i);
    if (scatters) check_store(element, bits.bytes + (size_t)i * lane, step->origin, &step->site);
    else if (shadow_covers(element) && !(load_word(shadow_of(element.start)) & ones(lane))) lane_set(&bits, i, lane, 0);
    else memory_load(step, element, bits.bytes + (size_t)i * lane);
  }
  if (!scatters) operand_store(step, data, &bits);
  slots_define(SLOT(op->mask.from.slot));
}

// ---- The processor's state ----

// The loader saves the vector registers round its first look-up of a symbol, with the call's arguments in them.
static THREAD_LOCAL struct {
  uintptr_t area;
  Bits bits[8];
  OriginId origins[8];
} saved;

static size_t state_bytes(const Step *step) {
  enum { XSAVE_LEAF = 0xd, LEGACY_AND_HEADER = 576, COMPONENTS = 19 };
  static struct { unsigned size, offset; } components[COMPONENTS]; // cpuid is slow in a virtual machine
  if (step->op->memory_size < LEGACY_AND_HEADER) return step->op->memory_size;
  uint32_t enabled, flags, unused;
  __asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
  size_t end = LEGACY_AND_HEADER;
  for (unsigned i = 2; i < COMPONENTS; i++) {
    if (!((enabled & step->registers->general[RAX]) >> i & 1)) continue;
    if (!components[i].size) __cpuid_count(XSAVE_LEAF, i, components[i].size, components[i].offset, flags, unused);
    end = (step->op->rule.variant == SAVES_COMPACTLY ? end : components[i].offset) + components[i].size;
  }
  return end;
}

void rule_state(Step *step) {
  bool restores = step->op->rule.variant == RESTORES;
  if (restores) slots_define(VECTOR_SLOTS | X87_SLOTS | MASK_SLOTS);
  for (unsigned i = 0; i < COUNT_OF(saved.bits); i++) {
    if (!restores) {
      saved.bits[i] = cpu.shadow[SLOT_VECTOR + i];
      saved.origins[i] = cpu.origins[SLOT_VECTOR + i];
    } else if (saved.area == step->address) {
      cpu.shadow[SLOT_VECTOR + i] = saved.bits[i];
      slot_changed(SLOT_VECTOR + i, saved.origins[i]);
    }
  }
  saved.area = restores ? 0 : step->address;
  if (restores) return;
  Range area = {step->address, state_bytes(step)};
  check_write(area, NULL, &step->site);
  rs_mark_defined(area);
}

void rule_zero_vectors(Step *step) {
  FOR_EACH_SLOT(slot, cpu.dirty & 0xffffULL << SLOT_VECTOR) {
    for (unsigned word = step->op->rule.lane / 8; word < SLOT_BYTES / 8; word++) cpu.shadow[slot].words[word] = 0;
    slot_changed((unsigned)slot, 0);
  }
}

void rule_unchecked(Step *step) {
  static bool told;
  (void)step;
  if (!told) rs_incomplete("the program ran AMX, movdir64b or clzero instructions, whose accesses are not checked");
  told = true;
}
