// results.c: what happens when translated code has seen a NaN come about, or is about to print a number.
#include "runtime/arch/x86_64/floats/floats.h"
#include "runtime/check/report.h"
#include "runtime/modules/unwind.h"
#include "runtime/translator/backend.h"
#include "runtime/translator/translator.h"

THREAD_LOCAL MathCall math_call;

static uint64_t first_lane(const Step *step, unsigned slot, unsigned bytes) {
  Bits value;
  operand_value(step, (Operand){IN_SLOT, (uint8_t)slot, .size = 16}, &value);
  return lane_of(&value, 0, bytes);
}

// ---- libm ----

static Site caller_of_libm(const Site *site) {
  Walk walk = walk_from(site, NULL);
  Frame frame;
  while (walk.site.sp <= math_call.sp)
    if (!walk_next(&walk, &frame)) return *site;
  return walk.site;
}

// The instruction by which libm raises the exception says nothing to the user, and its result may not be the one that
// is returned.
NanTag nan_made_at(const Calculation *calculation, const Site *site) {
  enum { LONG_DOUBLE_BYTES = 16 };
  if (scope_of(site) != SCOPE_ALL) return 0;
  const Module *module = module_at(site->pc);
  if (!module || module->kind != LIBRARY_MATH || site->sp > math_call.sp) return nan_made(calculation, site);
  Calculation call;
  unsigned count = math_function_at(module->code.start + math_call.entry, &call)
                       ?: math_function_at(module->code.start + math_call.previous, &call);
  if (!count) return nan_made(calculation, site);
  NanForm form = form_of_size(call.operand_bytes);
  call.operand_bytes = min_size(call.operand_bytes, sizeof(double));
  for (size_t i = 0; i < count; i++) {
    call.operands[i] = form == FORM_EXTENDED
                           ? extended_as_double((const char *)math_call.sp + sizeof(uintptr_t) + i * LONG_DOUBLE_BYTES)
                           : math_call.arguments[i][0] & ones((unsigned)call.operand_bytes);
    if (value_is_nan(call.operands[i], (unsigned)call.operand_bytes)) return 0;
  }
  Site caller = caller_of_libm(site);
  math_call.made = tag_in_form(math_call.made ?: nan_made(&call, &caller), form);
  if (math_call.made) note_libm_return(load_word((const void *)math_call.sp));
  return math_call.made;
}

static void tag_libm_result(const Step *step) {
  NanTag tag = math_call.made;
  math_call.made = 0;
  if (step->site.sp != math_call.sp + sizeof(uintptr_t)) return;
  unsigned bytes = tag_form(tag) == FORM_SINGLE ? 4 : 8;
  Bits tags = {0};
  if (tag_form(tag) == FORM_EXTENDED) {
    x87_tag_top(tag);
  } else if (value_is_nan(first_lane(step, SLOT_VECTOR, bytes), bytes)) {
    tag_lane(&tags, 0, bytes, tag);
    register_set_tags(SLOT_VECTOR, &tags);
  }
}

// ---- SSE and AVX ----

static void sources_as_they_were(const Step *step, Bits values[MAX_SOURCES]) {
  const Operation *op = step->op;
  const void *old = (const void *)(step->site.sp + (uintptr_t)OLD_RESULT_AT);
  Registers before = *step->registers;
  if (!is_vector(op->results[0])) before.general[op->results[0].slot] = load_word(old);
  Step earlier = step_for(op, &before);
  for (unsigned i = 0; i < op->source_count; i++) {
    if (op->sources[i].place == IN_SLOT && op->sources[i].slot == op->results[0].slot)
      memcpy(&values[i], old, op->sources[i].size);
    else operand_value(&earlier, op->sources[i], &values[i]);
  }
}

static NanTag tag_for_lane(const Step *step, const Bits *values, unsigned lane) {
  const FloatRow *row = &float_rows[step->op->floats];
  LaneInputs inputs = lane_inputs(step->op, lane);
  unsigned bytes = input_bytes(step->op);
  Calculation calculation = {.operand_bytes = bytes};
  for (unsigned i = 0; i < inputs.count; i++) {
    unsigned input = row->order[0] != row->order[1] ? row->order[i] : i;
    uint64_t value = lane_of(&values[inputs.list[input].source], inputs.list[input].lane, bytes);
    if (row->kind == FLOAT_TO_INTEGER) return integer_tag(nan_by_bits(value, bytes), &step->site);
    if (value_is_nan(value, bytes)) return 0;
    if (i < NAN_OPERANDS) calculation.operands[i] = value;
  }
  format_text(calculation.text, sizeof calculation.text, "%s", row->text);
  return tag_in_form(nan_made_at(&calculation, &step->site), form_of_size(bytes));
}

// Returns whether the result holds a NaN that is followed.
static bool note_result(const Step *step) {
  const Operation *op = step->op;
  unsigned bytes = output_bytes(op);
  Bits values[MAX_SOURCES], result, tags = register_tags(op->results[0].slot);
  bool is_followed = false;
  sources_as_they_were(step, values);
  operand_value(step, op->results[0], &result);
  for (unsigned lane = 0; lane < output_lanes(op); lane++) {
    if (lane_of(&result, lane, bytes) != invalid_result(op)) continue;
    if (!tag_of_lane(&tags, lane, bytes) && step->mask >> lane & 1)
      tag_lane(&tags, lane, bytes, tag_for_lane(step, values, lane));
    is_followed |= tag_of_lane(&tags, lane, bytes) != 0;
  }
  register_set_tags(op->results[0].slot, &tags);
  return is_followed;
}

// ---- Text ----

static NanTag tag_of_double(const Step *step, unsigned slot) {
  Bits tags = register_tags(slot);
  uint64_t value = first_lane(step, slot, sizeof value);
  NanTag tag = tag_of_lane(&tags, 0, sizeof value);
  return tag_fits(tag, (uint32_t)(value >> 32)) ? tag : nan_by_bits(value, sizeof value);
}

static void check_formatted(const Step *step) {
  const Site *site = &step->site;
  Formatter formatter = formatter_at(site->pc);
  uintptr_t arguments[REGISTER_ARGUMENTS];
  if (scope_of(site) != SCOPE_ALL) return;
  for (unsigned i = 0; i < REGISTER_ARGUMENTS; i++) arguments[i] = step->registers->general[ARGUMENT_REGISTERS[i]];
  unsigned slot = formatter ? SLOT_VECTOR : step->op->sources[0].slot;
  if (formatter && formatter != FORMATS_FLOAT_ARGUMENT) formatter_check(formatter, arguments, site);
  else rs_nan_reaches(slot == SLOT_X87 ? x87_top_tag() : tag_of_double(step, slot), SINK_TEXT, NULL, site);
}

bool float_exit_taken(const Exit *exit, Registers *registers) {
  static const Operation none = {.address = {.base = NO_REG, .index = NO_REG}};
  if (exit->entry == FLOAT_ARM) return trap_arm(exit->pc), false;
  if (exit->entry == FLOAT_RELEASE) return float_trap_release(), true;
  Step step = step_for(exit->op ?: &none, registers);
  if (exit->entry == FLOAT_FORMATS) return check_formatted(&step), true;
  if (exit->entry == FLOAT_LIBM_RETURN) return tag_libm_result(&step), false;
  bool is_followed = exit->entry == FLOAT_RESULT ? note_result(&step) : x87_note_result(&step);
  if (!is_followed) note_idle_test(exit->pc);
  registers->pc += exit->length;
  return !is_followed;
}
