// What is recalled must be what is decoded: for each instruction of libc and Zydis, and at each byte of random code.
// sources: src/base/*.c src/runtime/base/*.c
// sources: src/runtime/arch/x86_64/decode/instruction.c src/runtime/arch/x86_64/decode/memo.c
// sources: src/runtime/arch/x86_64/decode/floats.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c src/runtime/arch/x86_64/*.c
// libraries: runtime_options pthread dependency::Zydis -Wl,--gc-sections
// flags: -ffunction-sections
// processor: x86_64
#include "runtime/arch/x86_64/decode/memo.h"
#include "runtime_rig.h"

THREAD_LOCAL Cpu cpu;

#define SAME(field) \
  EXPECT_THAT(recalled.field == decoded.field, #field " differs for %016lx", __builtin_bswap64(load_word((void *)pc)))

static size_t compare_at(uintptr_t pc, uintptr_t end) {
  Instruction recalled, decoded;
  instruction_recall(pc, end, &recalled);
  instruction_decode(pc, end, &decoded);
  SAME(pc);
  SAME(target);
  SAME(length);
  SAME(flow);
  SAME(condition);
  SAME(popped);
  SAME(reads);
  SAME(writes);
  SAME(kills);
  SAME(flags_read);
  SAME(flags_killed);
  SAME(operand.offset);
  SAME(operand.base);
  SAME(operand.index);
  SAME(operand.scale);
  SAME(operand.segment);
  SAME(operand.direct);
  SAME(size);
  SAME(access);
  SAME(stack);
  SAME(sum.to);
  SAME(sum.from);
  SAME(sum.amount);
  SAME(indices.slot);
  SAME(indices.size);
  SAME(indices.count);
  SAME(floats);
  SAME(modrm_at);
  SAME(extended_base);
  SAME(wide);
  SAME(saves_sp);
  SAME(only_sets_flags);
  SAME(only_loads);
  return decoded.length;
}

int main(void) {
  rig_start();
  const char *functions[] = {"puts", "ZydisGetVersion"};
  for (size_t i = 0; i < COUNT_OF(functions); i++) {
    Range code = module_at((uintptr_t)real_function(functions[i]))->code;
    for (uintptr_t pc = code.start; pc + 8 < range_end(code);) pc += compare_at(pc, range_end(code));
  }
  // Small values make forms repeat with other displacements and immediates, zero among them.
  static uint8_t noise[1 << 20];
  for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)(rig_random() % 4 ? rig_random() : rig_random() % 2);
  for (size_t i = 0; i + 8 < sizeof noise; i++) compare_at((uintptr_t)noise + i, (uintptr_t)noise + sizeof noise);
}
