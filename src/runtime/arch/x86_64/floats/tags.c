// tags.c: the tags of registers, and the frame in which they pass through an instruction beside its rule.
// A register that holds a tag is dirty, though no bit of it need be undefined. Whatever cleans it drops its tags.
#include "runtime/arch/x86_64/floats/floats.h"
#include "runtime/base/thread.h"
#include "runtime/shadow/states.h"
#include "runtime/translator/backend.h"
#include "runtime/translator/counters.h"

enum { ARGUMENT_VECTORS = 8 };

typedef struct {
  Bits of[SLOT_COUNT];
  // The loader saves the vector registers round its first look-up of a symbol, with the call's arguments in them.
  uintptr_t saved_at;
  Bits saved[ARGUMENT_VECTORS];
} RegisterTags;
static THREAD_LOCAL RegisterTags *registers_of_thread;
static THREAD_LOCAL SlotSet tagged;

static void drop_tags(void) {
  rs_private_free(registers_of_thread);
  registers_of_thread = NULL;
  tagged = 0;
}

// Until now there was no reason to look at what they print.
static void watch_formatters(void) {
  lock_acquire(&translator_lock);
  formatters_visit(blocks_invalidate);
  lock_release(&translator_lock);
}

void floats_start(void) {
  if (!rs_settings()->float_errors) return;
  nans_start(watch_formatters);
  thread_on_ending(drop_tags);
}

static bool any_tag(const Bits *tags) { return lane_undefined(tags, 0, SLOT_BYTES); }

Bits register_tags(unsigned slot) {
  return tagged & cpu.dirty & SLOT(slot) ? registers_of_thread->of[slot] : (Bits){0};
}

void register_set_tags(unsigned slot, const Bits *tags) {
  if (any_tag(tags) && slot != RSP) {
    if (!registers_of_thread) registers_of_thread = NEW(RegisterTags, 1);
    registers_of_thread->of[slot] = *tags;
    tagged |= SLOT(slot);
    dirty_add(SLOT(slot));
  } else if (tagged & SLOT(slot)) {
    tagged &= ~SLOT(slot);
    slot_changed(slot, 0);
  }
}

Step step_for(const Operation *op, const Registers *registers) {
  Step step = {.op = op, .registers = registers, .site = site_of(registers), .mask = ~0ULL};
  step.address = operand_address(op, registers, IN_MEMORY);
  if (!op->mask.from.place) return step;
  Bits value = {0};
  operand_value(&step, op->mask.from, &value);
  step.mask = is_mask(op->mask.from) ? value.words[0] & low_bits(op->mask.lanes) : 0;
  for (unsigned i = 0; i < op->mask.lanes && !is_mask(op->mask.from); i++)
    step.mask |= (uint64_t)(value.bytes[(i + 1) * op->mask.lane - 1] >> 7) << i;
  return step;
}

// ---- Operands ----

static bool is_memory(Operand operand) { return operand.place == IN_MEMORY || operand.place == ON_STACK; }
static bool can_hold_tags(Operand operand) {
  return operand.size >= NAN_TAG_BYTES &&
         (is_memory(operand) || (operand.place == IN_SLOT && operand.slot < SLOT_MASK));
}

static bool memory_has_tag(Range range) {
  if (!shadow_covers(range) || !(shadow_summary(range) & BYTE_PARTIAL)) return false;
  for (uintptr_t at = range.start + NAN_TAG_BYTES - 1; at < range_end(range); at += NAN_TAG_BYTES)
    if (holds_nan_tag(at)) return true;
  return false;
}

// Those that lea adds up.
static SlotSet summed_slots(const Operation *op) {
  return op->rule.class == RULE_ADDRESS ? (SLOT(op->address.base) | SLOT(op->address.index)) & GENERAL_SLOTS : 0;
}

static bool meets_tag(const Operation *op, const Registers *registers) {
  if (op->rule.class == RULE_GATHER || op->rule.class == RULE_STATE) return true;
  SlotSet slots = op->address_slots | summed_slots(op) | (op->rule.class == RULE_ZERO_VECTORS ? VECTOR_SLOTS : 0) |
                  (op->rule.class == RULE_X87 ? X87_SLOTS : 0);
  for (const Operand *result = op->results; result < op->results + op->result_count; result++)
    if (result->place == IN_SLOT) slots |= SLOT(result->slot);
  for (const Operand *source = op->sources; source < op->sources + op->source_count; source++) {
    if (source->place == IN_SLOT) slots |= SLOT(source->slot);
    if (is_memory(*source) && memory_has_tag((Range){operand_address(op, registers, source->place), source->size}))
      return true;
  }
  return slots & tagged;
}

