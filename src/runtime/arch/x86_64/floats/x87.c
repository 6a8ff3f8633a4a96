// x87.c: NaNs in the x87's registers. Each has one tag, by its physical number, as it has one shadow.
#include "runtime/arch/x86_64/floats/floats.h"

enum { REGISTERS = 8, INVALID_FLAG = 1, TAG_WORD_AT = 4, EXTENDED_BYTES = 10, TOP_EXPONENT = 0x7fff };
static const uint64_t INFINITE = 0x7ff0000000000000;

// As fxsave leaves it.
typedef struct {
  _Alignas(16) uint16_t control;
  uint16_t status;
  uint8_t pointers[28];
  uint8_t stack[REGISTERS][16];
  uint8_t rest[352];
} State;

static unsigned state_read(State *state) {
  __asm__ volatile("fxsave %0" : "=m"(*state));
  return state->status >> 11 & 7;
}

// Cuts the mantissa short. A number stays one, and is zero only if it was.
uint64_t extended_as_double(const void *value) {
  enum { REBIAS = 16383 - 1023, LARGEST = 0x7fe };
  uint64_t mantissa = load_word(value), top = ((const uint8_t *)value)[8] | (unsigned)((const uint8_t *)value)[9] << 8;
  int64_t exponent = (int64_t)(top & TOP_EXPONENT);
  exponent = exponent == TOP_EXPONENT ? LARGEST + 1 : mantissa ? smaller(larger(exponent - REBIAS, 1), LARGEST) : 0;
  return top >> 15 << 63 | (uint64_t)exponent << 52 | mantissa << 1 >> 12;
}

static bool on_stack(Operand operand) { return operand.place == IN_SLOT && operand.slot == SLOT_X87; }
static unsigned depth_of(Operand operand) { return operand.offset / 8U; }
static uint64_t *tag_at(Bits *tags, unsigned top, unsigned depth) { return &tags->words[(top + depth) % REGISTERS]; }
static uintptr_t tag_word(const Step *step, Operand operand) {
  return step->address + (operand.size == NAN_TAG_BYTES ? 0 : TAG_WORD_AT);
}

// An operand as a double, but for the value of one in single precision that is neither zero nor infinite nor a NaN.
static uint64_t value_of(const Step *step, const State *state, Operand operand, unsigned popped) {
  if (on_stack(operand)) return extended_as_double(state->stack[(depth_of(operand) - popped) % REGISTERS]);
  if (operand.size == EXTENDED_BYTES) return extended_as_double((const void *)step->address);
  uint64_t value = 0;
  memcpy(&value, (const void *)step->address, min_size(operand.size, sizeof value));
  if (operand.size == sizeof value) return value;
  return (value >> 23 & 0xff) == 0xff ? INFINITE | value << 41 >> 12 : value << 33 >> 33;
}

static bool is_number(Operand operand) {
  return on_stack(operand) || (operand.place == IN_MEMORY && operand.size >= 4 && operand.size <= EXTENDED_BYTES);
}

// As in lanes.c, a NaN that has no tag takes the blame from one that has.
static NanTag sources_tag(const Step *step, const State *state, Bits *tags, unsigned top) {
  const Operation *op = step->op;
  NanTag oldest = 0;
  bool has_untagged = false;
  for (const Operand *source = op->sources; source < op->sources + op->source_count; source++) {
    if (!is_number(*source)) continue;
    uint64_t value = value_of(step, state, *source, 0);
    NanTag tag =
        on_stack(*source) ? (NanTag)*tag_at(tags, top, depth_of(*source)) : nan_tag_at(tag_word(step, *source));
    if (tag && value_is_nan(value, sizeof value) && nan_charge(tag)) {
      if (!oldest || nan_is_older(tag, oldest)) oldest = tag;
      continue;
    }
    has_untagged |= value_is_nan(value, sizeof value);
    if (on_stack(*source)) *tag_at(tags, top, depth_of(*source)) = 0;
    else nan_drop_tag(tag_word(step, *source));
  }
  return has_untagged || oldest != tag_upright(oldest) ? 0 : tag_in_form(oldest, FORM_EXTENDED);
}

