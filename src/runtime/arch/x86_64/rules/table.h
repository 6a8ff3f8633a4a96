// table.h: the class of rule for each instruction. Widths, masks and operands come from the decoder.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"

// X(class, function). An instruction with no row is GENERAL.
#define RULE_CLASSES(X) \
  X(GENERAL, rule_general) /* any undefined input spoils every output */ \
  X(DEFINED, rule_defined) /* the outputs depend on no data */ \
  X(COPY, rule_copy) \
  X(SIGN_EXTEND, rule_sign_extend) \
  X(SIGN_FILL, rule_sign_fill) \
  X(EXCHANGE, rule_exchange) \
  X(BYTE_SWAP, rule_byte_swap) \
  X(BITWISE, rule_bitwise) /* `variant` is the truth table */ \
  X(ADD, rule_add) \
  X(ADDRESS, rule_address) \
  X(MULTIPLY, rule_multiply) \
  X(SHIFT, rule_shift) \
  X(BIT_TEST, rule_bit_test) \
  X(BIT_SCAN, rule_bit_scan) \
  X(BIT_FIELD, rule_bit_field) \
  X(LOWEST_BIT, rule_lowest_bit) \
  X(SET_IF, rule_set_if) \
  X(MOVE_IF, rule_move_if) \
  X(COMPARE_EXCHANGE, rule_compare_exchange) \
  X(FLAGS_OUT, rule_flags_out) \
  X(REPLAY, rule_replay)     /* the same instruction, run on the shadows */ \
  X(LANEWISE, rule_lanewise) /* an undefined bit spoils its lane and no other */ \
  X(SCALAR, rule_scalar) \
  X(LANE_ADD, rule_lane_add) \
  X(LANE_MULTIPLY, rule_lane_multiply) \
  X(DOT_PRODUCT, rule_dot_product) \
  X(LANE_COMPARE, rule_lane_compare) \
  X(LANE_EXTREME, rule_lane_extreme) \
  X(PACK, rule_pack) \
  X(BLEND, rule_blend) \
  X(SIGN_BITS, rule_sign_bits) \
  X(MASK_TO_LANES, rule_mask_to_lanes) \
  X(MASK_JOIN, rule_mask_join) \
  X(TEST_BITS, rule_test_bits) \
  X(TEXT_COMPARE, rule_text_compare)
// These fetch and store their operands themselves.
#define WHOLE_RULE_CLASSES(X) \
  X(BRANCH, rule_branch) \
  X(JUMP, rule_jump) \
  X(STRING, rule_string) \
  X(GATHER, rule_gather) \
  X(X87, rule_x87) \
  X(STATE, rule_state) \
  X(ZERO_VECTORS, rule_zero_vectors) \
  X(UNCHECKED, rule_unchecked)

#define ALL_RULE_CLASSES(X) RULE_CLASSES(X) WHOLE_RULE_CLASSES(X)

typedef enum {
#define X(class, function) RULE_##class,
  ALL_RULE_CLASSES(X)
#undef X
      RULE_COUNT,
  FIRST_WHOLE_RULE = RULE_BRANCH,
} RuleClass;

// clang-format off
// Variants, by class.
/* BITWISE */ enum { TABLE_FIRST = 0xf0, TABLE_SECOND = 0xcc }; // combine these as the instruction does its sources
/* ADD */ enum { SUBTRACTS = 1, WITH_CARRY = 2, BY_ONE = 4, FROM_ZERO = 8, EXCHANGES = 16 };
/* SHIFT */ enum { LEFT, RIGHT, RIGHT_SIGNED, ROTATE_LEFT, ROTATE_RIGHT, DOUBLE_LEFT, DOUBLE_RIGHT };
/* BIT_TEST */ enum { TESTS_ONLY, SETS_BIT, FLIPS_BIT };
/* BIT_SCAN */ enum { FROM_LOW_END, FROM_HIGH_END, COUNTS_ALL };
/* BIT_FIELD */ enum { CLEAR_HIGH, EXTRACT, DEPOSIT, COLLECT };
/* REPLAY */ enum { CONTROL_0 = 1, CONTROL_1, CONTROL_2, CONTROL_BITS = 3, ONE_COUNT = 4, BY_MASK = 8, PACKED = 16 };
/* LANEWISE */ enum { LOW_HALVES = 1 };
/* LANE_MULTIPLY */ enum { ADDS_PAIRS = 1 };
/* SCALAR */ enum { ALL_SOURCES, LAST_SOURCE, MOVES };
/* LANE_COMPARE, LANE_EXTREME */ enum { EQUAL, ORDER, ANY_BIT, BY_PREDICATE, SIGNED = 4, LARGER = 8 };
/* COPY */ enum { BY_SIGNS = 1 }; // the second operand masks it
/* TEST_BITS */ enum { AND_TESTS, OR_TESTS, SIGN_TESTS };
/* STRING */ enum { MOVE_STRING, STORE_STRING, LOAD_STRING, COMPARE_STRING, SCAN_STRING };
/* X87 */ enum { PUSHES = 1, POPS = 2, POPS_TWICE = 4, SWAPS = 8, READS_STATUS = 16, EMPTIES = 32, KEEPS_TOP = 64 };
/* STATE */ enum { SAVES, SAVES_COMPACTLY, RESTORES };
// clang-format on

typedef struct {
  uint8_t class, variant;
  uint8_t lane;     // bytes; for a mask instruction, its width
  uint8_t out_lane; // where the result's differs
} Rule;

Rule rule_for(const ZydisDecodedInstruction *facts);