// An instruction is charged once for a run of equal tags. Memory whose NaN is no longer followed becomes plain.
static void load_tags(const Step *step, Operand source, const Bits *value, Bits *tags) {
  if (!can_hold_tags(source)) return;
  Bits held = source.place == IN_SLOT ? register_tags(source.slot) : (Bits){0};
  uintptr_t address = is_memory(source) ? operand_address(step->op, step->registers, source.place) : 0;
  NanTag charged = 0;
  for (unsigned i = 0; i < source.extent / NAN_TAG_BYTES; i++) {
    uintptr_t word_at = address + i * NAN_TAG_BYTES % source.size;
    uint32_t word = (uint32_t)lane_of(value, i, NAN_TAG_BYTES);
    NanTag tag = address ? nan_tag_at(word_at) : (NanTag)lane_of(&held, i, NAN_TAG_BYTES);
    if (tag && tag_fits(tag, word) && (tag == charged || nan_charge(tag)))
      lane_set(tags, i, NAN_TAG_BYTES, charged = tag);
    else if (!address) lane_set(&held, i, NAN_TAG_BYTES, 0);
    else if (!tag || tag_fits(tag, word)) nan_drop_tag(word_at);
  }
  if (source.place == IN_SLOT) register_set_tags(source.slot, &held);
}

static void store_tag(uintptr_t word, NanTag tag, const Site *site) {
  if (!tag_upright(tag)) return;
  if (tag_form(tag_upright(tag)) == FORM_INTEGER) rs_nan_reaches(tag, SINK_INTEGER, NULL, site);
  else rs_nan_put_tag(word + NAN_TAG_BYTES - 1, tag);
}

static bool word_is_active(const Step *step, unsigned word) {
  const Operation *op = step->op;
  if (!op->mask.from.place || (op->rule.class == RULE_REPLAY && op->rule.variant & BY_MASK)) return true;
  unsigned lane = ((word + 1) * NAN_TAG_BYTES - 1) / op->mask.lane;
  return lane >= op->mask.lanes || step->mask >> lane & 1;
}

static void store_tags(const Step *step, Operand result, const Bits *tags) {
  if (result.place == IN_SLOT && result.slot >= SLOT_MASK) return;
  Bits held = result.place == IN_SLOT ? register_tags(result.slot) : (Bits){0};
  uintptr_t address = is_memory(result) ? operand_address(step->op, step->registers, result.place) : 0;
  for (unsigned i = 0; i < result.extent / NAN_TAG_BYTES; i++) {
    bool is_written = i < result.size / NAN_TAG_BYTES, is_active = is_written && word_is_active(step, i);
    NanTag tag = is_active ? (NanTag)lane_of(tags, i, NAN_TAG_BYTES) : 0;
    if (address) store_tag(address + (size_t)i * NAN_TAG_BYTES, tag, &step->site);
    else if (is_active || !is_written || step->op->mask.zeroing)
      lane_set(&held, i, NAN_TAG_BYTES, tag_upright(tag) ? tag : 0);
  }
  if (result.place == IN_SLOT) register_set_tags(result.slot, &held);
}

// ---- Instructions ----

// The rule cleans each register in which it finds no undefined bit.
static void apply_rule(const Step *step) {
  rule_apply(step->op, step->registers);
  dirty_add(tagged);
}

static void report_integers(const Step *step, unsigned slot) {
  Bits tags = register_tags(slot);
  for (unsigned word = 0; word < SLOT_BYTES / NAN_TAG_BYTES; word++) {
    NanTag tag = (NanTag)lane_of(&tags, word, NAN_TAG_BYTES);
    bool is_active = slot < NO_REG || step->mask >> word * NAN_TAG_BYTES / step->op->rule.lane & 1;
    if (tag && tag_form(tag) == FORM_INTEGER && is_active) rs_nan_reaches(tag, SINK_INTEGER, NULL, &step->site);
  }
}

