#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/arch/x86_64/decode/floats.h"

#define M(name) ZYDIS_MNEMONIC_##name

// What Zydis's operands do not say, or say wrongly.
enum {
  NO_ACCESS = 1,    // names memory without touching it
  IRREGULAR = 2,    // touches other bytes than its operand's
  MASKED = 4,       // touches only some of them
  SELF_CANCELS = 8, // with equal sources, gives a result that does not depend on them
  KEEPS_DESTINATION = 16,
  ALL_VECTORS = 32,
  TRAPS = 64,
};
#define WITH_VEX(name) [M(name)] = SELF_CANCELS, [M(V##name)] = SELF_CANCELS
#define BWDQ(name) WITH_VEX(name##B), WITH_VEX(name##W), WITH_VEX(name##D), WITH_VEX(name##Q)
#define ON_MASKS(name) \
  [M(name##B)] = SELF_CANCELS, [M(name##W)] = SELF_CANCELS, [M(name##D)] = SELF_CANCELS, [M(name##Q)] = SELF_CANCELS
#define STATE(name) [M(name)] = IRREGULAR | ALL_VECTORS, [M(name##64)] = IRREGULAR | ALL_VECTORS
// clang-format off
static const uint8_t traits[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
  [M(CLFLUSH)] = NO_ACCESS, [M(CLFLUSHOPT)] = NO_ACCESS, [M(CLWB)] = NO_ACCESS, [M(CLDEMOTE)] = NO_ACCESS,
  [M(XLAT)] = IRREGULAR, [M(ENTER)] = IRREGULAR, [M(MOVDIR64B)] = IRREGULAR, [M(FNSAVE)] = IRREGULAR,
  [M(FRSTOR)] = IRREGULAR, [M(MASKMOVDQU)] = IRREGULAR, [M(VMASKMOVDQU)] = IRREGULAR, [M(MASKMOVQ)] = IRREGULAR,
  [M(TILELOADD)] = IRREGULAR, [M(TILELOADDT1)] = IRREGULAR, [M(TILESTORED)] = IRREGULAR, [M(CLZERO)] = IRREGULAR,
  STATE(XSAVE), STATE(XSAVEC), STATE(XSAVEOPT), STATE(XRSTOR), STATE(FXSAVE), STATE(FXRSTOR),
  [M(VMASKMOVPS)] = MASKED, [M(VMASKMOVPD)] = MASKED, [M(VPMASKMOVD)] = MASKED, [M(VPMASKMOVQ)] = MASKED,
  [M(XOR)] = SELF_CANCELS, [M(SUB)] = SELF_CANCELS, [M(SBB)] = SELF_CANCELS, [M(CMP)] = SELF_CANCELS,
  [M(VPXORD)] = SELF_CANCELS, [M(VPXORQ)] = SELF_CANCELS, [M(VPANDND)] = SELF_CANCELS, [M(VPANDNQ)] = SELF_CANCELS,
  WITH_VEX(PXOR), WITH_VEX(XORPS), WITH_VEX(XORPD), WITH_VEX(PANDN), WITH_VEX(ANDNPS), WITH_VEX(ANDNPD),
  BWDQ(PSUB), BWDQ(PCMPEQ), BWDQ(PCMPGT), ON_MASKS(KXOR), ON_MASKS(KXNOR), ON_MASKS(KANDN), ON_MASKS(VPCMP),
  [M(BSF)] = KEEPS_DESTINATION, [M(BSR)] = KEEPS_DESTINATION, [M(RDSSPQ)] = KEEPS_DESTINATION,
  [M(RDSSPD)] = KEEPS_DESTINATION,
  [M(VZEROUPPER)] = ALL_VECTORS, [M(VZEROALL)] = ALL_VECTORS,
  [M(UD0)] = TRAPS, [M(UD1)] = TRAPS, [M(UD2)] = TRAPS, [M(HLT)] = TRAPS,
};
// clang-format on

// Four rotations of %rdi that cancel out, then `xchg rbx, rbx`: valgrind.h's way to make a request.
static const uint8_t CLIENT_REQUEST[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7, 0x0d, 0x48, 0xc1,
                                         0xc7, 0x3d, 0x48, 0xc1, 0xc7, 0x33, 0x48, 0x87, 0xdb};

static const ZydisDecoder *decoder(void) {
  static ZydisDecoder the_decoder;
  static bool ready;
  if (!ready) ready = ZYAN_SUCCESS(ZydisDecoderInit(&the_decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
  return &the_decoder;
}

int slot_of(ZydisRegister reg) {
  static const struct {
    ZydisRegister first, last;
    int slot;
  } banks[] = {
      {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_R15, RAX},
      {ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_R15D, RAX},
      {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_XMM31, SLOT_VECTOR},
      {ZYDIS_REGISTER_AL, ZYDIS_REGISTER_BL, RAX},
      {ZYDIS_REGISTER_AH, ZYDIS_REGISTER_BH, RAX},
      {ZYDIS_REGISTER_SPL, ZYDIS_REGISTER_R15B, RSP},
      {ZYDIS_REGISTER_AX, ZYDIS_REGISTER_R15W, RAX},
      {ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_YMM31, SLOT_VECTOR},
      {ZYDIS_REGISTER_ZMM0, ZYDIS_REGISTER_ZMM31, SLOT_VECTOR},
      {ZYDIS_REGISTER_K0, ZYDIS_REGISTER_K7, SLOT_MASK},
  };
  if (reg == ZYDIS_REGISTER_NONE || reg == ZYDIS_REGISTER_RFLAGS) return -1;
  for (size_t i = 0; i < COUNT_OF(banks); i++)
    if (reg >= banks[i].first && reg <= banks[i].last) return banks[i].slot + (int)(reg - banks[i].first);
  bool x87 = (reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7) ||
             (reg >= ZYDIS_REGISTER_MM0 && reg <= ZYDIS_REGISTER_MM7);
  return x87 ? SLOT_X87 : -1;
}

static SlotSet set_of(ZydisRegister reg) {
  int slot = slot_of(reg);
  return slot < 0 ? 0 : SLOT(slot);
}

static uint8_t address_register(ZydisRegister reg) {
  int slot = slot_of(reg);
  return slot >= 0 && slot < NO_REG ? (uint8_t)slot : NO_REG;
}

Rm rm_of(uintptr_t pc, const Decoded *decoded, const ZydisDecodedOperand *operand) {
  if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
    return (Rm){.base = address_register(operand->reg.value), .index = NO_REG, .direct = true};
  const ZydisDecodedOperandMem *memory = &operand->mem;
  Rm rm = {.offset = memory->disp.value,
           .base = address_register(memory->base),
           .index = address_register(memory->index),
           .scale = memory->scale};
  if (memory->type != ZYDIS_MEMOP_TYPE_AGEN && memory->segment == ZYDIS_REGISTER_FS) rm.segment = SEGMENT_FS;
  if (memory->type != ZYDIS_MEMOP_TYPE_AGEN && memory->segment == ZYDIS_REGISTER_GS) rm.segment = SEGMENT_GS;
  if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP) {
    rm.base = RIP;
    rm.offset += (int64_t)(pc + decoded->facts.length);
  }
  return rm;
}

bool ignores_sources(const Decoded *decoded) {
  if (!(traits[decoded->facts.mnemonic] & SELF_CANCELS)) return false;
  const ZydisDecodedOperand *last = &decoded->operands[decoded->facts.operand_count_visible - 1];
  if (last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && decoded->facts.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) last--;
  return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         last[0].reg.value == last[-1].reg.value && decoded->facts.avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED;
}

static Flow flow_of(const ZydisDecodedInstruction *facts) {
  bool direct = facts->raw.imm[0].is_relative;
  if (facts->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return FLOW_UNSUPPORTED;
  if (traits[facts->mnemonic] & TRAPS) return FLOW_TRAP;
  switch (facts->mnemonic) {
  case M(NOP):
    return facts->opcode == 0x90 || facts->opcode == 0x1f ? FLOW_NOTHING : FLOW_NEXT; // some processors lack others
  case M(ENDBR64): return FLOW_NOTHING;
  case M(JMP): return direct ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
  case M(CALL): return direct ? FLOW_CALL : FLOW_CALL_INDIRECT;
  case M(RET): return FLOW_RETURN;
  case M(JKZD): // only Knights Corner has these
  case M(JKNZD): return FLOW_UNDECODABLE;
  case M(SYSCALL): return FLOW_SYSCALL;
  case M(XBEGIN): return FLOW_TRANSACTION;
  case M(IRET):
  case M(IRETD):
  case M(IRETQ):
  case M(RDGSBASE):
  case M(WRGSBASE):
  case M(WRFSBASE): return FLOW_UNSUPPORTED;
  default: break;
  }
  if (!direct) return facts->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ? FLOW_UNSUPPORTED : FLOW_NEXT;
  bool counted = facts->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && (facts->opcode & 0xf0) == 0xe0;
  return counted ? FLOW_COUNTED_BRANCH : FLOW_BRANCH;
}

// A shift by zero, and a repeat of none, leave the flags as they were.
static bool may_keep_flags(const ZydisDecodedInstruction *facts) {
  if (facts->meta.category == ZYDIS_CATEGORY_STRINGOP) return true;
  if (facts->meta.category != ZYDIS_CATEGORY_SHIFT && facts->meta.category != ZYDIS_CATEGORY_ROTATE) return false;
  if (facts->raw.imm[0].size) return !(facts->raw.imm[0].value.u & (facts->operand_width == 64 ? 63 : 31));
  return facts->opcode != 0xd0 && facts->opcode != 0xd1;
}

static void describe_flow(uintptr_t pc, const ZydisDecodedInstruction *facts, Instruction *instruction) {
  *instruction = (Instruction){.pc = pc,
                               .length = facts->length,
                               .flow = flow_of(facts),
                               .condition = facts->opcode & 15,
                               .operand = {.base = NO_REG, .index = NO_REG},
                               .sum = {.to = NO_REG}};
  if (facts->raw.imm[0].is_relative) instruction->target = pc + facts->length + facts->raw.imm[0].value.u;
  if (instruction->flow == FLOW_RETURN) instruction->popped = (uint16_t)facts->raw.imm[0].value.u;
  const ZydisAccessedFlags *flags = facts->cpu_flags;
  if (!flags || instruction->flow == FLOW_SYSCALL) return; // the kernel hands the flags back as they were
  uint16_t written = (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ALL_FLAGS;
  instruction->flags_read = flags->tested & ALL_FLAGS;
  instruction->flags_killed = may_keep_flags(facts) ? 0 : written;
  if (instruction->flags_read) instruction->reads = SLOT(SLOT_FLAGS);
  if (written) instruction->writes = SLOT(SLOT_FLAGS);
}

bool is_masked(const ZydisDecodedInstruction *facts) {
  return (traits[facts->mnemonic] & MASKED) || facts->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED;
}

static bool is_irregular(const Decoded *decoded, const ZydisDecodedOperand *memory) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  bool bit_string = facts->meta.category == ZYDIS_CATEGORY_BITBYTE && facts->operand_count_visible == 2 &&
                    decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
  return bit_string || facts->meta.category == ZYDIS_CATEGORY_STRINGOP || facts->address_width != 64 ||
         memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB || memory->size > SLOT_BYTES * 8 || facts->mnemonic == M(POP);
}

// The low bit of the opcode gives the size of an index.
static void describe_indices(const Decoded *decoded, const ZydisDecodedOperand *memory, Instruction *instruction) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  const ZydisDecodedOperand *data =
      &decoded->operands[memory == decoded->operands ? facts->operand_count_visible - 1 : 0];
  if (facts->address_width != 64 || data->type != ZYDIS_OPERAND_TYPE_REGISTER ||
      !(set_of(data->reg.value) & VECTOR_SLOTS))
    return;
  unsigned size = facts->opcode & 1 ? 8 : 4;
  size_t count =
      min_size(register_bytes(memory->mem.index) / size, register_bytes(data->reg.value) / instruction->size);
  instruction->indices = (Indices){(uint8_t)slot_of(memory->mem.index), (uint8_t)size, (uint8_t)count};
  instruction->access = ACCESS_INDEXED;
}

static void describe_memory(const Decoded *decoded, const ZydisDecodedOperand *operand, Instruction *instruction) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  bool on_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand->mem.segment == ZYDIS_REGISTER_SS;
  if (on_stack) return; // describe_stack knows better
  instruction->operand = rm_of(instruction->pc, decoded, operand);
  if (instruction->operand.base == RIP) instruction->modrm_at = facts->raw.modrm.offset;
  bool hint = facts->meta.category == ZYDIS_CATEGORY_PREFETCH || facts->meta.category == ZYDIS_CATEGORY_PREFETCHWT1 ||
              facts->meta.category == ZYDIS_CATEGORY_MPX || (traits[facts->mnemonic] & NO_ACCESS);
  instruction->reads |= set_of(operand->mem.base) | set_of(operand->mem.index);
  if (hint || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) return;
  instruction->size = operand->size / 8;
  bool overwrites = operand->actions == ZYDIS_OPERAND_ACTION_WRITE && !is_masked(facts);
  instruction->access = is_irregular(decoded, operand) ? ACCESS_IRREGULAR : overwrites ? ACCESS_STORE : ACCESS_LOAD;
  if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) describe_indices(decoded, operand, instruction);
  instruction->only_loads = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
}

static void describe_register(const Decoded *decoded, const ZydisDecodedOperand *operand, Instruction *instruction) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK && !is_masked(facts)) return;
  SlotSet set = set_of(operand->reg.value);
  if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) instruction->writes |= set;
  // A legacy write to a vector register keeps its upper part, and a narrow write to a general one does.
  bool whole = set & VECTOR_SLOTS ? facts->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY : operand->size >= 32;
  if (whole && operand->actions == ZYDIS_OPERAND_ACTION_WRITE && !(traits[facts->mnemonic] & KEEPS_DESTINATION))
    instruction->kills |= set;
  else instruction->reads |= set;
  instruction->wide |= operand->size >= 256;
}

