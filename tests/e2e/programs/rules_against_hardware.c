// Run under ranksan. For a sample of every instruction that this processor has, makes some input bits undefined and
// asks which output bits are. Then the processor judges: flipping those inputs must change no output that was called
// defined. For instructions whose rule is exact, one undefined bit must spoil just the outputs that flipping it
// changes. Arguments: samples of each form, trials of each sample, and optionally one mnemonic.
#include "../../support/computing.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <valgrind/memcheck.h>

enum { FLIPS = 6, WORDS = sizeof(Machine) / 8, CODE_BYTES = 16, MAX_SAMPLES = 1 << 18, MAX_INPUTS = 12 };
typedef union {
  Machine state;
  uint8_t bytes[sizeof(Machine)];
  uint64_t words[WORDS];
} Bits;

static uint8_t *code;
static unsigned trials, tested, failures;
static const char *only;
static bool failed[ZYDIS_MNEMONIC_MAX_VALUE + 1];

typedef struct {
  size_t offset, size;
} Field;

static Field field_of_register(ZydisRegister name) {
  unsigned id = (unsigned)ZydisRegisterGetId(name);
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  switch (ZydisRegisterGetClass(name)) {
  case ZYDIS_REGCLASS_XMM:
  case ZYDIS_REGCLASS_YMM:
  case ZYDIS_REGCLASS_ZMM: return (Field){offsetof(Machine, vectors[id]), machine_parts & WITH_AVX512 ? 64 : 32};
  case ZYDIS_REGCLASS_MASK: return (Field){offsetof(Machine, masks[id]), 8};
  case ZYDIS_REGCLASS_MMX: return (Field){offsetof(Machine, x87) + 8 * (size_t)id, 8};
  case ZYDIS_REGCLASS_X87: return (Field){offsetof(Machine, x87[id % 5]), id < 5 ? 7 : 0};
  case ZYDIS_REGCLASS_FLAGS: return (Field){offsetof(Machine, flags), 2};
  default: break;
  }
  bool general = ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64;
  return general ? (Field){offsetof(Machine, general[ZydisRegisterGetId(whole)]), 8} : (Field){0, 0};
}

static unsigned inputs_of(const Sample *sample, Field *inputs) {
  unsigned count = 0;
  for (const ZydisDecodedOperand *operand = sample->operands; operand < sample->operands + sample->facts.operand_count;
       operand++) {
    // The mask of a store decides whether something is stored, so an undefined one is a finding.
    const ZydisDecodedOperand *second = &sample->operands[1];
    bool masks_store =
        sample->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && sample->facts.operand_count > 2 &&
        operand->reg.value == second->reg.value &&
        (second->encoding == ZYDIS_OPERAND_ENCODING_MASK || second->encoding == ZYDIS_OPERAND_ENCODING_NDSNDD);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !masks_store)
      inputs[count] = field_of_register(operand->reg.value);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
      inputs[count] = (Field){offsetof(Machine, memory[128]), operand->size / 8};
    else continue;
    if (inputs[count].size) count++;
  }
  return count;
}

static void choose_undefined(const Field *inputs, unsigned count, bool one_bit, Bits *undefined) {
  memset(undefined, 0, sizeof *undefined);
  for (unsigned picks = one_bit ? 1 : 1 + random_below(4); picks--;) {
    Field field = inputs[random_below(count)];
    size_t first = random_below((unsigned)(random_below(2) && field.size > 8 ? 8 : field.size));
    size_t run = one_bit || random_below(2) ? 0 : 1 + random_below(8);
    undefined->bytes[field.offset + first] |= 1 << random_below(8);
    for (size_t i = first; i < first + run && i < field.size; i++) undefined->bytes[field.offset + i] = 0xff;
  }
  undefined->state.flags &= 0x8c5;
}

// What the manuals leave open may follow the inputs in any way.
static void ignore_meaningless(const Sample *sample, Bits *changed) {
  static const unsigned flags_of_condition[8] = {0x800, 1, 0x40, 0x41, 0x80, 4, 0x880, 0x8c0};
  unsigned meaningless = sample->facts.cpu_flags ? sample->facts.cpu_flags->undefined : 0;
  ZydisInstructionCategory category = sample->facts.meta.category;
  if (category == CATEGORY(SHIFT) || category == CATEGORY(ROTATE))
    meaningless |= sample->facts.operand_width < 32 ? 0x801 : 0x800;
  for (unsigned i = 0; i < 8; i++)
    if (flags_of_condition[i] & meaningless) changed->state.conditions[i] = 0;
  changed->state.x87_status &= sample->facts.fpu_flags && sample->facts.fpu_flags->modified ? 0x4500 : 0;
  changed->state.flags = 0;
}

static bool has_exact_rule(const Sample *sample) {
  ZydisInstructionCategory category = sample->facts.meta.category;
  const char *name = ZydisMnemonicGetString(sample->facts.mnemonic);
  name += *name == 'v';
  static const char *const exact[] = {"shuf",    "unpck",  "punpck", "pshufd", "palignr", "pinsr",    "pextr", "insert",
                                      "extract", "pmovzx", "pmovsx", "pslldq", "psrldq",  "pternlog", "bswap", "kunpck",
                                      "kshift",  "pand",   "por",    "pxor",   "and",     "or",       "xor",   "not"};
  for (size_t i = 0; i < sizeof exact / sizeof *exact; i++)
    if (!strncmp(name, exact[i], strlen(exact[i])) && sample->facts.meta.isa_ext != ZYDIS_ISA_EXT_SSE4A)
      return !(machine_parts & WITH_MMX);
  return (category == CATEGORY(DATAXFER) && strncmp(name, "pmov", 4)) ||
         (category == CATEGORY(BROADCAST) && strncmp(name, "pbroadcastm", 11));
}