static void pass_in_frame(Step *step) {
  const Operation *op = step->op;
  Bits values[MAX_SOURCES];
  for (unsigned i = 0; i < op->source_count; i++) {
    values[i] = (Bits){0};
    operand_value(step, op->sources[i], &values[i]);
    load_tags(step, op->sources[i], &values[i], &step->in[i]);
  }
  lanes_pass_tags(step, values);
  FOR_EACH_SLOT(slot, summed_slots(op) & tagged) {
    Bits tags = register_tags((unsigned)slot);
    if (tag_form((NanTag)tags.words[0]) == FORM_INTEGER) tag_lane(&step->out[0], 0, 8, (NanTag)tags.words[0]);
  }
  apply_rule(step);
  for (unsigned i = op->result_count; i--;) store_tags(step, op->results[i], &step->out[i]);
}

static void pass_through_gather(Step *step) {
  const Operation *op = step->op;
  unsigned index_lane = op->rule.lane, lane = op->rule.out_lane;
  bool scatters = op->results[0].place == IN_MEMORY;
  unsigned slot = (scatters ? op->sources[op->source_count - 1] : op->results[0]).slot;
  Bits indices, tags = register_tags(slot);
  report_integers(step, op->index_slot);
  operand_value(step, (Operand){IN_SLOT, op->index_slot, .size = (uint8_t)(op->mask.lanes * index_lane)}, &indices);
  apply_rule(step);
  for (unsigned i = 0; i < op->mask.lanes; i++) {
    if (!(step->mask >> i & 1)) continue;
    uintptr_t word = step->address + lane - NAN_TAG_BYTES +
                     (uintptr_t)sign_extended(lane_of(&indices, i, index_lane), index_lane) * op->address.scale;
    NanTag tag = scatters ? tag_of_lane(&tags, i, lane) : nan_tag_at(word);
    if (scatters) store_tag(word, tag, &step->site);
    else if (tag && !nan_charge(tag)) nan_drop_tag(word), tag = 0;
    if (!scatters) tag_lane(&tags, i, lane, tag);
  }
  register_set_tags(slot, &tags);
}

static void pass_through_state(const Step *step) {
  bool restores = step->op->rule.variant == RESTORES;
  apply_rule(step);
  RegisterTags *all = registers_of_thread;
  if (!all) return;
  FOR_EACH_SLOT(slot, restores ? tagged & ~GENERAL_SLOTS : 0) register_set_tags((unsigned)slot, &(Bits){0});
  for (unsigned i = 0; i < ARGUMENT_VECTORS; i++) {
    if (!restores) all->saved[i] = register_tags(SLOT_VECTOR + i);
    else if (all->saved_at == step->address) register_set_tags(SLOT_VECTOR + i, &all->saved[i]);
  }
  all->saved_at = restores ? 0 : step->address;
}

// A NaN that lies forgotten in a register is charged too, so that it cannot slow a program for ever.
static void pass_through_zeroing(const Step *step) {
  apply_rule(step);
  FOR_EACH_SLOT(slot, tagged & 0xffffULL << SLOT_VECTOR) {
    Operand kept = {IN_SLOT, (uint8_t)slot, 0, step->op->rule.lane, step->op->rule.lane};
    Bits value, tags = {0};
    operand_value(step, kept, &value);
    load_tags(step, kept, &value, &tags);
    register_set_tags((unsigned)slot, &tags);
  }
}

bool rule_apply_with_tags(const Operation *op, const Registers *registers) {
  tagged &= cpu.dirty;
  if (!meets_tag(op, registers)) return false;
  COUNT(COUNTER_NAN_STEPS, 1);
  Step step = step_for(op, registers);
  FOR_EACH_SLOT(slot, op->address_slots & tagged) report_integers(&step, (unsigned)slot);
  switch (op->rule.class) {
  case RULE_X87: x87_pass_tags(&step, apply_rule); break;
  case RULE_GATHER: pass_through_gather(&step); break;
  case RULE_STATE: pass_through_state(&step); break;
  case RULE_ZERO_VECTORS: pass_through_zeroing(&step); break;
  default:
    if (op->rule.class < FIRST_WHOLE_RULE) pass_in_frame(&step);
    else apply_rule(&step);
  }
  return true;
}
