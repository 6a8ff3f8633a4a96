#include "runtime/arch/x86_64/rules/liveness.h"
#include "runtime/translator/code.h"

enum { MAX_LOOK_AHEAD = 256, MAX_FORKS = 32 };
#define RESULT_SLOTS (SLOT(RAX) | SLOT(SLOT_VECTOR))

bool decode_at(uintptr_t pc, Decoded *decoded, Instruction *instruction) {
  CodeSpan span = code_span_at(pc);
  if (span.kind == CODE_NONE || !decode_fully(pc, range_end(span.range), decoded)) return false;
  instruction_describe(pc, decoded, instruction);
  return true;
}

// Compilers keep nothing in the part of a vector register that a legacy instruction cannot reach.
SlotSet sources_of(const Decoded *decoded, const Instruction *instruction) {
  const ZydisDecodedOperand *first = decoded->operands;
  if (decoded->facts.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) return 0;
  if (!(instruction->writes & VECTOR_SLOTS)) return instruction->reads;
  if (ignores_sources(decoded)) return 0;
  Rule rule = rule_for(&decoded->facts);
  bool loads_scalar = rule.class == RULE_SCALAR && rule.variant == MOVES && instruction->access == ACCESS_LOAD;
  bool moves = rule.class == RULE_COPY || loads_scalar ||
               ((rule.class == RULE_REPLAY || rule.class == RULE_LANEWISE) && first->size >= 128);
  if (!moves || first->actions != ZYDIS_OPERAND_ACTION_WRITE) return instruction->reads;
  for (const ZydisDecodedOperand *other = first + 1; other < first + decoded->facts.operand_count; other++)
    if (other->type == ZYDIS_OPERAND_TYPE_REGISTER && slot_of(other->reg.value) == slot_of(first->reg.value))
      return instruction->reads;
  return instruction->reads & ~instruction->writes;
}

__attribute__((noinline)) bool decode_use(uintptr_t pc, Instruction *instruction) {
  Decoded decoded;
  if (!decode_at(pc, &decoded, instruction)) return false;
  instruction->reads = sources_of(&decoded, instruction);
  instruction->kills |= instruction->writes & VECTOR_SLOTS & ~instruction->reads;
  if (instruction->flags_killed) instruction->kills |= SLOT(SLOT_FLAGS);
  return true;
}

typedef struct {
  SlotSet passable;
  int budget;
  unsigned count;
  struct {
    uintptr_t pc;
    SlotSet wanted;
  } targets[MAX_FORKS];
} Search;

// Those of `wanted` that are not being sought from `pc` already, as they are in a loop.
static SlotSet not_yet_sought(Search *search, uintptr_t pc, SlotSet wanted) {
  for (unsigned i = 0; i < search->count; i++)
    if (search->targets[i].pc == pc) wanted &= ~search->targets[i].wanted;
  if (wanted && search->count < MAX_FORKS) {
    search->targets[search->count].pc = pc;
    search->targets[search->count++].wanted = wanted;
  }
  return wanted;
}

static SlotSet search_from(uintptr_t pc, SlotSet wanted, SlotSet results, Search *search) {
  SlotSet live = 0, arguments = ARGUMENT_SLOTS & search->passable;
  Instruction instruction;
  while (wanted && --search->budget >= 0 && decode_use(pc, &instruction)) {
    live |= wanted & instruction.reads;
    wanted &= ~(instruction.reads | instruction.kills);
    pc = pc_after(&instruction);
    if (instruction.flow == FLOW_RETURN) return live | (wanted & (CALLEE_SAVED_SLOTS | results));
    if (instruction.flow == FLOW_CALL_INDIRECT ||
        (instruction.flow == FLOW_JUMP_INDIRECT && instruction.operand.base == RIP)) // through the GOT
      return live | (wanted & (CALLEE_SAVED_SLOTS | arguments));
    // The search goes on afterwards too: a compiler that knows the callee may keep a value in any register.
    if (instruction.flow == FLOW_CALL) {
      live |= search_from(instruction.target, wanted & arguments, 0, search);
      wanted &= ~live & (CALLEE_SAVED_SLOTS | arguments);
      continue;
    }
    if (instruction.flow == FLOW_BRANCH)
      live |= search_from(instruction.target, not_yet_sought(search, instruction.target, wanted), results, search);
    if (instruction.flow == FLOW_JUMP) wanted = not_yet_sought(search, pc = instruction.target, wanted);
    else if (!falls_through(&instruction)) break;
  }
  return live | wanted;
}

SlotSet live_registers(uintptr_t pc, SlotSet wanted, SlotSet passable) {
  return search_from(pc, wanted, RESULT_SLOTS & passable, &(Search){.passable = passable, .budget = MAX_LOOK_AHEAD});
}
