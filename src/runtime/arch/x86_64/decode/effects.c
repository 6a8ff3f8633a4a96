// What an instruction is about to do, given the registers, for the trace of a loop.
#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/translator/backend.h"

#define M(name) ZYDIS_MNEMONIC_##name

// These read a clock, a counter, a random number or the number of the processor.
static bool takes_input(ZydisMnemonic mnemonic) {
  static const ZydisMnemonic inputs[] = {M(RDTSC), M(RDTSCP), M(RDPMC), M(RDPRU),  M(RDRAND), M(RDSEED),  M(RDPID),
                                         M(CPUID), M(LSL),    M(INT),   M(TPAUSE), M(UMWAIT), M(SYSENTER)};
  for (size_t i = 0; i < COUNT_OF(inputs); i++)
    if (mnemonic == inputs[i]) return true;
  return false;
}

static uintptr_t address_in(Rm operand, const Registers *registers) {
  uintptr_t address = (uintptr_t)operand.offset + (operand.segment == SEGMENT_FS ? thread_pointer() : 0);
  if (operand.base < NO_REG) address += registers->general[operand.base];
  if (operand.index < NO_REG) address += registers->general[operand.index] * operand.scale;
  return address;
}

static void add_range(InstructionEffects *effects, uintptr_t start, size_t size) {
  CHECK(effects->range_count < COUNT_OF(effects->ranges));
  effects->ranges[effects->range_count++] = (Range){start, size};
}

static bool add_strings(const Decoded *decoded, const Registers *registers, InstructionEffects *effects) {
  enum { REPEATS = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE };
  size_t count = decoded->facts.attributes & REPEATS ? registers->general[RCX] : 1;
  if (decoded->facts.meta.category != ZYDIS_CATEGORY_STRINGOP || registers->flags & DF || count > UINT32_MAX)
    return false;
  for (const ZydisDecodedOperand *operand = decoded->operands;
       operand < decoded->operands + decoded->facts.operand_count; operand++)
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
      add_range(effects, address_in(rm_of(registers->pc, decoded, operand), registers), count * operand->size / 8);
  return true;
}

static void describe_syscall(const Registers *registers, InstructionEffects *effects) {
  long number = effects->syscall = (long)registers->general[RAX];
  effects->is_syscall = true;
  if (number == SYS_select || number == SYS_pselect6) effects->selects_nothing = !(int)registers->general[RDI];
  if (number == SYS_poll || number == SYS_ppoll) effects->selects_nothing = !registers->general[RSI];
}

void instruction_effects(const Registers *registers, InstructionEffects *effects) {
  uintptr_t pc = registers->pc, sp = registers->general[RSP];
  CodeSpan span = code_span_at(pc);
  Decoded decoded;
  *effects = (InstructionEffects){.is_unpredictable = true};
  if (span.kind == CODE_NONE || !decode_fully(pc, range_end(span.range), &decoded)) return;
  Instruction instruction;
  instruction_decode(pc, range_end(span.range), &instruction);
  effects->next_pc = pc_after(&instruction);
  if (instruction.flow == FLOW_SYSCALL) describe_syscall(registers, effects);
  if (instruction.flow >= FLOW_SYSCALL || takes_input(decoded.facts.mnemonic)) return;
  if (instruction.access >= ACCESS_INDEXED && !add_strings(&decoded, registers, effects)) return;
  effects->is_unpredictable = false;
  if (instruction.access == ACCESS_LOAD || instruction.access == ACCESS_STORE)
    add_range(effects, address_in(instruction.operand, registers), instruction.size);
  if (instruction.stack == STACK_PUSH || instruction.flow == FLOW_CALL || instruction.flow == FLOW_CALL_INDIRECT)
    add_range(effects, sp - sizeof sp, sizeof sp);
  if (instruction.flow == FLOW_RETURN) add_range(effects, sp, sizeof sp);
}

void call_state(const Registers *registers, CallState *state) {
  uintptr_t sp = registers->general[RSP];
  *state = (CallState){.function = registers->pc, .caller_sp = sp + sizeof sp};
  copy_from_program(&state->return_address, sp, sizeof sp);
  FOR_EACH_SLOT(name, CALLEE_SAVED_SLOTS) state->preserved[name] = registers->general[name];
}
