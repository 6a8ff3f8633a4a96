// takeover.c: the constructor. At --level=full it returns into the code cache, and the program never leaves it again.
#include "runtime/process/start/takeover.h"
#include "runtime/check/check.h"
#include "runtime/process/client_requests/client_requests.h"
#include "runtime/process/process.h"
#include "runtime/process/signals/signals.h"
#include "runtime/process/syscalls/syscalls.h"
#include <asm/hwcap2.h>
#include <sys/auxv.h>

static void serve_client_request(Registers *registers) {
  uintptr_t arguments[6];
  Site site = site_of(registers);
  if (copy_from_program(arguments, registers->general[RAX], sizeof arguments) < sizeof arguments) return;
  registers->general[RDX] = client_request(arguments, registers->general[RDX], &site);
  slots_define(SLOT(RDX));
}

static void fault_on_branch(Registers *registers, bool at_return) {
  if (at_return) signal_raise_fault(SIGSEGV, SI_KERNEL, 0);
  else signal_raise_fault(SIGSEGV, page_is_readable(registers->pc) ? SEGV_ACCERR : SEGV_MAPERR, registers->pc);
  signal_deliver(registers);
}

void takeover_prepare(void) {
  OwnStacks *stacks = own_stacks_take();
  own_stacks_take_signals(stacks);
  signals_start();
  if (rs_settings()->level != LEVEL_FULL) return;
  __builtin_cpu_init();
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) || !__builtin_cpu_supports("avx2"))
    rs_fail(
        "--level=full needs a processor with AVX2, and a kernel that allows FSGSBASE (Linux 5.9); try --level=calls");
  translator_start(&(TranslatorHooks){syscalls_perform, serve_client_request, signal_deliver, fault_on_branch});
  own_stacks = stacks;
}

// Returns whether the thread is now a translated one, which goes on at its return address, just above `sp`.
__attribute__((used)) static bool start(int argc, char **argv, char **envp, const uintptr_t *sp) {
  process_start(argc, argv, envp);
  if (!own_stacks) return false;
  translator_adopt_thread(own_stacks, (uintptr_t)(sp + 1));
  cpu.target = *sp;
  return true;
}

__attribute__((naked, constructor)) static void construct(void) {
  __asm__("mov %rsp, %rcx; push %rax; call start; pop %rcx\n"
          "test %al, %al; jnz 1f; ret\n"
          "1: pop %rcx; jmp enter_cache");
}
