// step.h: an instruction's operands in one normal form, and the shadows of one execution of it.
#pragma once
#include "runtime/arch/x86_64/rules/rules.h"
#include "runtime/arch/x86_64/rules/table.h"
#include "runtime/check/check.h"
#include "runtime/translator/bits.h"

typedef enum { CONSTANT, IN_SLOT, IN_MEMORY, ON_STACK } OperandPlace;
typedef struct {
  uint8_t place, slot, offset, size;
  uint8_t extent; // of a result: bytes beyond `size` and below this become zero. Of a source: it is repeated this far.
} Operand;

static inline bool is_vector(Operand operand) { return operand.place == IN_SLOT && SLOT(operand.slot) & VECTOR_SLOTS; }
static inline bool is_mask(Operand operand) {
  return operand.place == IN_SLOT && operand.slot >= SLOT_MASK && operand.slot < SLOT_X87;
}

enum { MAX_SOURCES = 5, MAX_RESULTS = 4 };
struct Operation {
  Rule rule;
  uint8_t source_count, result_count, condition;
  Operand sources[MAX_SOURCES], results[MAX_RESULTS];
  Rm address; // of the operand IN_MEMORY
  Rm stack;   // of the one ON_STACK
  SlotSet address_slots;
  uint64_t immediate;
  uint16_t flags_read, flags_written; // the latter may become undefined
  uint16_t flags_fixed;               // set, cleared or meaningless whatever the inputs
  uint16_t memory_size;
  uint8_t floats;   // its row of float_rows
  uint8_t red_zone; // how far below the stack pointer its operand may be live
  bool narrow_address, repeats, repeats_while_equal, speculative, counts;
  struct {
    Operand from;        // CONSTANT if there is no mask
    uint8_t lanes;       // that it covers
    uint8_t lane;        // bytes of the result for each bit
    uint8_t memory_lane; // bytes of the memory operand for each bit; 0 if all are touched anyway
    bool zeroing;
  } mask;
  uint8_t index_slot; // a gather's
  struct {
    const void *code;
    uint8_t banks[MAX_SOURCES], result_bank, width;
  } replay;
  const struct LookaheadNode *graph; // of a branch
  struct Users *users;               // of a vector load, once used_bytes has needed them
};

// The shadow of the flags has a bit for each pair of conditions, because a comparison can be decided while the flags
// that it is made of are not.
enum { IS_O = 1, IS_B = 2, IS_E = 4, IS_BE = 8, IS_S = 16, IS_P = 32, IS_L = 64, IS_LE = 128 };

typedef struct {
  const Operation *op;
  const Registers *registers;
  Site site;
  uintptr_t address;
  uint64_t mask, undefined_mask; // a bit for each lane
  OriginId origin;
  unsigned flags;   // EFLAGS bits of the result that are undefined
  unsigned decided; // IS_ bits that are defined whatever `flags` says
  bool keeps_flags;
  Bits in[MAX_SOURCES], out[MAX_RESULTS]; // the results start as zero
} Step;

#define X(class, function) void function(Step *step);
ALL_RULE_CLASSES(X)
#undef X

static inline uintptr_t operand_address(const Operation *op, const Registers *registers, OperandPlace place) {
  Rm rm = place == IN_MEMORY ? op->address : op->stack;
  uintptr_t address = (uintptr_t)rm.offset;
  if (rm.base < NO_REG) address += registers->general[rm.base];
  if (rm.index < NO_REG) address += registers->general[rm.index] * rm.scale;
  if (op->narrow_address && place == IN_MEMORY) address = (uint32_t)address;
  return rm.segment ? address + thread_pointer() : address;
}

// operands.c. The values that the instruction is about to read:
void operand_value(const Step *step, Operand operand, Bits *value);
uint64_t source_word(const Step *step, unsigned source);
static inline Partial source_partial(const Step *step, unsigned source) {
  return (Partial){source_word(step, source), step->in[source].words[0]};
}
// Each returns whether any bit is undefined, and notes the origin of the first.
bool operand_load(Step *step, Operand operand, Bits *bits);
bool memory_load(Step *step, Range range, uint8_t *bits);
void operand_store(const Step *step, Operand operand, const Bits *bits);
void slot_changed(unsigned slot, OriginId origin); // sets or clears its dirty bit
// Raises a finding if the register is undefined, then defines it so that no cascade follows.
void use_register(const Step *step, Reg name, unsigned size, Use use);
void mask_load(Step *step);
uint64_t mask_lanes(const Operation *op, const Bits *mask); // a bit for each
// Compress and expand touch as many elements as the mask has bits, from the start.
uint64_t active_lanes(const Step *step);
bool next_run(const Step *step, uint64_t *lanes, Range *run); // as take_run, but gives the memory that they touch

// Takes the lowest run of neighbours out of `lanes`. It is empty if there is none.
static inline Range take_run(uint64_t *lanes) {
  uint64_t run = *lanes & ~(*lanes + (*lanes & -*lanes));
  *lanes ^= run;
  return run ? (Range){(uintptr_t)__builtin_ctzll(run), (size_t)__builtin_popcountll(run)} : (Range){0};
}

// memory.c
void gather_indices(const Step *step, Bits *indices);
Range gather_element(const Step *step, const Bits *indices, unsigned lane);

// flags.c
bool condition_undefined(const Step *step, unsigned condition);
bool condition_holds(uint64_t flags, unsigned condition);
unsigned flags_undefined(void); // as EFLAGS bits
void flags_store(const Step *step);

// replay.c. `source_operands` gives Zydis's number for each of the operation's sources.
void replay_prepare(Operation *op, const Decoded *decoded, const uint8_t *source_operands);
// To encode the instruction again, with other operands and no prefix.
bool request_for(const Decoded *decoded, ZydisEncoderRequest *request);

// reconverge.c. Whether the two ways of the branch meet again before either has had any effect.
bool branch_decides_nothing(const Step *step);
// loop_versions.c. Whether the two ways are versions of one loop, and do the same in the program's present state.
bool loop_versions_agree(const Step *step, uintptr_t first, uintptr_t second);

// used_bytes.c. A bit for each byte of a vector load that the code after it may use.
uint64_t used_bytes(const Step *step);
uint64_t always_used_bytes(const Step *step); // none if the program's data picks them
