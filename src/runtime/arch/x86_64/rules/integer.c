// integer.c: the rules for moves, logic and arithmetic on whole registers.
#include "runtime/arch/x86_64/rules/step.h"

static const Partial NOTHING = {0, 0};

static unsigned width(const Step *step) {
  return (step->op->result_count ? step->op->results : step->op->sources)->size;
}

void rule_general(Step *step) {
  const Operation *op = step->op;
  bool any = flags_undefined() & op->flags_read;
  for (unsigned i = 0; i < op->source_count; i++) any |= lane_undefined(&step->in[i], 0, op->sources[i].size);
  if (!any) return;
  for (unsigned i = 0; i < op->result_count; i++) lane_spoil(&step->out[i], 0, op->results[i].size);
  step->flags = ALL_FLAGS;
}

void rule_defined(Step *step) { (void)step; }

void rule_copy(Step *step) {
  unsigned last = step->op->source_count - 1U, size = step->op->sources[last].size;
  for (unsigned word = 0; 8 * word < size; word++) step->out[0].words[word] = step->in[last].words[word];
}

void rule_sign_extend(Step *step) {
  step->out[0].words[0] = (uint64_t)sign_extended(step->in[0].words[0], step->op->sources[0].size);
}

void rule_sign_fill(Step *step) {
  step->out[0].words[0] = (uint64_t)(sign_extended(step->in[0].words[0], step->op->sources[0].size) >> 63);
}

void rule_exchange(Step *step) {
  step->out[0].words[0] = step->in[1].words[0];
  step->out[1].words[0] = step->in[0].words[0];
}

void rule_byte_swap(Step *step) {
  step->out[0].words[0] = __builtin_bswap64(step->in[0].words[0]) >> (64 - 8 * width(step));
}

void rule_flags_out(Step *step) { step->out[0].words[0] = flags_undefined() ? flags_undefined() | AF : 0; }

// Sets the first result, and the flags that describe it.
static void set_result(Step *step, Partial result) {
  unsigned size = width(step);
  result.value &= ones(size);
  result.undefined &= ones(size);
  step->out[0].words[0] = result.undefined;
  if (result.undefined && !least(result)) step->flags |= ZF;
  if (result.undefined & sign_bit(size)) step->flags |= SF;
  if (result.undefined & 0xff) step->flags |= PF | AF;
}

void rule_bitwise(Step *step) {
  const Operation *op = step->op;
  unsigned count = op->source_count > 2 ? 3 : 2, size = width(step);
  Bits values[3];
  for (unsigned i = 0; i < count; i++) operand_value(step, op->sources[i], &values[i]);
  for (unsigned word = (size + 7) / 8; word--;) {
    Partial parts[3] = {NOTHING, NOTHING, NOTHING};
    for (unsigned i = 0; i < count; i++) parts[i] = (Partial){values[i].words[word], step->in[i].words[word]};
    Partial result = bitwise(op->rule.variant, parts[0], parts[1], parts[2]);
    if (size <= 8) set_result(step, result);
    else step->out[0].words[word] = result.undefined;
  }
}

// A subtraction is a + ~b + 1. Each flag is a test of the true sum, and is defined when both extremes agree on it.
static void add_with_flags(Step *step, Partial a, Partial b, Partial carry) {
  typedef __int128 Wide;
  unsigned size = width(step);
  set_result(step, (Partial){a.value + b.value + carry.value, sum_undefined(a, b, carry)});
  Wide full = (Wide)ones(size) + 1, half = sign_bit(size);
  Wide low = (Wide)least(a) + least(b) + least(carry), high = (Wide)most(a) + most(b) + most(carry);
  Wide signed_low = (Wide)least(biased(a, size)) + least(biased(b, size)) + least(carry) - full;
  Wide signed_high = (Wide)most(biased(a, size)) + most(biased(b, size)) + most(carry) - full;
  if ((low < full) != (high < full)) step->flags |= CF;
  if ((signed_low < -half) != (signed_high < -half) || (signed_low < half) != (signed_high < half)) step->flags |= OF;
  if ((signed_low < 0) == (signed_high < 0)) step->decided |= IS_L;
  bool plain_subtraction = step->op->rule.variant & SUBTRACTS && least(carry);
  if (!plain_subtraction) return;
  if ((signed_low <= 0) == (signed_high <= 0)) step->decided |= IS_LE;
  if ((low <= full) == (high <= full)) step->decided |= IS_BE;
  if (known_to_differ(a, inverted(b, size))) step->flags &= ~(unsigned)ZF;
}

