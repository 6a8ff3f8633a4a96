// The processor does the computing: each instruction is encoded anew, with its memory operand in a buffer of ours.
#include "runtime/arch/x86_64/rules/dry_run.h"
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/liveness.h"
#include "runtime/shadow/states.h"

enum { MAX_STEPS = 2048, MAX_STORED = 2048, WORD = 8 };
#define M(name) ZYDIS_MNEMONIC_##name

// ---- State ----

static uint64_t scrambled(uint64_t value, uint64_t undefined, uint64_t place) {
  return value ^ (undefined & (hash_words(place, 1) | repeated(1)));
}

void dry_run_capture(const Step *step, Machine *machine) {
  uint8_t width = widest_vector();
  *machine = (Machine){.registers = *step->registers};
  machine->registers.flags &= ALL_FLAGS;
  for (Reg name = RAX; name < NO_REG; name++)
    machine->registers.general[name] = scrambled(step->registers->general[name], cpu.shadow[name].words[0], name);
  for (unsigned slot = SLOT_VECTOR; slot < (width == SLOT_BYTES ? SLOT_X87 : SLOT_VECTOR + 16); slot++) {
    Bits *value = &machine->vectors[slot - SLOT_VECTOR];
    operand_value(step, (Operand){IN_SLOT, (uint8_t)slot, .size = width}, value);
    for (unsigned word = 0; word < COUNT_OF(value->words); word++)
      value->words[word] = scrambled(value->words[word], cpu.shadow[slot].words[word], slot * WORD + word);
  }
}

void dry_run_start(DryRun *run, const Machine *machine, uintptr_t pc) {
  table_free(&run->facts);
  memset(run, 0, sizeof *run);
  run->machine = *machine;
  run->machine.registers.pc = pc;
}

static DryFact *fact_for(DryRun *run, uint64_t key, uint64_t kind, uint32_t number) {
  DryFact *fact = table_find(&run->facts, key, kind);
  if (!fact) (fact = table_add_new(&run->facts, sizeof *fact, key, kind))->number = number;
  return fact;
}

// What is not there counts as undefined: the run may follow a pointer that a call should have returned.
static void load(const DryRun *run, Range range, uint8_t *to) {
  Bits undefined;
  memset(to, 0, range.size);
  if (shadow_covers(range) && copy_from_program(to, range.start, range.size) == range.size)
    shadow_read_bits(range, undefined.bytes);
  else memset(&undefined, 0xff, sizeof undefined);
  for (size_t i = 0; i < range.size; i++) {
    const DryFact *stored = table_find(&run->facts, range.start + i, HOLDS);
    to[i] = (uint8_t)(stored ? stored->number : scrambled(to[i], undefined.bytes[i], range.start + i));
  }
}

uint8_t dry_run_byte(const DryRun *run, uintptr_t address) {
  uint8_t byte;
  load(run, (Range){address, 1}, &byte);
  return byte;
}

static void store(DryRun *run, Range range, const uint8_t *from, bool spills) {
  for (size_t i = 0; i < range.size; i++) {
    fact_for(run, range.start + i, HOLDS, 0)->number = from[i];
    if (!spills) fact_for(run, range.start + i, STORED_ONCE + from[i], run->stored++);
  }
}

static uintptr_t address_of(const DryRun *run, Rm rm) {
  const Operation op = {.address = rm};
  return operand_address(&op, &run->machine.registers, IN_MEMORY);
}

static uint64_t value_of(const DryRun *run, Rm rm) {
  uint64_t value;
  if (rm.direct) return run->machine.registers.general[rm.base];
  load(run, (Range){address_of(run, rm), WORD}, (uint8_t *)&value);
  return value;
}

static uint64_t pop(DryRun *run) {
  uint64_t value = value_of(run, at(RSP, 0));
  run->machine.registers.general[RSP] += WORD;
  return value;
}

// ---- Instructions that the processor runs ----

static bool is_available(ZydisISAExt extension) {
#define E(name) ZYDIS_ISA_EXT_##name
  static const ZydisISAExt with_avx2[] = {E(BASE), E(LONGMODE), E(SSE),  E(SSE2), E(SSE3), E(SSSE3), E(SSE4), E(AVX),
                                          E(AVX2), E(FMA),      E(F16C), E(BMI1), E(BMI2), E(LZCNT), E(MOVBE)};
  for (size_t i = 0; i < COUNT_OF(with_avx2); i++)
    if (extension == with_avx2[i]) return true;
  return (extension == E(AVX512EVEX) || extension == E(AVX512VEX)) && widest_vector() == SLOT_BYTES;
}

