// Every form that Zydis decodes gets a rule that fits its operands, whether or not this processor could run it.
// sources: src/base/*.c
// sources: src/runtime/base/*.c src/runtime/arch/x86_64/cache/assembler.c src/runtime/arch/x86_64/cache/chunks.c
// sources: src/runtime/arch/x86_64/decode/instruction.c src/runtime/arch/x86_64/rules/operation.c
// sources: src/runtime/arch/x86_64/decode/floats.c
// sources: src/runtime/arch/x86_64/rules/table.c src/runtime/arch/x86_64/rules/replay.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c src/runtime/arch/x86_64/*.c
// sources: src/runtime/translator/cache.c
// libraries: runtime_options pthread dependency::Zydis -Wl,--gc-sections
// flags: -ffunction-sections
// processor: x86_64
#include "../support/encodings.h"
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/step.h"
#include "runtime_rig.h"

THREAD_LOCAL Cpu cpu;
static unsigned samples, wide_samples;

static bool has_vector_lanes(const Sample *sample) {
  ZydisRegisterClass class = ZydisRegisterGetClass(sample->operands[0].reg.value);
  return sample->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && class >= ZYDIS_REGCLASS_XMM &&
         class <= ZYDIS_REGCLASS_ZMM;
}

static bool names_mmx(const Sample *sample) {
  for (unsigned i = 0; i < sample->facts.operand_count; i++)
    if (sample->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER && slot_of(sample->operands[i].reg.value) == SLOT_X87)
      return true;
  return false;
}

// What compilers emit all the time must not fall to the general rule, which would spoil every lane.
static bool needs_own_rule(const Sample *sample) {
  static const char *const rare[] = {"aes",   "sha",       "conflict", "broadcastm", "minpos", "dppd",
                                     "cvtpi", "fixupimms", "ne2",      "4",          "exp2"};
  const char *name = ZydisMnemonicGetString(sample->facts.mnemonic);
  for (size_t i = 0; i < COUNT_OF(rare); i++)
    if (strstr(name, rare[i])) return false;
  ZydisISAExt set = sample->facts.meta.isa_ext;
  bool common = set == ZYDIS_ISA_EXT_SSE || set == ZYDIS_ISA_EXT_SSE2 || set == ZYDIS_ISA_EXT_SSE3 ||
                set == ZYDIS_ISA_EXT_SSSE3 || set == ZYDIS_ISA_EXT_SSE4 || set == ZYDIS_ISA_EXT_AVX ||
                set == ZYDIS_ISA_EXT_AVX2 || set == ZYDIS_ISA_EXT_FMA ||
                (set == ZYDIS_ISA_EXT_AVX512EVEX && sample->facts.opcode_map < ZYDIS_OPCODE_MAP_MAP5);
  return common && has_vector_lanes(sample);
}

static void check_sample(const Sample *sample) {
  const char *name = ZydisMnemonicGetString(sample->facts.mnemonic);
  const Operation *op = operation_decode((uintptr_t)sample->bytes, sample->facts.length, ABI_RED_ZONE);
  Rule row = rule_for(&sample->facts);
  samples++;
  wide_samples += sample->facts.avx.vector_length == 512;
  EXPECT_THAT(row.class < RULE_COUNT && rule_name(&sample->facts), "%s has no rule", name);
  EXPECT_THAT(row.class != RULE_GENERAL || row.lane || !needs_own_rule(sample), "%s has only the general rule", name);
  if (row.class == RULE_REPLAY && !names_mmx(sample))
    EXPECT_THAT(op->rule.class == RULE_REPLAY, "%s cannot be encoded for the shadow", name);
  if (op->rule.class >= RULE_LANEWISE && op->rule.class <= RULE_MASK_JOIN)
    EXPECT_THAT(row.lane && op->source_count && op->result_count, "%s lacks a lane or operands", name);
  if (sample->facts.avx.mask.mode > ZYDIS_MASK_MODE_DISABLED && op->result_count)
    EXPECT_THAT(op->mask.lanes && op->mask.lanes * op->mask.lane <= SLOT_BYTES, "%s has a mask that does not fit",
                name);
  for (unsigned i = 0; i < op->result_count; i++)
    EXPECT_THAT(op->results[i].size && op->results[i].extent <= SLOT_BYTES && op->results[i].slot < SLOT_COUNT,
                "%s has a bad result", name);

  // The fast path relies on these sets: a register that a rule touches and they lack would keep a stale shadow.
  Instruction instruction;
  instruction_decode((uintptr_t)sample->bytes, (uintptr_t)sample->bytes + sample->facts.length, &instruction);
  for (unsigned i = 0; i < op->result_count + op->source_count; i++) {
    Operand operand = i < op->result_count ? op->results[i] : op->sources[i - op->result_count];
    EXPECT_THAT(operand.place != IN_SLOT || (instruction.reads | instruction.writes) & SLOT(operand.slot),
                "%s hides a register", name);
  }
}

int main(void) {
  rig_start();
  cache_start();
  for_each_sample(2, check_sample);
  EXPECT(samples > 10000 && wide_samples > 500);
  return 0;
}
