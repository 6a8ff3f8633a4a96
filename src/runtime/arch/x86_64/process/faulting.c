#include "runtime/process/faulting.h"
#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/translator/translator.h"

static uintptr_t value_of(ZydisRegister reg, const ucontext_t *context) {
  size_t number = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) - ZYDIS_REGISTER_RAX;
  return number < NO_REG ? (uintptr_t)*context_register((ucontext_t *)context, (Reg)number) : 0;
}

static MemoryOperand memory_operand(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operand,
                                    const ucontext_t *context) {
  uintptr_t address = operand->mem.disp.value + value_of(operand->mem.base, context) +
                      value_of(operand->mem.index, context) * operand->mem.scale;
  if (operand->mem.base == ZYDIS_REGISTER_RIP) address += context->uc_mcontext.gregs[REG_RIP] + instruction->length;
  if (instruction->address_width == 32) address = (uint32_t)address;
  if (operand->mem.segment == ZYDIS_REGISTER_FS) address += thread_pointer();
  size_t size = max_size(operand->size / 8, 1);
  // The areas of fxsave and xsave are the only operands above 64 bytes.
  size_t alignment = size == 512 ? 16 : min_size(size & -size, 64);
  return (MemoryOperand){{address, size}, alignment, operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
}

Faulting faulting_instruction(const ucontext_t *context) {
  Faulting faulting = {.name = "these bytes, which are no instruction"};
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  ZydisDecoder decoder;
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  size_t size = copy_from_program(bytes, context->uc_mcontext.gregs[REG_RIP], sizeof bytes);
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands))) return faulting;

  faulting.name = ZydisMnemonicGetString(instruction.mnemonic);
  faulting.traps = instruction.mnemonic == ZYDIS_MNEMONIC_UD2 || instruction.mnemonic == ZYDIS_MNEMONIC_UD1;
  for (size_t i = 0; i < instruction.operand_count && faulting.operand_count < COUNT_OF(faulting.operands); i++)
    if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
      faulting.operands[faulting.operand_count++] = memory_operand(&instruction, &operands[i], context);

  faulting.returns = instruction.mnemonic == ZYDIS_MNEMONIC_RET;
  faulting.jumps =
      instruction.mnemonic == ZYDIS_MNEMONIC_CALL || instruction.mnemonic == ZYDIS_MNEMONIC_JMP || faulting.returns;
  if (faulting.jumps && instruction.operand_count_visible && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
    faulting.target = value_of(operands[0].reg.value, context);
  else if (faulting.jumps)
    copy_from_program(&faulting.target, faulting.operands[0].range.start, sizeof faulting.target);
  return faulting;
}

SlotSet faulting_results(uintptr_t pc) {
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  Instruction instruction;
  instruction_decode((uintptr_t)bytes, (uintptr_t)bytes + copy_from_program(bytes, pc, sizeof bytes), &instruction);
  return instruction.flow == FLOW_UNDECODABLE ? ~0ULL : instruction.writes | (instruction.reads & X87_SLOTS);
}
