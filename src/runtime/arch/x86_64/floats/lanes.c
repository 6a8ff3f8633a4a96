// lanes.c: how tags pass from an instruction's sources to its results.
#include "runtime/arch/x86_64/floats/floats.h"
#include "runtime/modules/modules.h"

enum { BLOCK = 16 };

unsigned input_bytes(const Operation *op) { return op->rule.class == RULE_PACK ? op->rule.lane / 2U : op->rule.lane; }

unsigned output_bytes(const Operation *op) {
  if (op->rule.class == RULE_GENERAL) return op->results[0].size;
  return op->rule.class == RULE_PACK ? input_bytes(op) : op->rule.out_lane;
}

static unsigned data_sources(const Operation *op) {
  return op->source_count - (op->sources[op->source_count - 1].place == CONSTANT);
}

unsigned output_lanes(const Operation *op) {
  if (op->rule.class == RULE_GENERAL || op->rule.class == RULE_SCALAR) return 1;
  return (unsigned)min_size(op->results[0].size / output_bytes(op),
                            op->sources[data_sources(op) - 1].extent / input_bytes(op));
}

uint64_t invalid_result(const Operation *op) {
  return float_rows[op->floats].kind == FLOAT_TO_INTEGER ? sign_bit(output_bytes(op)) : default_nan(output_bytes(op));
}

static void add_input(LaneInputs *inputs, unsigned source, unsigned lane) {
  inputs->list[inputs->count++] = (__typeof__(*inputs->list)){(uint8_t)source, (uint8_t)lane};
}

LaneInputs lane_inputs(const Operation *op, unsigned lane) {
  LaneInputs inputs = {0};
  unsigned sources = data_sources(op), per_block = BLOCK / input_bytes(op), first = lane - lane % per_block;
  if (op->rule.class == RULE_PACK) {
    for (unsigned i = 0; i < 2; i++)
      add_input(&inputs, 2 * (lane - first) / per_block, first + (2 * lane + i) % per_block);
  } else if (op->rule.class == RULE_DOT_PRODUCT) {
    for (unsigned i = 0; i < 2 * per_block && op->immediate >> (lane - first) & 1; i++)
      if (op->immediate >> (4 + i / 2) & 1) add_input(&inputs, i % 2, first + i / 2);
  } else {
    bool last_only = op->rule.class == RULE_SCALAR && op->rule.variant == LAST_SOURCE;
    for (unsigned source = last_only ? sources - 1 : 0; source < sources; source++) add_input(&inputs, source, lane);
  }
  return inputs;
}

void tag_lane(Bits *tags, unsigned lane, unsigned bytes, NanTag tag) {
  bool fills = tag && tag_form(tag) == FORM_INTEGER;
  lane_set(tags, lane, bytes, fills ? tag : 0);
  lane_set(tags, tag_index(lane, bytes), NAN_TAG_BYTES, tag);
}

bool value_is_nan(uint64_t value, unsigned bytes) {
  return (value & ~sign_bit(bytes)) > (bytes == 4 ? 0x7f800000 : 0x7ff0000000000000);
}

static bool is_integer(NanTag tag) { return tag && tag_form(tag) == FORM_INTEGER; }

// A result that a fill value would have made a NaN anyway owes nothing to arithmetic.
static NanTag arithmetic_tag(const Step *step, const Bits *values, unsigned lane) {
  LaneInputs inputs = lane_inputs(step->op, lane);
  unsigned bytes = input_bytes(step->op);
  NanTag oldest = 0;
  uint64_t oldest_value = 0;
  for (unsigned i = float_rows[step->op->floats].kind == FLOAT_PICKS; i < inputs.count; i++) {
    NanTag tag = tag_of_lane(&step->in[inputs.list[i].source], inputs.list[i].lane, bytes);
    uint64_t value = lane_of(&values[inputs.list[i].source], inputs.list[i].lane, bytes);
    if (!value_is_nan(value, bytes)) continue;
    if (!tag || tag != tag_upright(tag)) return 0;
    if (!oldest || nan_is_older(tag, oldest)) oldest = tag, oldest_value = value;
  }
  if (oldest) nan_note_spread(oldest, oldest_value != default_nan(bytes));
  return oldest;
}

// libmvec converts every lane, and then computes the special ones again.
NanTag integer_tag(NanTag tag, const Site *site) {
  const Module *module = tag ? module_at(site->pc) : NULL;
  return module && module->kind == LIBRARY_VECTOR_MATH ? 0 : nan_converted(tag, site);
}

static void pass_through_arithmetic(Step *step, const Bits *values) {
  const Operation *op = step->op;
  unsigned bytes = output_bytes(op);
  for (unsigned lane = output_lanes(op); lane--;) {
    NanTag tag = arithmetic_tag(step, values, lane);
    tag_lane(&step->out[0], lane, bytes,
             float_rows[op->floats].kind == FLOAT_TO_INTEGER ? integer_tag(tag, &step->site)
                                                             : tag_in_form(tag, form_of_size(bytes)));
  }
}