void rule_add(Step *step) {
  unsigned variant = step->op->rule.variant;
  Partial a = source_partial(step, 0), b = {1, 0}, carry = NOTHING;
  if (variant & FROM_ZERO) b = a, a = NOTHING;
  else if (!(variant & BY_ONE)) b = source_partial(step, 1);
  b.value &= ones(width(step));
  if (variant & WITH_CARRY) carry = (Partial){step->registers->flags & CF, flags_undefined() & CF};
  if (variant & SUBTRACTS) b = inverted(b, width(step)), carry.value ^= 1;
  if (variant & EXCHANGES) step->out[1].words[0] = a.undefined;
  add_with_flags(step, a, b, carry);
  const Operand *sources = step->op->sources;
  bool doubles = variant <= WITH_CARRY && !(variant & SUBTRACTS) && sources[0].place == IN_SLOT &&
                 !memcmp(&sources[0], &sources[1], sizeof *sources);
  if (!doubles) return;
  step->flags &= CF | OF;
  set_result(step, (Partial){a.value << 1 | carry.value, a.undefined << 1 | carry.undefined});
}

static Partial address_part(Step *step, Reg name, unsigned scale) {
  if (name >= NO_REG) return NOTHING;
  uint64_t undefined = cpu.shadow[name].words[0];
  if (undefined) step->origin = cpu.origins[name];
  return (Partial){step->registers->general[name] * scale, undefined * scale};
}

void rule_address(Step *step) {
  Rm rm = step->op->address;
  bool doubles = rm.base == rm.index && rm.scale == 1; // a shift, which carries nothing
  Partial base = address_part(step, doubles ? NO_REG : rm.base, 1),
          index = address_part(step, rm.index, doubles ? 2 : rm.scale);
  Partial sum = {base.value + index.value, sum_undefined(base, index, NOTHING)};
  uint64_t undefined = sum_undefined(sum, (Partial){(uint64_t)rm.offset, 0}, NOTHING);
  step->out[0].words[0] = step->op->narrow_address ? (uint32_t)undefined : undefined;
}

void rule_multiply(Step *step) {
  const Operation *op = step->op;
  rule_general(step);
  if (op->result_count > 1 || op->results[0].size != op->sources[0].size) return;
  Partial a = source_partial(step, 0), b = source_partial(step, 1);
  step->out[0].words[0] = product_undefined(a, b);
}

// Moves the bits of `x` as the instruction would; `fill` comes in from the side. Gives the last bit out in `carry`.
static uint64_t shift_bits(unsigned kind, unsigned size, uint64_t x, uint64_t fill, unsigned count, bool *carry) {
  typedef unsigned __int128 Wide;
  unsigned bits = 8 * size;
  if (kind == ROTATE_LEFT || kind == ROTATE_RIGHT) fill = x, count = (count - 1) % bits + 1;
  if (kind == RIGHT_SIGNED) fill = x & sign_bit(size) ? ones(size) : 0, count = (unsigned)min_size(count, bits);
  *carry = false;
  if (count > bits) return 0;
  if (kind == LEFT || kind == ROTATE_LEFT || kind == DOUBLE_LEFT) {
    *carry = x >> (bits - count) & 1;
    return (uint64_t)(((Wide)x << bits | fill) >> (bits - count)) & ones(size);
  }
  *carry = x >> (count - 1) & 1;
  return (uint64_t)(((Wide)fill << bits | x) >> count) & ones(size);
}

void rule_shift(Step *step) {
  const Operation *op = step->op;
  unsigned kind = op->rule.variant, size = width(step);
  Partial amount = source_partial(step, op->source_count - 1U);
  uint64_t counted = op->rule.lane ? 0xff : size == 8 ? 63 : 31; // a mask register's count is not cut short
  unsigned count = (unsigned)(amount.value & counted);
  if (amount.undefined & counted || (kind >= DOUBLE_LEFT && count > 8 * size)) {
    rule_general(step);
    return;
  }
  step->out[0].words[0] = step->in[0].words[0];
  step->keeps_flags = !count;
  Partial fill = kind >= DOUBLE_LEFT ? source_partial(step, 1) : NOTHING;
  if (!count || !(step->in[0].words[0] | fill.undefined)) return;
  Partial x = source_partial(step, 0), result;
  bool carry;
  result.value = shift_bits(kind, size, x.value, fill.value, count, &carry);
  result.undefined = shift_bits(kind, size, x.undefined, fill.undefined, count, &carry);
  set_result(step, result);
  if (carry) step->flags |= CF;
  // Beyond a count of one OF means nothing, so no program reads it.
  if (count == 1 && kind != RIGHT_SIGNED && (x.undefined | result.undefined) & sign_bit(size)) step->flags |= OF;
}

