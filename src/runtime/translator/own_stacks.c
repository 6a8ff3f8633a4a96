// own_stacks.c: the runtime's stacks for each thread. The program's own may be tiny, or about to overflow.
#include "runtime/base/thread.h"
#include "runtime/bounds/bounds.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/translator/dispatch.h"
#include "runtime/translator/flush.h"
#include <errno.h>

enum { DISPATCH_BYTES = 256 << 10, SIGNAL_BYTES = 256 << 10 };

struct OwnStacks {
  _Alignas(SMALLEST_PAGE) char dispatch[DISPATCH_BYTES], signal[SIGNAL_BYTES];
  OwnStacks *next_idle;
  long last_user;
  Parking parking;
  Cell cells[MAX_CELLS];
};

THREAD_LOCAL OwnStacks *own_stacks;
static OwnStacks *idle;

Range own_dispatch_stack(const OwnStacks *stacks) { return (Range){(uintptr_t)stacks->dispatch, DISPATCH_BYTES}; }
Range own_signal_stack(const OwnStacks *stacks) { return (Range){(uintptr_t)stacks->signal, SIGNAL_BYTES}; }

static bool has_gone(long thread) {
  return !thread || RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid), thread, 0) == -ESRCH;
}

OwnStacks *own_stacks_take(void) {
  lock_acquire(&translator_lock);
  OwnStacks **link = &idle;
  while (*link && !has_gone((*link)->last_user)) link = &(*link)->next_idle;
  OwnStacks *stacks = *link;
  if (stacks) *link = stacks->next_idle;
  lock_release(&translator_lock);
  return stacks ? stacks : pages_map(sizeof *stacks);
}

void own_stacks_give_back(OwnStacks *stacks) {
  stacks->last_user = stacks == own_stacks ? RAW_SYSCALL(SYS_gettid) : 0;
  lock_acquire(&translator_lock);
  stacks->next_idle = idle;
  idle = stacks;
  lock_release(&translator_lock);
}

void own_stacks_take_signals(const OwnStacks *stacks) {
  RAW_SYSCALL(SYS_sigaltstack, (&(stack_t){(void *)stacks->signal, 0, SIGNAL_BYTES}), NULL);
}

void translator_adopt_thread(OwnStacks *stacks, uintptr_t sp) {
  context_switch_adopt_thread();
  float_trap_release();
  own_stacks_take_signals(stacks);
  own_stacks = stacks;
  parking_take(&stacks->parking);
  thread_cells = stacks->cells;
  cpu.leave = switch_to_dispatcher;
  cpu.own_sp = range_end(own_dispatch_stack(stacks));
  cpu.stack_floor = this_thread.stack.size ? this_thread.stack.start : UINTPTR_MAX;
  if (range_holds(this_thread.stack, sp))
    shadow_set_fresh((Range){this_thread.stack.start, sp - this_thread.stack.start});
  plain_ranges_note_stack(sp);
  this_thread.translated = true;
}
