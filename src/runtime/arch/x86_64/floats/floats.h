// floats.h: sees the processor make NaNs, and follows them through registers. docs/internals/nans.md explains.
#pragma once
#include "arch_floats.h"
#include "runtime/arch/x86_64/decode/floats.h"
#include "runtime/arch/x86_64/rules/step.h"
#include "runtime/floats/nans.h"
#include "runtime/translator/cache.h"

// ---- traps.c: the invalid-operation trap of SSE and AVX ----

enum { INVALID_MASKED = 0x80 }; // in MXCSR

typedef enum __attribute__((packed)) {
  TRAP_RELEASED,   // MXCSR is as the program left it, and SLOT_UNARMED is set
  TRAP_OF_PROGRAM, // it has unmasked the trap itself
  TRAP_BORROWED,   // it has masked the trap, which may now be either way
} TrapOwner;
extern THREAD_LOCAL TrapOwner trap_owner;
void trap_arm(uintptr_t pc); // for the trace that begins there

// What has been learnt about an address in the code. These need the translator's lock.
typedef struct {
  bool tests_results; // the trace that begins here runs with the trap masked
  bool is_saturated;  // this instruction's result is not tested
  bool follows_libm;  // a call that returns here has made a NaN
} FloatFacts;
FloatFacts float_facts_at(uintptr_t pc);
// These two take the lock themselves.
void note_libm_return(uintptr_t pc);
void note_idle_test(uintptr_t pc); // the result was a NaN, but none to follow

// ---- results.c: the exits of emit/floats.c ----

// The `entry` of an EXIT_FLOAT.
typedef enum { FLOAT_ARM, FLOAT_RELEASE, FLOAT_RESULT, FLOAT_X87_RESULT, FLOAT_FORMATS, FLOAT_LIBM_RETURN } FloatExit;

// Where a tested instruction's destination is kept, as it was before and after, from the stack pointer.
enum { NEW_RESULT_AT = -ABI_RED_ZONE - 32 - SLOT_BYTES, OLD_RESULT_AT = NEW_RESULT_AT - SLOT_BYTES };

// The thread's last call of libm from outside it.
typedef struct {
  uint64_t arguments[2][2];
  uintptr_t sp;
  uint32_t entry;    // from the start of libm's code
  NanTag made;       // until it has returned
  uint32_t previous; // entry, if this one was reached by a jump: it may be the second half of that call
} MathCall;
extern THREAD_LOCAL MathCall math_call;
NanTag nan_made_at(const Calculation *calculation, const Site *site); // in libm, names the call instead

// ---- lanes.c ----

// Which lanes of which sources an arithmetic instruction makes one lane of its result from.
enum { MAX_INPUTS = 8 };
typedef struct {
  unsigned count;
  struct {
    uint8_t source, lane;
  } list[MAX_INPUTS];
} LaneInputs;
LaneInputs lane_inputs(const Operation *op, unsigned lane);
unsigned input_bytes(const Operation *op);  // of a lane
unsigned output_bytes(const Operation *op); // of a lane
unsigned output_lanes(const Operation *op);
uint64_t invalid_result(const Operation *op); // what an invalid operation leaves in a lane

// The tag of a lane of 4 or 8 bytes goes with its last word.
static inline unsigned tag_index(unsigned lane, unsigned bytes) { return (lane + 1) * bytes / NAN_TAG_BYTES - 1; }
static inline NanTag tag_of_lane(const Bits *tags, unsigned lane, unsigned bytes) {
  return (NanTag)lane_of(tags, tag_index(lane, bytes), NAN_TAG_BYTES);
}
// An integer's goes with each of its words, since either may be used alone.
void tag_lane(Bits *tags, unsigned lane, unsigned bytes, NanTag tag);
NanTag integer_tag(NanTag tag, const Site *site); // for the result of converting that NaN here
bool value_is_nan(uint64_t value, unsigned bytes);

// Gives step->out the tags that follow from those in step->in.
void lanes_pass_tags(Step *step, const Bits values[MAX_SOURCES]);

// ---- tags.c ----

Step step_for(const Operation *op, const Registers *registers);
Bits register_tags(unsigned slot);
void register_set_tags(unsigned slot, const Bits *tags); // and its dirty bit, which sends its users to the slow path

// ---- x87.c ----

void x87_pass_tags(Step *step, void (*apply_rule)(const Step *step));
bool x87_note_result(const Step *step); // returns whether the result is a NaN that is followed
unsigned x87_result_depth(const Operation *op);
NanTag x87_top_tag(void); // or the origin that its bits suggest
void x87_tag_top(NanTag tag);
uint64_t extended_as_double(const void *value);