void rule_bit_test(Step *step) {
  uint64_t positions = 8 * width(step) - 1, undefined = step->in[0].words[0];
  Partial position = source_partial(step, 1);
  if (position.undefined & positions) {
    rule_general(step);
    return;
  }
  uint64_t bit = 1ULL << (position.value & positions);
  if (undefined & bit) step->flags = CF;
  step->out[0].words[0] = step->op->rule.variant == SETS_BIT ? undefined & ~bit : undefined;
}

// A scan ends at the first defined one, and does not see what lies beyond.
void rule_bit_scan(Step *step) {
  enum { ANY_COUNT = 0x7f };
  const Operation *op = step->op;
  Partial x = source_partial(step, op->source_count - 1U);
  uint64_t known = least(x), seen = ~0ULL;
  if (known && op->rule.variant == FROM_LOW_END) seen = known ^ (known - 1);
  if (known && op->rule.variant == FROM_HIGH_END) seen = ~0ULL << (63 - __builtin_clzll(known));
  bool is_bsf_or_bsr = !(op->flags_written & CF) && op->rule.variant != COUNTS_ALL; // no change if x is zero
  if (x.undefined & seen) step->out[0].words[0] = ANY_COUNT;
  if (!known && is_bsf_or_bsr) step->out[0].words[0] = x.undefined ? ~0ULL : cpu.shadow[op->results[0].slot].words[0];
  if (x.undefined && !known) step->flags = ZF | CF;
  if (x.undefined & seen && op->flags_written & CF) step->flags |= ZF;
}

static uint64_t move_field(unsigned kind, uint64_t x, uint64_t control) {
  if (kind == CLEAR_HIGH) return x & low_bits(control & 0xff);
  if (kind == EXTRACT) return (control & 0xff) < 64 ? x >> (control & 0xff) & low_bits(control >> 8 & 0xff) : 0;
  uint64_t result = 0;
  for (uint64_t packed = 1; control; control &= control - 1, packed <<= 1) {
    uint64_t spread = control & -control;
    if (x & (kind == DEPOSIT ? packed : spread)) result |= kind == DEPOSIT ? spread : packed;
  }
  return result;
}

void rule_bit_field(Step *step) {
  unsigned kind = step->op->rule.variant;
  Partial x = source_partial(step, 0), control = source_partial(step, 1);
  if (control.undefined & (kind == CLEAR_HIGH ? 0xff : kind == EXTRACT ? 0xffff : ~0ULL)) rule_general(step);
  else
    set_result(step, (Partial){move_field(kind, x.value, control.value), move_field(kind, x.undefined, control.value)});
}

// Each combines x with x - 1.
void rule_lowest_bit(Step *step) {
  Partial x = source_partial(step, 0), less = {x.value - 1, sum_undefined(x, (Partial){~0ULL, 0}, NOTHING)};
  Partial result = bitwise(step->op->rule.variant, x, less, NOTHING);
  // Above the lowest defined one the two are the same bits, which an independent treatment would not see.
  uint64_t above = ~(least(x) ^ (least(x) - 1));
  if (step->op->rule.variant != (TABLE_FIRST & TABLE_SECOND))
    result = (Partial){result.value & ~above, result.undefined & ~above};
  set_result(step, result);
  if (!least(x)) step->flags |= CF;
}

void rule_set_if(Step *step) { step->out[0].words[0] = condition_undefined(step, step->op->condition); }

// With the condition undefined, only bits on which both choices agree are defined. Nothing has been decided yet.
void rule_move_if(Step *step) {
  if (!condition_undefined(step, step->op->condition)) {
    unsigned chosen = condition_holds(step->registers->flags, step->op->condition);
    step->out[0].words[0] = step->in[chosen].words[0];
    if (!chosen) step->origin = cpu.origins[step->op->sources[0].slot];
    return;
  }
  Partial a = source_partial(step, 0), b = source_partial(step, 1);
  step->out[0].words[0] = a.undefined | b.undefined | (a.value ^ b.value);
  step->origin = cpu.origins[SLOT_FLAGS];
}

// The sources are the destination, the new value and the accumulator; the results, the first and the last.
// An atomic structure is compared with its padding, and a loop repeats until that matches too. So the comparison is
// undecided only if it has no defined bit to go by.
void rule_compare_exchange(Step *step) {
  Partial held = source_partial(step, 0), expected = source_partial(step, 2);
  bool equal = held.value == expected.value;
  step->out[0].words[0] = equal ? step->in[1].words[0] : held.undefined;
  step->out[1].words[0] = equal ? expected.undefined : held.undefined;
  uint64_t undefined = held.undefined | expected.undefined;
  if (undefined) step->flags = undefined == ones(width(step)) ? ALL_FLAGS : ALL_FLAGS & ~ZF;
}
