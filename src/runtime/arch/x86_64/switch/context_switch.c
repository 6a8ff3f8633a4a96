// context_switch.c: the code between the cache and the dispatcher. It is emitted, not assembled, because it must name
// thread-local memory without a free register.
#include "arch_layout.h"
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/translator/dispatch.h"
#include <sys/auxv.h>

enum { HWCAP2_FSGSBASE = 1 << 1 }; // RHEL 8's <asm/hwcap2.h> does not compile

enum { RARE_FLAGS = TF | DF | 0x40000, OF_TO_BYTE = OF >> 8 }; // the last is the alignment check

const char UNSUPPORTED_INSTRUCTIONS[] =
    "the program uses the GS segment, sets a segment base or branches far, which ranksan cannot follow";
const void *switch_to_dispatcher;
void (*switch_to_program)(const Registers *registers);

static Rm saved(size_t offset) { return at(RSP, (int64_t)offset); }
static Rm saved_register(Reg name) { return saved(offsetof(Registers, general) + sizeof(uint64_t) * name); }

static void emit_leave(Emitter *e) {
  STORE(e, 8, CPU(program_sp), RSP);
  LOAD(e, 8, RSP, CPU(own_sp));
  PUSH(e, reg(RAX)); // room for the pc
  PUSHF(e);
  for (Reg name = NO_REG; name-- > RAX;) PUSH(e, name == RSP ? CPU(program_sp) : reg(name));
  TEST(e, 4, saved(offsetof(Registers, flags)), RARE_FLAGS);
  uint8_t *usual = SKIP(e, IF_ZERO);
  PUSH_CONSTANT(e, 0);
  POPF(e);
  land(e, usual);
  LOAD(e, 8, RDI, reg(RSP));
  LOAD_CONSTANT(e, RAX, (uintptr_t)dispatch);
  CALL_THROUGH(e, reg(RAX));
  STORE(e, 8, CPU(resume), RAX);
}

// popf takes some twenty cycles, so the usual flags come back through sahf.
static void emit_restore(Emitter *e) {
  Rm flags = saved(offsetof(Registers, flags));
  TEST(e, 4, flags, RARE_FLAGS);
  uint8_t *usual = SKIP(e, IF_ZERO);
  PUSH(e, flags);
  POPF(e);
  uint8_t *done = SKIP(e, ALWAYS);
  land(e, usual);
  LOAD(e, 1, RAX, flags);
  LOAD(e, 1, RCX, shifted(flags, 1));
  emit_bytes(e, (uint8_t[]){0x88, 0xc4}, 2); // mov ah, al
  ALU_CONSTANT(e, ALU_AND, 1, reg(RCX), OF_TO_BYTE);
  STORE(e, 1, reg(RAX), RCX);
  AX_TO_FLAGS(e);
  land(e, done);
  for (Reg name = RAX; name < NO_REG; name++)
    if (name != RSP) LOAD(e, 8, name, saved_register(name));
  LOAD(e, 8, RSP, saved_register(RSP));
  JUMP_THROUGH(e, CPU(resume));
}

void context_switch_adopt_thread(void) {
  __asm__ volatile("wrgsbase %0" : : "r"(SHADOW_SKEW - SHADOW_BIAS - (1ULL << SHADOW_BIT)));
}

void context_switch_start(void) {
  __builtin_cpu_init();
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) || !__builtin_cpu_supports("avx2"))
    rs_fail(
        "--level=full needs a processor with AVX2, and a kernel that allows FSGSBASE (Linux 5.9); try --level=calls");
  _Static_assert(sizeof(Registers) == 18 * sizeof(uint64_t), "the call to dispatch() needs an aligned stack");
  Chunk *chunk = chunk_for((uintptr_t)dispatch);
  Emitter *e = &chunk->cold;
  switch_to_dispatcher = e->at;
  emit_leave(e);
  const uint8_t *restore = e->at;
  emit_restore(e);
  switch_to_program = (void (*)(const Registers *))e->at;
  LOAD(e, 8, RSP, reg(RDI));
  BRANCH(e, ALWAYS, restore);
  chunk->cold_kept = e->at;
}