// Logic selects lanes and changes signs. A word keeps its tag if no more than that has happened to it.
static void pass_through_logic(Step *step, const Bits *values) {
  const Operation *op = step->op;
  unsigned count = op->source_count > 2 ? 3 : 2;
  for (unsigned word = 0; word < op->results[0].size / NAN_TAG_BYTES; word++) {
    Partial parts[3] = {{0}};
    for (unsigned i = 0; i < count; i++) parts[i].value = lane_of(&values[i], word, NAN_TAG_BYTES);
    uint32_t result = (uint32_t)bitwise(op->rule.variant, parts[0], parts[1], parts[2]).value;
    for (unsigned i = 0; i < count; i++) {
      NanTag tag = (NanTag)lane_of(&step->in[i], word, NAN_TAG_BYTES);
      if (tag && !((result ^ (uint32_t)parts[i].value) << !is_integer(tag)) && result)
        lane_set(&step->out[0], word, NAN_TAG_BYTES, tag);
    }
  }
}

// Compilers convert ahead of the test that guards a conversion, so a meaningless integer is a fault only once it is
// stored or used. Until then, what is computed from it is as meaningless.
static void pass_integers(Step *step) {
  const Operation *op = step->op;
  bool is_used = float_rows[op->floats].kind == FLOAT_FROM_INTEGER || !op->result_count;
  for (unsigned source = 0; source < op->source_count; source++)
    for (unsigned word = 0; word < op->sources[source].size / NAN_TAG_BYTES; word++) {
      NanTag tag = (NanTag)lane_of(&step->in[source], word, NAN_TAG_BYTES);
      if (!is_integer(tag)) continue;
      if (is_used) rs_nan_reaches(tag, SINK_INTEGER, NULL, &step->site);
      else if (is_vector(op->results[0])) lane_set(&step->out[0], word, NAN_TAG_BYTES, tag);
      else if (!is_mask(op->results[0])) tag_lane(&step->out[0], 0, sizeof(uint64_t), tag);
    }
}

static bool has_integer(const Bits *tags) { return is_integer((NanTag)tags->words[0]); }

// The rules for undefined bits move tags as well. Whatever steers them must hold none.
static bool pass_through_move(Step *step) {
  const Operation *op = step->op;
  switch (op->rule.class) {
  case RULE_COPY: rule_copy(step); return true;
  case RULE_EXCHANGE: rule_exchange(step); return true;
  case RULE_BYTE_SWAP: rule_byte_swap(step); return true;
  case RULE_MOVE_IF: step->out[0] = step->in[condition_holds(step->registers->flags, op->condition)]; return true;
  case RULE_BLEND:
    step->in[2] = (Bits){0};
    rule_blend(step);
    return true;
  case RULE_REPLAY:
    if (op->rule.variant & CONTROL_BITS) step->in[(op->rule.variant & CONTROL_BITS) - 1] = (Bits){0};
    rule_replay(step);
    return true;
  case RULE_SHIFT: // as when two floats are passed in one register
    if (has_integer(&step->in[0])) return false;
    step->in[op->source_count - 1] = (Bits){0};
    rule_shift(step);
    return true;
  case RULE_SCALAR:
    if (op->rule.variant == MOVES) rule_scalar(step);
    return op->rule.variant == MOVES;
  default: return false;
  }
}

// The instruction neither moves its operand nor computes with it.
static void note_examined(const Step *step) {
  const Operation *op = step->op;
  unsigned last = data_sources(op) - 1, size = op->rule.class == RULE_SCALAR ? op->rule.lane : op->sources[last].size;
  for (unsigned word = 0; word < size / NAN_TAG_BYTES; word++) {
    NanTag tag = (NanTag)(lane_of(&step->in[last], word, NAN_TAG_BYTES) ?: lane_of(&step->in[0], word, NAN_TAG_BYTES));
    if (!tag || is_integer(tag)) continue;
    if (!nan_is_reported(tag) && python_is_formatting(&step->site)) rs_nan_reaches(tag, SINK_TEXT, NULL, &step->site);
    return;
  }
}

void lanes_pass_tags(Step *step, const Bits values[MAX_SOURCES]) {
  const Operation *op = step->op;
  FloatKind kind = float_rows[op->floats].kind;
  if (!op->source_count || (op->result_count && pass_through_move(step))) return;
  if (op->rule.class == RULE_SCALAR && data_sources(op) > 1 && is_vector(op->results[0])) {
    step->out[0] = step->in[0];
    lane_set(&step->out[0], 0, op->rule.out_lane, 0);
  }
  if ((kind == FLOAT_NONE || kind == FLOAT_COMPARES) && data_sources(op)) note_examined(step);
  if (kind >= FLOAT_MAKES && kind <= FLOAT_TO_INTEGER) pass_through_arithmetic(step, values);
  else if (op->rule.class == RULE_BITWISE && op->result_count) pass_through_logic(step, values);
  else pass_integers(step);
}