static void store_results(const Step *step, Bits *tags, unsigned top, NanTag tag) {
  const Operation *op = step->op;
  unsigned variant = op->rule.variant;
  if (tag && float_rows[op->floats].kind == FLOAT_X87_MAKES) nan_note_spread(tag, false);
  for (const Operand *result = op->results; result < op->results + op->result_count; result++) {
    if (on_stack(*result) && !(variant & PUSHES)) *tag_at(tags, top, depth_of(*result)) = tag;
    if (result->place != IN_MEMORY) continue;
    if (float_rows[op->floats].kind == FLOAT_X87_TO_INTEGER) rs_nan_reaches(tag, SINK_INTEGER, NULL, &step->site);
    else if (is_number(*result))
      rs_nan_put_tag(tag_word(step, *result) + NAN_TAG_BYTES - 1, tag_in_form(tag, form_of_size(result->size)));
  }
  if (variant & PUSHES) *tag_at(tags, top, REGISTERS - 1) = tag;
  if (variant & POPS) *tag_at(tags, top, 0) = 0;
  if (variant & POPS_TWICE) *tag_at(tags, top, 1) = 0;
}

void x87_pass_tags(Step *step, void (*apply_rule)(const Step *step)) {
  const Operation *op = step->op;
  State state;
  unsigned top = state_read(&state);
  Bits tags = op->rule.variant & EMPTIES ? (Bits){0} : register_tags(SLOT_X87);
  NanTag tag = op->rule.variant & SWAPS ? 0 : sources_tag(step, &state, &tags, top);
  apply_rule(step);
  if (op->rule.variant & SWAPS) {
    uint64_t *other = tag_at(&tags, top, depth_of(op->sources[0]) | depth_of(op->sources[1])), held = *other;
    *other = *tag_at(&tags, top, 0);
    *tag_at(&tags, top, 0) = held;
  } else {
    store_results(step, &tags, top, tag);
  }
  register_set_tags(SLOT_X87, &tags);
}

// ---- Results ----

static Operand stack_result(const Operation *op) {
  Operand result = op->results[0];
  for (unsigned i = 1; i < op->result_count; i++)
    if (on_stack(op->results[i]) && (!on_stack(result) || op->results[i].offset > result.offset))
      result = op->results[i];
  return result;
}

unsigned x87_result_depth(const Operation *op) {
  unsigned depth = depth_of(stack_result(op));
  return depth && op->rule.variant & POPS ? depth - 1 : depth;
}

// One operand is gone, and may have been a NaN that has no tag. The other must be one from which a NaN can be made.
static bool describe(const Step *step, const State *state, Calculation *calculation) {
  const Operation *op = step->op;
  const char *text = float_rows[op->floats].text;
  for (const Operand *source = op->sources; source < op->sources + op->source_count; source++) {
    if ((!on_stack(*source) && source->place != IN_MEMORY) ||
        (on_stack(*source) && source->offset == stack_result(op).offset))
      continue;
    uint64_t size = value_of(step, state, *source, !!(op->rule.variant & POPS)) << 1 >> 1;
    if (size > INFINITE || (size && size != INFINITE && !starts_with(text, "log"))) return false;
    if (strchr(text, '/')) text = size ? "inf / inf" : "0 / 0";
  }
  format_text(calculation->text, sizeof calculation->text, "%s", text);
  return state->status & INVALID_FLAG;
}

bool x87_note_result(const Step *step) {
  State state;
  unsigned top = state_read(&state), depth = x87_result_depth(step->op);
  Bits tags = register_tags(SLOT_X87);
  uint64_t *tag = tag_at(&tags, top, depth);
  Calculation calculation = {0};
  if (*tag || *tag_at(&tags, top, 0)) return true;
  if (extended_as_double(state.stack[depth]) != default_nan(sizeof(double)) || !describe(step, &state, &calculation))
    return false;
  *tag = tag_in_form(nan_made_at(&calculation, &step->site), FORM_EXTENDED);
  register_set_tags(SLOT_X87, &tags);
  return *tag;
}

NanTag x87_top_tag(void) {
  State state;
  Bits tags = register_tags(SLOT_X87);
  NanTag tag = (NanTag)*tag_at(&tags, state_read(&state), 0);
  uint64_t value = extended_as_double(state.stack[0]);
  return tag && value_is_nan(value, sizeof value) ? tag : nan_by_bits(value, sizeof value);
}

void x87_tag_top(NanTag tag) {
  State state;
  Bits tags = register_tags(SLOT_X87);
  uint64_t *top = tag_at(&tags, state_read(&state), 0);
  if (value_is_nan(extended_as_double(state.stack[0]), sizeof(double))) *top = tag;
  register_set_tags(SLOT_X87, &tags);
}