// A quotient fits if the dividend is only the lower register, extended, and the divisor is neither 0 nor -1.
static bool division_is_safe(const DryRun *run, const Decoded *decoded, const Instruction *instruction) {
  const uint64_t *general = run->machine.registers.general;
  unsigned size = decoded->facts.operand_width / 8;
  uint64_t divisor = value_of(run, rm_of(instruction->pc, decoded, decoded->operands)) & ones(size);
  bool negative = decoded->facts.mnemonic == M(IDIV) && general[RAX] & sign_bit(size);
  return size > 1 && divisor && divisor != ones(size) && (general[RDX] & ones(size)) == (negative ? ones(size) : 0);
}

static bool cannot_fault(const DryRun *run, const Decoded *decoded, const Instruction *instruction) {
  ZydisMnemonic mnemonic = decoded->facts.mnemonic;
  Rule rule = rule_for(&decoded->facts);
  if (!is_available(decoded->facts.meta.isa_ext) || instruction->access >= ACCESS_INDEXED ||
      (instruction->reads | instruction->writes) & X87_SLOTS)
    return false;
  if (mnemonic == M(DIV) || mnemonic == M(IDIV)) return division_is_safe(run, decoded, instruction);
  if (rule.class == RULE_GENERAL) return rule.lane || mnemonic == M(MUL) || mnemonic == M(MULX);
  return (rule.class < FIRST_WHOLE_RULE && rule.class != RULE_DEFINED && rule.class != RULE_FLAGS_OUT) ||
         rule.class == RULE_ZERO_VECTORS;
}

// `pointer` takes the place of the memory operand's address, and `sp` that of the stack pointer.
static const uint8_t *encode(const Decoded *decoded, Reg pointer, Reg sp) {
  uint8_t *code = chunk_for((uintptr_t)encode)->scratch;
  ZydisEncoderRequest request;
  if (!request_for(decoded, &request)) return NULL;
  for (ZydisEncoderOperand *operand = request.operands; operand < request.operands + request.operand_count; operand++) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
      operand->mem = (__typeof__(operand->mem)){.base = ZYDIS_REGISTER_RAX + pointer, .size = operand->mem.size};
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    if (operand->reg.value == ZYDIS_REGISTER_RSP) operand->reg.value = ZYDIS_REGISTER_RAX + sp;
    if (slot_of(operand->reg.value) < 0 || slot_of(operand->reg.value) == RSP) return NULL;
  }
  ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
  if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, code, &length))) return NULL;
  RET(&(Emitter){code + length});
  return code;
}

static bool execute(DryRun *run, const Decoded *decoded, const Instruction *instruction) {
  SlotSet spare = GENERAL_SLOTS & ~(instruction->reads | instruction->writes);
  Reg pointer = (Reg)__builtin_ctzll(spare), sp = (Reg)__builtin_ctzll(spare & (spare - 1));
  const uint8_t *code = cannot_fault(run, decoded, instruction) ? encode(decoded, pointer, sp) : NULL;
  if (!code) return false;
  _Alignas(SLOT_BYTES) Bits operand;
  uint64_t *general = run->machine.registers.general, kept[] = {general[pointer], general[sp]};
  Range memory = {address_of(run, instruction->operand), instruction->access == ACCESS_NONE ? 0 : instruction->size};
  if (memory.size) load(run, memory, operand.bytes);
  general[pointer] = memory.size ? (uintptr_t)&operand : memory.start;
  general[sp] = general[RSP];
  (widest_vector() == SLOT_BYTES ? dry_run_zmm : dry_run_ymm)(&run->machine, code);
  general[RSP] = general[sp];
  general[pointer] = kept[0];
  general[sp] = kept[1];
  if (!instruction->only_loads)
    store(run, memory, operand.bytes, instruction->operand.base == RSP && instruction->operand.index == NO_REG);
  return true;
}

// ---- The stack, and calls ----

