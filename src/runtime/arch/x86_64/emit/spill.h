// spill.h: borrowing the program's flags and registers, and naming shadow memory, between two of its instructions.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

typedef struct {
  const Position *position;
  Reg scratch;
  bool spilled, flags_saved;
} Spill;

enum { NEED_FLAGS = 1, NEED_SCRATCH = 2 };

// The scratch register is none of `in_use`. Spills do not nest.
Spill spill_begin(Trace *trace, const Position *position, unsigned needs, SlotSet in_use);
void spill_restore(Emitter *e, const Spill *spill);
// What is emitted next may fault, and the program's state is then that before the spill's position.
void spill_add_recovery(Trace *trace, const Spill *spill, ShadowClass shadow);
// Likewise, for an access that faults only if the address is wild.
void spill_add_wild_recovery(Trace *trace, const Spill *spill);
// Likewise in cold code, which has also put `second` at SECOND_SPILL_AT, unless it is NO_REG.
void spill_add_cold_recovery(Trace *trace, const Spill *spill, ShadowClass shadow, Reg second);

Reg any_register_but(SlotSet in_use);
SlotSet registers_in(Rm operand);
void emit_save_flags(Emitter *e);
void emit_restore_flags(Emitter *e);

// With %gs based at the skew less 2^44, an operand's shadow is the same operand under %gs. That holds only where bit 44
// is set: lower addresses fault, and their trace is then made again in the general form, which needs a scratch
// register.
ShadowClass shadow_class_of(Rm operand);
bool needs_general_form(const Trace *trace, Rm operand);
// Returns the operand's shadow. The general form computes it in `scratch`, and clobbers the flags.
static inline Rm shadow_by_segment(Rm operand) { return in_segment(shifted(operand, SHADOW_BIAS), SEGMENT_GS); }
Rm emit_shadow_address(Trace *trace, Emitter *e, Rm operand, Reg scratch);
void emit_address(Emitter *e, Rm operand, Reg to);
