// lanes.c: the rules for vectors whose lanes are computed, and for mask registers.
#include "runtime/arch/x86_64/rules/step.h"

enum { BLOCK = 16 }; // wide instructions mostly repeat what they do in each block of this size

static unsigned data_sources(const Operation *op) {
  return op->source_count - (op->sources[op->source_count - 1].place == CONSTANT);
}

static unsigned lane_count(const Operation *op) {
  unsigned count = op->sources[data_sources(op) - 1].extent / op->rule.lane;
  return is_mask(op->results[0]) ? count : (unsigned)min_size(count, op->results[0].size / op->rule.out_lane);
}

static void spoil(Step *step, unsigned index) {
  if (is_mask(step->op->results[0])) step->out[0].words[0] |= 1ULL << index;
  else lane_spoil(&step->out[0], index, step->op->rule.out_lane);
}

void rule_lanewise(Step *step) {
  unsigned lane = step->op->rule.lane, parts = step->op->rule.variant & LOW_HALVES ? 2 : 1;
  for (unsigned i = lane_count(step->op); i--;)
    for (unsigned source = data_sources(step->op); source--;)
      if (lane_undefined(&step->in[source], parts * i, lane / parts)) spoil(step, i);
}

// The lanes above the first are those of the first source, unless a load has only one.
void rule_scalar(Step *step) {
  const Operation *op = step->op;
  unsigned count = data_sources(op);
  if (count > 1 && !is_mask(op->results[0])) {
    step->out[0].words[0] = step->in[0].words[0] & ~ones(op->rule.out_lane);
    step->out[0].words[1] = step->in[0].words[1];
  }
  for (unsigned source = op->rule.variant == ALL_SOURCES ? 0 : count - 1; source < count; source++) {
    uint64_t undefined = lane_of(&step->in[source], 0, op->rule.lane);
    if (op->rule.variant == MOVES) step->out[0].words[0] |= undefined;
    else if (undefined) spoil(step, 0);
    if (undefined && op->sources[source].place == IN_SLOT) step->origin = cpu.origins[op->sources[source].slot];
  }
}

// Calls `rule` with each pair of lanes; it returns the undefined bits of that lane of the result.
static void for_each_pair(Step *step, uint64_t (*rule)(const Operation *op, Partial a, Partial b)) {
  unsigned lane = step->op->rule.lane;
  Bits values[2];
  for (unsigned i = 0; i < 2; i++) operand_value(step, step->op->sources[i], &values[i]);
  for (unsigned i = lane_count(step->op); i--;) {
    Partial a = {lane_of(&values[0], i, lane), lane_of(&step->in[0], i, lane)};
    Partial b = {lane_of(&values[1], i, lane), lane_of(&step->in[1], i, lane)};
    if (!(a.undefined | b.undefined)) continue;
    uint64_t undefined = rule(step->op, a, b);
    if (!is_mask(step->op->results[0])) lane_set(&step->out[0], i, lane, undefined);
    else if (undefined) spoil(step, i);
  }
}

static uint64_t add_lane(const Operation *op, Partial a, Partial b) {
  bool subtracts = op->rule.variant & SUBTRACTS;
  return sum_undefined(a, subtracts ? inverted(b, op->rule.lane) : b, (Partial){subtracts, 0});
}

void rule_lane_add(Step *step) { for_each_pair(step, add_lane); }

// Compilers multiply narrow numbers in wide lanes whose upper halves hold anything, or are cancelled by a zero.
static uint64_t multiply_lane(const Operation *op, Partial a, Partial b) {
  if (op->rule.variant != ADDS_PAIRS) return product_undefined(a, b);
  uint64_t low = ones(op->rule.lane / 2), undefined = a.undefined | b.undefined;
  bool in_low = undefined & low && most(a) & low && most(b) & low;
  return in_low || (undefined & ~low && most(a) & ~low && most(b) & ~low) ? ~0ULL : 0;
}

void rule_lane_multiply(Step *step) { for_each_pair(step, multiply_lane); }

// In each block, the constant's high half picks the lanes that are summed, and its low half those that get the sum.
void rule_dot_product(Step *step) {
  unsigned lane = step->op->rule.lane, per_block = BLOCK / lane;
  uint64_t picks = step->op->immediate;
  for (unsigned i = lane_count(step->op); i--;) {
    if (!(picks >> (4 + i % per_block) & 1) || !(lane_of(&step->in[0], i, lane) | lane_of(&step->in[1], i, lane)))
      continue;
    for (unsigned to = 0; to < per_block; to++)
      if (picks >> to & 1) spoil(step, i - i % per_block + to);
  }
}

static Partial in_order(const Operation *op, Partial x) {
  return op->rule.variant & SIGNED ? biased(x, op->rule.lane) : x;
}
static bool greater_is_known(Partial a, Partial b) { return least(a) > most(b) || most(a) <= least(b); }

static uint64_t compare_lane(const Operation *op, Partial a, Partial b) {
  enum { IF_EQUAL, IF_LESS, IF_LESS_OR_EQUAL, IF_NEVER }; // the next four predicates are their negations
  unsigned kind = op->rule.variant & ~SIGNED;
  unsigned predicate = kind == BY_PREDICATE ? op->immediate & 3 : kind == EQUAL ? IF_EQUAL : IF_LESS_OR_EQUAL;
  a = in_order(op, a);
  b = in_order(op, b);
  bool known = kind == ANY_BIT         ? (least(a) & least(b)) || !(most(a) & most(b))
               : predicate == IF_EQUAL ? known_to_differ(a, b)
               : predicate == IF_LESS  ? greater_is_known(b, a)
                                       : predicate == IF_NEVER || greater_is_known(a, b);
  return known ? 0 : ~0ULL;
}