static Sum sum_of(const Decoded *decoded, const Instruction *instruction) {
  const ZydisDecodedOperand *first = &decoded->operands[0], *second = first + 1;
  Sum none = {.to = NO_REG};
  if (!decoded->facts.operand_count_visible || first->type != ZYDIS_OPERAND_TYPE_REGISTER || first->size != 64)
    return none;
  uint8_t to = address_register(first->reg.value);
  bool constant = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second->imm.value.s != INT32_MIN;
  Rm source = instruction->operand;
  switch (decoded->facts.mnemonic) {
  case M(INC): return (Sum){to, to, 1};
  case M(DEC): return (Sum){to, to, -1};
  case M(ADD): return constant ? (Sum){to, to, (int32_t)second->imm.value.s} : none;
  case M(SUB): return constant ? (Sum){to, to, (int32_t)-second->imm.value.s} : none;
  case M(MOV):
    if (second->type != ZYDIS_OPERAND_TYPE_REGISTER || address_register(second->reg.value) == NO_REG) return none;
    return (Sum){to, address_register(second->reg.value), 0};
  case M(LEA):
    if (source.base >= NO_REG || source.index != NO_REG || decoded->facts.address_width != 64) return none;
    return (Sum){to, source.base, (int32_t)source.offset};
  default: return none;
  }
}