static bool compute(DryRun *run, const Decoded *decoded, const Instruction *instruction) {
  uint64_t *general = run->machine.registers.general;
  const ZydisDecodedOperand *first = decoded->operands;
  bool immediate = first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE, whole = decoded->facts.operand_width == 8 * WORD;
  Rm rm = at(NO_REG, 0);
  if (first->type == ZYDIS_OPERAND_TYPE_REGISTER || first->type == ZYDIS_OPERAND_TYPE_MEMORY)
    rm = rm_of(instruction->pc, decoded, first);
  bool in_register = rm.direct && rm.base < NO_REG;
  switch (decoded->facts.mnemonic) {
  case M(PUSH): {
    if (!whole || (rm.direct && !in_register)) return false;
    uint64_t value = immediate ? first->imm.value.u : value_of(run, rm);
    store(run, (Range){general[RSP] -= WORD, WORD}, (const uint8_t *)&value, true);
    return true;
  }
  case M(POP):
    if (whole && in_register) general[rm.base] = pop(run);
    return whole && in_register;
  case M(LEAVE):
    general[RSP] = general[RBP];
    general[RBP] = pop(run);
    return true;
  case M(ENTER): return false;
  default: return decoded->facts.meta.category == ZYDIS_CATEGORY_PREFETCH || execute(run, decoded, instruction);
  }
}

// Sets what a callee may overwrite to zero, so that two runs that differed only there go on alike.
static void clobber(DryRun *run, SlotSet kept) {
  FOR_EACH_SLOT(slot, CALLER_SAVED_SLOTS & FOLLOWED_SLOTS & ~kept) {
    if (slot < NO_REG) run->machine.registers.general[slot] = 0;
    else if (slot == SLOT_FLAGS) run->machine.registers.flags = 0;
    else run->machine.vectors[slot - SLOT_VECTOR] = (Bits){0};
  }
  run->unread &= kept;
}

static void call(DryRun *run, uintptr_t target) {
  DryCall *noted = &run->calls[run->call_count++];
  noted->target = target;
  noted->unread = run->unread & ARGUMENT_SLOTS;
  FOR_EACH_SLOT(slot, ARGUMENT_SLOTS) noted->values[slot] = machine_word(&run->machine, slot);
  clobber(run, 0);
}

static void leave_function(DryRun *run) {
  run->machine.registers.pc = pop(run);
  run->state = RETURNED;
  clobber(run, SLOT(RAX) | SLOT(RDX) | 3ULL << SLOT_VECTOR);
  run->unread &= SLOT(RAX) | SLOT(SLOT_VECTOR); // a caller takes the other two apart, and does not just pass them on
}

// A sum that is kept in a register is all that some loops do. A counter, which grows by a constant, is no such sum.
static void note_accumulated(DryRun *run, const Instruction *instruction, SlotSet sources) {
  if (instruction->sum.to != NO_REG || !run->looped) return;
  FOR_EACH_SLOT(slot, sources & instruction->writes & (GENERAL_SLOTS | VECTOR_SLOTS))
  fact_for(run, machine_word(&run->machine, slot), ACCUMULATED, run->accumulated++);
}

void dry_run_step(DryRun *run) {
  Registers *registers = &run->machine.registers;
  Decoded decoded;
  Instruction instruction;
  if (!decode_at(registers->pc, &decoded, &instruction)) {
    run->state = CANNOT_FOLLOW;
    return;
  }
  run->looped |= fact_for(run, registers->pc, EXECUTED, run->steps)->number != run->steps;
  SlotSet sources = sources_of(&decoded, &instruction);
  run->unread = still_unread(run->unread, sources, instruction.writes);
  registers->pc = pc_after(&instruction);
  switch (instruction.flow) {
  case FLOW_NOTHING: break;
  case FLOW_NEXT:
    if (compute(run, &decoded, &instruction)) note_accumulated(run, &instruction, sources);
    else run->state = CANNOT_FOLLOW;
    break;
  case FLOW_BRANCH:
    run->branches++;
    if (condition_holds(registers->flags, instruction.condition)) registers->pc = instruction.target;
    break;
  case FLOW_JUMP: registers->pc = instruction.target; break;
  case FLOW_JUMP_INDIRECT: registers->pc = value_of(run, instruction.operand); break;
  case FLOW_CALL: call(run, instruction.target); break;
  case FLOW_CALL_INDIRECT: call(run, value_of(run, instruction.operand)); break;
  case FLOW_RETURN: leave_function(run); break;
  default: run->state = CANNOT_FOLLOW;
  }
  bool full = ++run->steps == MAX_STEPS || run->stored >= MAX_STORED || run->call_count == MAX_DRY_CALLS;
  if (full && run->state == RUNNING) run->state = TOO_LONG;
}
