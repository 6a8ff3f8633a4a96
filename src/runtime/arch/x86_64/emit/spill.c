#include "runtime/arch/x86_64/emit/spill.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/shadow.h"

// The highest numbers are the least used, so a spill is least likely to lengthen a chain of dependencies.
Reg any_register_but(SlotSet in_use) {
  static const Reg choices[] = {R11, R10, R9, R8, R15, R14, R13, R12, RDI, RSI, RDX, RCX, RBX, RBP, RAX};
  for (size_t i = 0; i < COUNT_OF(choices); i++)
    if (!(in_use & SLOT(choices[i]))) return choices[i];
  return NO_REG;
}

SlotSet registers_in(Rm operand) { return (SLOT(operand.base) | SLOT(operand.index)) & GENERAL_SLOTS; }

void emit_save_flags(Emitter *e) {
  STORE(e, 8, at(RSP, BRIEF_SPILL_AT), RAX);
  FLAGS_TO_AX(e);
  STORE(e, 4, CPU(saved_flags), RAX);
  LOAD(e, 8, RAX, at(RSP, BRIEF_SPILL_AT));
}

void emit_restore_flags(Emitter *e) {
  STORE(e, 8, at(RSP, BRIEF_SPILL_AT), RAX);
  LOAD(e, 4, RAX, CPU(saved_flags));
  AX_TO_FLAGS(e);
  LOAD(e, 8, RAX, at(RSP, BRIEF_SPILL_AT));
}

Spill spill_begin(Trace *trace, const Position *position, unsigned needs, SlotSet in_use) {
  Spill spill = {.position = position, .scratch = NO_REG, .flags_saved = (needs & NEED_FLAGS) && position->flags_live};
  if (spill.flags_saved || needs & NEED_SCRATCH)
    spill_add_recovery(trace, &(Spill){.position = position}, SHADOW_NONE); // the stack may overflow
  if (spill.flags_saved) emit_save_flags(trace->hot);
  if (!(needs & NEED_SCRATCH)) return spill;
  spill.scratch = any_register_but(in_use | ~position->dead);
  spill.spilled = spill.scratch == NO_REG;
  if (!spill.spilled) return spill;
  spill.scratch = any_register_but(in_use | trace->slots);
  if (spill.scratch == NO_REG) spill.scratch = any_register_but(in_use);
  STORE(trace->hot, 8, at(RSP, SPILL_AT), spill.scratch);
  return spill;
}

void spill_restore(Emitter *e, const Spill *spill) {
  if (spill->spilled) LOAD(e, 8, spill->scratch, at(RSP, SPILL_AT));
  if (spill->flags_saved) emit_restore_flags(e);
}

static RecoveryEntry recovery_of(const Trace *trace, const Spill *spill, ShadowClass shadow, Reg second) {
  return (RecoveryEntry){.pc = spill->position->instruction.pc,
                         .block = trace->block,
                         .spilled = spill->spilled ? spill->scratch : NO_REG,
                         .second = second,
                         .second_in = second == NO_REG ? NO_SECOND : IN_SECOND_SPILL,
                         .flags_saved = spill->flags_saved,
                         .shadow = (uint8_t)shadow};
}

void spill_add_recovery(Trace *trace, const Spill *spill, ShadowClass shadow) {
  recovery_add(trace->chunk, trace->hot, recovery_of(trace, spill, shadow, NO_REG));
}

void spill_add_wild_recovery(Trace *trace, const Spill *spill) {
  RecoveryEntry recovery = recovery_of(trace, spill, SHADOW_OF_DATA, NO_REG);
  recovery.block = NULL; // no general form would help
  recovery_add(trace->chunk, trace->hot, recovery);
}

void spill_add_cold_recovery(Trace *trace, const Spill *spill, ShadowClass shadow, Reg second) {
  recovery_add(trace->chunk, trace->cold, recovery_of(trace, spill, shadow, second));
}

ShadowClass shadow_class_of(Rm operand) {
  return operand.base == RSP && operand.index == NO_REG ? SHADOW_OF_STACK : SHADOW_OF_DATA;
}

bool needs_general_form(const Trace *trace, Rm operand) {
  enum { SMALL_OFFSET = 1 << 21 };
  if (operand.base == RIP)
    return !(operand.offset >> SHADOW_BIT & 1) || !within_reach(trace->hot->at, (uintptr_t)operand.offset);
  if (operand.segment || operand.base == NO_REG || !fits_int32(operand.offset + SHADOW_BIAS)) return true;
  if (trace->block->general & 1 << shadow_class_of(operand)) return true;
  return operand.offset >= SMALL_OFFSET && module_at((uintptr_t)operand.offset); // an array of a non-PIE program
}

void emit_address(Emitter *e, Rm operand, Reg to) {
  if (operand.base == RIP) LOAD_CONSTANT(e, to, (uint64_t)operand.offset);
  else LEA(e, to, operand);
  if (operand.segment) ALU(e, ALU_ADD, 8, to, in_segment(at(NO_REG, 0), SEGMENT_FS)); // the ABI keeps the base there
}

Rm emit_shadow_address(Trace *trace, Emitter *e, Rm operand, Reg scratch) {
  if (!needs_general_form(trace, operand)) return shadow_by_segment(operand);
  if (operand.base == RIP && !operand.segment) {
    LOAD_CONSTANT(e, scratch, (uintptr_t)shadow_of((uintptr_t)operand.offset) - SHADOW_SKEW);
  } else {
    emit_address(e, operand, scratch);
    ALU(e, ALU_XOR, 8, scratch, nearby(trace->chunk->shadow_bit)); // btc takes two operations on some processors
  }
  return at(scratch, SHADOW_SKEW);
}