static void describe_pop(Instruction *instruction, Reg base, uint16_t size) {
  instruction->sum = (Sum){RSP, base, size};
  if (instruction->access != ACCESS_NONE) return;
  instruction->operand = (Rm){.base = base, .index = NO_REG};
  instruction->access = ACCESS_LOAD;
  instruction->size = size;
}

static void describe_stack(const Decoded *decoded, Instruction *instruction) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  const ZydisDecodedOperand *first = &decoded->operands[0];
  uint16_t size = facts->operand_width / 8;
  if (facts->meta.category == ZYDIS_CATEGORY_PUSH) {
    instruction->stack = STACK_PUSH;
    instruction->sum = (Sum){RSP, RSP, -size};
  } else if (facts->mnemonic == M(LEAVE)) {
    instruction->stack = STACK_MOVE;
    describe_pop(instruction, RBP, size);
  } else if (facts->meta.category == ZYDIS_CATEGORY_POP) {
    instruction->stack = STACK_POP;
    describe_pop(instruction, RSP, size);
    // Compilers drop padding by popping it into a spare register. So a slot that was never written is defined at
    // once, as for a store; one that holds a pushed undefined value still takes the slow path.
    if (instruction->kills & CALLER_SAVED_SLOTS) instruction->access = ACCESS_STORE;
    if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && first->reg.value == ZYDIS_REGISTER_RSP) {
      instruction->stack = STACK_SWITCH;
      instruction->sum.to = NO_REG;
    }
  } else if ((instruction->writes & SLOT(RSP)) && instruction->flow == FLOW_NEXT) {
    // swapcontext and its kin load the stack pointer from a context; a function restores it from its own frame.
    Reg base = instruction->operand.base;
    bool from_context = instruction->access != ACCESS_NONE && base != RBP && base != RSP;
    bool grows = facts->mnemonic == M(AND) || facts->mnemonic == M(ENTER) ||
                 (facts->mnemonic == M(SUB) && instruction->sum.to == NO_REG);
    instruction->stack = from_context || facts->mnemonic == M(XCHG) ? STACK_SWITCH : grows ? STACK_GROW : STACK_MOVE;
  } else if (facts->mnemonic == M(MOV) && instruction->access == ACCESS_STORE) {
    instruction->saves_sp = first[1].type == ZYDIS_OPERAND_TYPE_REGISTER && first[1].reg.value == ZYDIS_REGISTER_RSP;
  } else if (facts->mnemonic == M(MOV)) {
    instruction->saves_sp = instruction->sum.to == RAX && instruction->sum.from == RSP;
  }
}

