// recover.c: turns the machine's state at a fault in the code cache back into the program's.
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/shadow/shadow.h"
#include "runtime/translator/counters.h"
#include "runtime/translator/dispatch.h"

static void resume_by(ucontext_t *context, uint32_t exit) {
  cpu.target = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
  cpu.exit = exit;
  context->uc_mcontext.gregs[REG_RIP] = (greg_t)switch_to_dispatcher;
}

void translator_resume(ucontext_t *context) { resume_by(context, EXIT_RESUME); }
void translator_interrupt_native(ucontext_t *context) { resume_by(context, EXIT_INTERRUPTED); }

static Registers *saved_registers(void) { return (Registers *)cpu.own_sp - 1; }

const Registers *translator_program_registers(void) {
  return own_stacks && range_holds(own_dispatch_stack(own_stacks), (uintptr_t)__builtin_frame_address(0))
             ? saved_registers()
             : NULL;
}

// A rule has read the memory operand of an instruction that is about to fault on it.
static bool abandon_rule(ucontext_t *context) {
  const Exit *exit = exit_with_id(cpu.exit);
  if (!translator_is_running(context) || exit->kind != EXIT_STEP || locks_held) return false;
  cpu.resume = exit->stub;
  context->uc_mcontext.gregs[REG_RDI] = (greg_t)saved_registers();
  context->uc_mcontext.gregs[REG_RIP] = (greg_t)switch_to_program;
  return true;
}

bool translator_is_running(const ucontext_t *context) {
  return chunk_holding((uintptr_t)context->uc_mcontext.gregs[REG_RIP]) ||
         range_holds(own_dispatch_stack(own_stacks), (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - 1);
}

bool recover_return(Registers *registers) {
  RecoveryEntry recovery;
  if (!recovery_at(cpu.spill, &recovery)) return false;
  registers->pc = recovery.pc;
  registers->general[RCX] = load_word((const void *)(registers->general[RSP] + SPILL_AT));
  return true;
}

// Under %gs a low address wraps round into the kernel's half.
static bool is_shadow_of_low_address(const siginfo_t *info) {
  uintptr_t address = (uintptr_t)info->si_addr + (1ULL << SHADOW_BIT);
  return address < 1ULL << SHADOW_BIT;
}

FaultOrigin translator_recover(siginfo_t *info, ucontext_t *context) {
  greg_t *machine = context->uc_mcontext.gregs;
  RecoveryEntry recovery;
  // A breakpoint traps with the pc just past it, which may be where the next recovery entry begins.
  uintptr_t past = info->si_signo == SIGTRAP;
  if (!recovery_at((uintptr_t)machine[REG_RIP] - past, &recovery))
    return info->si_signo != SIGILL && abandon_rule(context) ? FAULT_HANDLED : FAULT_ELSEWHERE;
  machine[REG_RIP] = (greg_t)recovery.pc + (greg_t)past;
  machine[REG_RSP] += recovery.pushed;
  if (recovery.spilled != NO_REG)
    *context_register(context, recovery.spilled) = *(greg_t *)(machine[REG_RSP] + SPILL_AT);
  if (recovery.second_in == IN_CPU_SPILL) *context_register(context, recovery.second) = (greg_t)cpu.spill;
  if (recovery.second_in == IN_SECOND_SPILL)
    *context_register(context, recovery.second) = *(greg_t *)(machine[REG_RSP] + SECOND_SPILL_AT);
  if (recovery.flags_saved) {
    greg_t flags = (greg_t)(cpu.saved_flags >> 8 & 0xff) | (cpu.saved_flags & 1 ? OF : 0);
    machine[REG_EFL] = (machine[REG_EFL] & ~ALL_FLAGS) | (flags & ALL_FLAGS);
  }
  if (info->si_addr && info->si_signo != SIGSEGV && info->si_signo != SIGBUS) info->si_addr = (void *)recovery.pc;
  if (recovery.shadow == SHADOW_NONE) return FAULT_OF_PROGRAM;

  if (recovery.block && is_shadow_of_low_address(info)) {
    COUNT(COUNTER_LOW_ADDRESSES, 1);
    lock_acquire(&translator_lock);
    recovery.block->general |= 1 << recovery.shadow;
    block_invalidate(recovery.block);
    lock_release(&translator_lock);
    translator_resume(context);
  } else { // let the instruction itself fault, if it does
    COUNT(COUNTER_WILD_ADDRESSES, 1);
    resume_by(context, EXIT_RESUME_STEP);
  }
  return FAULT_HANDLED;
}