static bool repeats_register(const Field *inputs, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    for (unsigned j = 0; j < i; j++)
      if (inputs[i].offset == inputs[j].offset) return true;
  return false;
}

static void complain(const Sample *sample, const char *what, const Bits *undefined, size_t word, uint64_t bits) {
  ZydisDisassembledInstruction line;
  failed[sample->facts.mnemonic] = true;
  failures++;
  ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, sample->bytes, sizeof sample->bytes, &line);
  printf("%s: %s: %016lx at %zu; undefined:", line.text, what, bits, 8 * word);
  for (size_t i = 0; i < WORDS; i++)
    if (undefined->words[i]) printf(" %016lx at %zu", undefined->words[i], 8 * i);
  printf("\n");
}

// Runs from `start` with random values in the undefined bits, or with all of them flipped, and notes what changes.
static void vary(const Bits *start, const Bits *undefined, const Bits *result, bool all, Bits *changed) {
  uint64_t *words = (uint64_t *)&machine;
  machine = start->state;
  for (size_t i = 0; i < WORDS; i++)
    if (undefined->words[i]) words[i] ^= undefined->words[i] & (all ? ~0ULL : random_word());
  if (!machine_survives()) return;
  for (size_t i = 0; i < WORDS; i++) changed->words[i] |= words[i] ^ result->words[i];
}

// The same bits are undefined, with other values. An inline cache learnt from this must hold for those too.
static void rehearse(const Bits *undefined) {
  machine_randomise(&machine);
  (void)VALGRIND_SET_VBITS(&machine, undefined, sizeof machine);
  machine_survives();
  VALGRIND_MAKE_MEM_DEFINED(&machine, sizeof machine);
}

static bool try_once(const Sample *sample, const Field *inputs, unsigned count, bool one_bit) {
  static Bits start, undefined, result, called_undefined, changed;
  choose_undefined(inputs, count, one_bit, &undefined);
  rehearse(&undefined);
  machine_randomise(&start.state);
  machine = start.state;
  if (!machine_survives()) return false;
  machine = start.state;
  (void)VALGRIND_SET_VBITS(&machine, &undefined, sizeof machine);
  machine_run();
  if (VALGRIND_GET_VBITS(&machine, &called_undefined, sizeof machine) != 1) exit(2);
  VALGRIND_MAKE_MEM_DEFINED(&machine, sizeof machine);
  result.state = machine;

  memset(&changed, 0, sizeof changed);
  for (unsigned flip = 0; flip < (one_bit ? 1 : FLIPS); flip++) vary(&start, &undefined, &result, !flip, &changed);
  ignore_meaningless(sample, &changed);
  bool exact = one_bit && has_exact_rule(sample) && !repeats_register(inputs, count) && !undefined.state.flags;
  for (unsigned i = 0; i < 8; i++)
    exact &= !undefined.state.masks[i] || sample->facts.avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED;
  for (size_t i = 0; i < WORDS && !failed[sample->facts.mnemonic]; i++) {
    uint64_t unsafe = changed.words[i] & ~called_undefined.words[i],
             needless = called_undefined.words[i] & ~changed.words[i];
    if (unsafe) complain(sample, "called defined, yet changes", &undefined, i, unsafe);
    else if (needless && exact && 8 * i < offsetof(Machine, flags))
      complain(sample, "called undefined, yet never changes", &undefined, i, needless);
  }
  return true;
}

// These treat a comparison with padding as no fault, so their results are defined by choice.
static bool is_lenient(ZydisMnemonic mnemonic) {
  return mnemonic == MNEMONIC(CMPXCHG) || mnemonic == MNEMONIC(CMPXCHG8B) || mnemonic == MNEMONIC(CMPXCHG16B);
}

static void test_sample(const Sample *sample) {
  static unsigned samples;
  ZydisMnemonic mnemonic = sample->facts.mnemonic;
  if (!only_computes(sample) || is_lenient(mnemonic) || (only && strcmp(only, ZydisMnemonicGetString(mnemonic))))
    return;
  machine_parts = parts_for(sample);
  Field inputs[MAX_INPUTS];
  unsigned count = inputs_of(sample, inputs);
  if (!count) return;
  uint8_t *at = code + (size_t)CODE_BYTES * (samples++ % MAX_SAMPLES);
  memcpy(at, sample->bytes, sample->facts.length);
  at[sample->facts.length] = 0xc3;
  machine_code = (void (*)(void))at;
  unsigned ran = 0;
  for (unsigned trial = 0; trial < trials && (ran || trial < 2); trial++)
    ran += try_once(sample, inputs, count, trial % 2);
  tested += ran > 0;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  trials = (unsigned)strtoul(argv[2], NULL, 10);
  only = argv[3];
  code = mmap(NULL, (size_t)CODE_BYTES * MAX_SAMPLES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
              -1, 0);
  for_each_sample((unsigned)strtoul(argv[1], NULL, 10), test_sample);
  printf("%u samples tested, %u failures\n", tested, failures);
  return failures != 0;
}