static bool has_extended_base(const ZydisDecodedInstruction *facts) {
  switch (facts->encoding) {
  case ZYDIS_INSTRUCTION_ENCODING_VEX: return !facts->raw.vex.B;
  case ZYDIS_INSTRUCTION_ENCODING_EVEX: return !facts->raw.evex.B;
  case ZYDIS_INSTRUCTION_ENCODING_XOP: return !facts->raw.xop.B;
  default: return (facts->attributes & ZYDIS_ATTRIB_HAS_REX) && facts->raw.rex.B;
  }
}

void instruction_describe(uintptr_t pc, const Decoded *decoded, Instruction *instruction) {
  const ZydisDecodedInstruction *facts = &decoded->facts;
  describe_flow(pc, facts, instruction);
  if (facts->mnemonic == M(NOP)) return;
  instruction->floats = float_row_of(facts->mnemonic);
  for (const ZydisDecodedOperand *operand = decoded->operands; operand < decoded->operands + facts->operand_count;
       operand++) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) describe_memory(decoded, operand, instruction);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) describe_register(decoded, operand, instruction);
  }
  if (instruction->flow == FLOW_JUMP_INDIRECT || instruction->flow == FLOW_CALL_INDIRECT) {
    instruction->operand = rm_of(pc, decoded, &decoded->operands[0]);
    if (facts->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) instruction->flow = FLOW_UNSUPPORTED;
  }
  if (traits[facts->mnemonic] & IRREGULAR) instruction->access = ACCESS_IRREGULAR;
  if (traits[facts->mnemonic] & ALL_VECTORS) instruction->reads |= 0xffffULL << SLOT_VECTOR;
  if (facts->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT) instruction->reads |= MASK_SLOTS;
  if (facts->meta.isa_ext == ZYDIS_ISA_EXT_X87 || facts->mnemonic == M(EMMS)) instruction->reads |= X87_SLOTS;
  if (facts->mnemonic == M(XOR) && ignores_sources(decoded) && facts->operand_width >= 32) {
    instruction->kills = instruction->reads;
    instruction->reads = 0;
  }
  bool writes_memory = decoded->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && instruction->size;
  instruction->only_sets_flags = (instruction->writes & ~SLOT(RSP)) == SLOT(SLOT_FLAGS) && !writes_memory &&
                                 (!facts->operand_count_visible || !(instruction->writes & SLOT(RSP)));
  instruction->kills &= ~instruction->reads;
  instruction->extended_base = has_extended_base(facts);
  instruction->sum = sum_of(decoded, instruction);
  describe_stack(decoded, instruction);
}

bool decode_fully(uintptr_t pc, uintptr_t end, Decoded *decoded) {
  ZydisDecoderContext context;
  return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), &context, (void *)pc, end - pc, &decoded->facts)) &&
         ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder(), &context, &decoded->facts, decoded->operands,
                                                 decoded->facts.operand_count));
}

static void describe_specially(uintptr_t pc, Flow flow, uint8_t length, Instruction *instruction) {
  *instruction = (Instruction){
      .pc = pc, .length = length, .flow = flow, .operand = {.base = NO_REG, .index = NO_REG}, .sum = {.to = NO_REG}};
}

void instruction_decode(uintptr_t pc, uintptr_t end, Instruction *instruction) {
  Decoded decoded;
  if (!decode_fully(pc, end, &decoded)) describe_specially(pc, FLOW_UNDECODABLE, 1, instruction);
  else if (decoded.facts.mnemonic == M(ROL) && end - pc >= sizeof CLIENT_REQUEST &&
           !memcmp((void *)pc, CLIENT_REQUEST, sizeof CLIENT_REQUEST))
    describe_specially(pc, FLOW_CLIENT_REQUEST, sizeof CLIENT_REQUEST, instruction);
  else instruction_describe(pc, &decoded, instruction);
}
