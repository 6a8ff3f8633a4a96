// takeover.c: the constructor's work. At --level=full the program goes on in the code cache, and never leaves it.
#include "runtime/process/start/takeover.h"
#include "runtime/check/check.h"
#include "runtime/process/client_requests/client_requests.h"
#include "runtime/process/process.h"
#include "runtime/process/signals/signals.h"
#include "runtime/process/syscalls/syscalls.h"

static void serve_client_request(Registers *registers) {
  uintptr_t arguments[6];
  Site site = site_of(registers);
  if (copy_from_program(arguments, registers->general[CLIENT_REQUEST_BLOCK], sizeof arguments) < sizeof arguments)
    return;
  registers->general[CLIENT_REQUEST_RESULT] =
      client_request(arguments, registers->general[CLIENT_REQUEST_RESULT], &site);
  slots_define(SLOT(CLIENT_REQUEST_RESULT));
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
  translator_start(&(TranslatorHooks){syscalls_perform, serve_client_request, signal_deliver, fault_on_branch});
  own_stacks = stacks;
}

bool takeover(const Site *caller) {
  process_start();
  if (!own_stacks) return false;
  translator_adopt_thread(own_stacks, caller->sp);
  cpu.target = caller->pc + 1;
  return true;
}