void rule_lane_compare(Step *step) { for_each_pair(step, compare_lane); }

// The minimum of a defined zero and anything is defined, which is how strings are searched for their end.
static uint64_t extreme_lane(const Operation *op, Partial a, Partial b) {
  bool larger = op->rule.variant & LARGER;
  a = in_order(op, a);
  b = in_order(op, b);
  if (most(a) <= least(b)) return (larger ? b : a).undefined;
  if (most(b) <= least(a)) return (larger ? a : b).undefined;
  return a.undefined | b.undefined | (a.value ^ b.value);
}

void rule_lane_extreme(Step *step) { for_each_pair(step, extreme_lane); }

// Each lane of the sources gives half a lane: the first source's fill the low half of a block, the second's the high.
void rule_pack(Step *step) {
  unsigned lane = step->op->rule.lane, size = step->op->results[0].size;
  unsigned per_block = (unsigned)min_size(size, BLOCK) / lane;
  for (unsigned source = 0; source < 2; source++)
    for (unsigned i = 0; i < size / lane; i++)
      if (lane_undefined(&step->in[source], i, lane))
        lane_spoil(&step->out[0], (2 * (i / per_block) + source) * per_block + i % per_block, lane / 2);
}

void rule_blend(Step *step) {
  unsigned lane = step->op->rule.lane;
  Bits values[3];
  for (unsigned i = 0; i < 3; i++) operand_value(step, step->op->sources[i], &values[i]);
  for (unsigned i = lane_count(step->op); i--;) {
    uint64_t undefined = lane_of(&step->in[!!(lane_of(&values[2], i, lane) & sign_bit(lane))], i, lane);
    if (lane_of(&step->in[2], i, lane) & sign_bit(lane))
      undefined = lane_of(&step->in[0], i, lane) | lane_of(&step->in[1], i, lane) |
                  (lane_of(&values[0], i, lane) ^ lane_of(&values[1], i, lane));
    lane_set(&step->out[0], i, lane, undefined);
  }
}

void rule_sign_bits(Step *step) {
  unsigned lane = step->op->rule.lane;
  for (unsigned i = 0; i < step->op->sources[0].size / lane; i++)
    step->out[0].words[0] |= (uint64_t)(step->in[0].bytes[(i + 1) * lane - 1] >> 7) << i;
}

void rule_mask_to_lanes(Step *step) {
  for (unsigned i = 0; i < step->op->results[0].size / step->op->rule.lane; i++)
    if (step->in[0].words[0] >> i & 1) spoil(step, i);
}

void rule_mask_join(Step *step) {
  unsigned half = step->op->rule.lane / 2;
  step->out[0].words[0] = step->in[0].words[0] << 8 * half | (step->in[1].words[0] & ones(half));
}

// ZF and CF each say whether some function of the two sources is zero throughout. One defined one settles that.
void rule_test_bits(Step *step) {
  const Operation *op = step->op;
  const uint8_t a = TABLE_FIRST, b = TABLE_SECOND;
  bool by_or = op->rule.variant == OR_TESTS;
  const struct {
    uint8_t table, flag;
  } tests[] = {{by_or ? a | b : a & b, ZF}, {by_or ? (uint8_t) ~(a | b) : ~a & b, CF}};
  unsigned size = op->sources[0].size;
  uint64_t counted = op->rule.variant == SIGN_TESTS ? sign_bit(op->rule.lane) | sign_bit(8) : ones(size);
  Bits values[2];
  for (unsigned i = 0; i < 2; i++) operand_value(step, op->sources[i], &values[i]);
  for (unsigned test = 0; test < COUNT_OF(tests); test++) {
    uint64_t known = 0, undefined = 0;
    for (unsigned word = 0; 8 * word < size; word++) {
      Partial result = bitwise(tests[test].table, (Partial){values[0].words[word], step->in[0].words[word]},
                               (Partial){values[1].words[word], step->in[1].words[word]}, (Partial){0, 0});
      known |= least(result) & counted;
      undefined |= result.undefined & counted;
    }
    if (undefined && !known) step->flags |= tests[test].flag;
  }
}

// What lies beyond the end of either string does not count. It ends at a defined zero, or at the length in a register.
void rule_text_compare(Step *step) {
  enum { IMPLICIT_SOURCES = 3 };
  const Operation *op = step->op;
  unsigned lane = op->immediate & 1 ? 2 : 1;
  for (unsigned source = 0; source < 2; source++) {
    Bits text;
    operand_value(step, op->sources[source], &text);
    uint64_t length = 0;
    if (op->source_count > IMPLICIT_SOURCES) {
      int64_t given =
          sign_extended(source_word(step, IMPLICIT_SOURCES + source), op->sources[IMPLICIT_SOURCES + source].size);
      length = given < 0 ? -(uint64_t)given : (uint64_t)given;
    } else {
      while (length < BLOCK / lane &&
             lane_of(&text, (unsigned)length, lane) | lane_of(&step->in[source], (unsigned)length, lane))
        length++;
    }
    for (; length < BLOCK / lane; length++) lane_set(&step->in[source], (unsigned)length, lane, 0);
  }
  rule_general(step);
}
