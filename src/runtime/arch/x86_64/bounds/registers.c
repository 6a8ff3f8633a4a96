// The program's registers, for the values of variables that live in them.
#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/modules/modules.h"
#include "runtime/translator/translator.h"

typedef struct {
  uintptr_t pc;
  Reg name;
  bool is_intact;
} Question;

// Emitted code borrows, and does not restore, a register that is overwritten before it is read or a branch comes.
static void ask_if_intact(void *argument) {
  Question *question = argument;
  uintptr_t end = range_end(function_around(question->pc));
  Instruction next = {.pc = question->pc};
  while (pc_after(&next) < end && !(next.kills & SLOT(question->name))) {
    instruction_decode(pc_after(&next), end, &next);
    question->is_intact = next.reads & SLOT(question->name) || (is_branch(&next) && next.flow != FLOW_JUMP);
    if (question->is_intact || is_branch(&next)) return;
  }
}

bool program_register(const Site *site, unsigned number, uintptr_t *value) {
  static const Reg by_number[DWARF_REGISTERS] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
                                                 R8,  R9,  R10, R11, R12, R13, R14, R15};
  const Registers *registers = translator_program_registers();
  if (!registers || registers->pc != site->pc || number >= DWARF_REGISTERS) return false;
  Question question = {site->pc, by_number[number], false};
  rs_with_vectors_saved(ask_if_intact, &question);
  *value = registers->general[question.name];
  return question.is_intact && !(cpu.dirty & SLOT(question.name));
}
