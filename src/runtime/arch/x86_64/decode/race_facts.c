#include "runtime/arch/x86_64/decode/race_facts.h"
#include "runtime/modules/modules.h"
#include "runtime/translator/code.h"

enum { LARGEST_FUNCTION = 256 << 10, FRAMES_REMEMBERED = 256, PUSHED_ARGUMENTS = 64 };

static bool moves_lanes(ZydisMnemonic mnemonic) {
  static const char *const stems[] = {"shuf",  "perm",  "unpck", "blend", "pack", "align", "extr",
                                      "movlh", "movhl", "sldup", "shdup", "ldq",  "vpmov"};
  const char *name = ZydisMnemonicGetString(mnemonic);
  for (size_t i = 0; i < COUNT_OF(stems); i++)
    if (memmem(name, strlen(name), stems[i], strlen(stems[i]))) return true;
  return false;
}

RaceFacts race_facts_of(const Instruction *instruction) {
  Decoded decoded;
  if (!decode_fully(instruction->pc, pc_after(instruction), &decoded)) return (RaceFacts){.swapped_in = NO_REG};
  ZydisMnemonic mnemonic = decoded.facts.mnemonic;
  bool exchanges = mnemonic == ZYDIS_MNEMONIC_XCHG, compares = mnemonic == ZYDIS_MNEMONIC_CMPXCHG;
  return (RaceFacts){.is_locked = decoded.facts.attributes & ZYDIS_ATTRIB_HAS_LOCK || exchanges,
                     .is_masked = is_masked(&decoded.facts),
                     .returns_old_value = instruction->writes & GENERAL_SLOTS,
                     .moves_lanes = moves_lanes(mnemonic),
                     .swapped_in = compares ? (Reg)slot_of(decoded.operands[1].reg.value) : NO_REG};
}

// The lowest offsets from the two registers whose address is taken. Variables reach upwards from there.
typedef struct {
  Range function;
  int64_t from_sp, from_bp;
} Escapes;

static void note_escape(Escapes *escapes, Reg base, int64_t offset, bool is_framed) {
  if (base == RSP) escapes->from_sp = smaller(escapes->from_sp, offset);
  if (base == RBP && is_framed) escapes->from_bp = smaller(escapes->from_bp, offset);
}

static Escapes find_escapes(Range function) {
  Escapes escapes = {function, INT64_MAX, INT64_MAX};
  bool is_framed = false;
  int64_t pushed = 0; // since the last branch: the arguments of a call
  Instruction instruction;
  for (uintptr_t pc = function.start; pc < range_end(function); pc = pc_after(&instruction)) {
    instruction_decode(pc, range_end(function), &instruction);
    Sum sum = instruction.sum;
    Rm operand = instruction.operand;
    bool is_move = instruction.stack != STACK_UNCHANGED, opens_frame = sum.to == RBP && sum.from == RSP && !sum.amount;
    if (is_branch(&instruction) || (is_move && sum.amount < -PUSHED_ARGUMENTS)) pushed = 0;
    else if (sum.to == RSP && sum.from == RSP && sum.amount < 0) pushed -= sum.amount;
    if (opens_frame && pc - function.start < 16) {
      is_framed = true;
    } else if (instruction.access == ACCESS_NONE && !operand.direct && operand.base < NO_REG) {
      if (!is_move) note_escape(&escapes, operand.base, operand.offset - (operand.base == RSP ? pushed : 0), is_framed);
    } else if (!is_move && !is_branch(&instruction) && instruction.reads & SLOT(RSP) && operand.base != RSP) {
      note_escape(&escapes, RSP, -pushed, is_framed);
    }
  }
  if (!is_framed) escapes.from_bp = INT64_MIN; // it is a pointer like any other
  return escapes;
}

bool is_private_slot(uintptr_t pc, Rm operand) {
  static Escapes remembered[FRAMES_REMEMBERED];
  if ((operand.base != RSP && operand.base != RBP) || operand.segment) return false;
  Range function = function_around(pc);
  if (!function.size || function.size > LARGEST_FUNCTION || !range_contains(code_span_at(pc).range, function))
    return false;
  Escapes *escapes = &remembered[function.start / 16 % FRAMES_REMEMBERED];
  if (escapes->function.start != function.start || escapes->function.size != function.size)
    *escapes = find_escapes(function);
  int64_t lowest = operand.base == RSP ? escapes->from_sp : escapes->from_bp;
  return operand.index == NO_REG ? operand.offset < lowest : lowest == INT64_MAX;
}
