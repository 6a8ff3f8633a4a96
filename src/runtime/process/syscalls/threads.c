#include "runtime/process/syscalls/threads.h"
#include "arch_syscalls.h"
#include "runtime/base/mappings.h"
#include "runtime/base/newer_kernels.h"
#include "runtime/base/thread.h"
#include "runtime/check/outside.h"
#include "runtime/heap/heap.h"
#include "runtime/process/process.h"
#include "runtime/process/signals/signals.h"
#include "runtime/races/races.h"
#include "runtime/shadow/shadow.h"
#include "runtime/sync/lifetimes.h"
#include <errno.h>

// What a child that shares our memory finds at the top of its stack.
typedef struct {
  Registers registers;
  OwnStacks *stacks; // NULL if it is to run natively
  Range stack;
  SignalSet mask, blocked_faults;
  bool of_library;
  Strand *strand;
} ChildState;

static _Noreturn void begin(const void *top_of_stack) {
  const ChildState *child = top_of_stack;
  if (child->stacks) {
    this_thread.of_library = child->of_library;
    thread_began(child->stack);
    threads_expect(-1);
    translator_adopt_thread(child->stacks, child->registers.general[STACK_POINTER]);
    if (child->strand) lifetime_begin(child->strand);
    blocked_faults = child->blocked_faults;
  }
  change_signal_mask(SIG_SETMASK, child->mask | (child->stacks ? 0 : child->blocked_faults));
  (child->stacks ? translator_run : translator_run_natively)(&child->registers);
  __builtin_unreachable();
}

static long clone_onto(long number, const long given[6], struct clone_args *request, ChildState *child, Range stack) {
  ChildState *top = (ChildState *)round_down(range_end(stack) - sizeof *top, 16);
  *top = *child;
  request->stack = stack.start;
  request->stack_size = (uintptr_t)top - stack.start;
  if (number == SYS_clone3) return clone_and_call(number, (long[6]){(long)request, given[1]}, begin);
  return clone_and_call(SYS_clone, (long[6]){(long)request->flags, (long)top, given[2], given[3], given[4]}, begin);
}

// The child of vfork shares this thread's variables, and only runs to its exec; it does that natively.
static long clone_sharing_memory(long number, const long given[6], struct clone_args *request, ChildState *child,
                                 const Site *site) {
  bool own_variables = request->flags & CLONE_SETTLS, waited_for = request->flags & CLONE_VFORK;
  if (!own_variables && !waited_for)
    rs_fail("the program starts a thread without thread-local storage of its own, which ranksan cannot follow");
  OwnStacks *stacks = own_stacks_take();
  uintptr_t sp = child->registers.general[STACK_POINTER];
  child->stacks = own_variables ? stacks : NULL;
  child->stack = (Range){request->stack, request->stack_size};
  if (own_variables && !request->stack_size) child->stack = mapping_holding(sp - 1).range;
  if (range_holds(HEAP_SPACE, sp) && !request->stack_size) child->stack.size = 0; // the mapping is the whole heap
  threads_expect(own_variables);
  if (own_variables) child->strand = lifetime_prepare(site);
  if (child->strand) fortran_output_wrap();
  this_thread.translated = own_variables;
  enum { NEAREST_FRAMES = 64 << 10 }; // where the child may leave word of a failure
  bool shares_stack = !own_variables && range_holds(this_thread.stack, sp);
  Range frames = {sp, shares_stack ? min_size(range_end(this_thread.stack) - sp, NEAREST_FRAMES) : 0};
  void *snapshot = frames.size ? outside_snapshot(frames) : NULL;
  long result = clone_onto(number, given, request, child, own_dispatch_stack(stacks));
  if (snapshot) outside_compare(frames, snapshot);
  this_thread.translated = true;
  if (syscall_failed(result)) threads_expect(-own_variables);
  if (syscall_failed(result) && child->strand) strand_discard(child->strand);
  if (!own_variables || syscall_failed(result)) own_stacks_give_back(stacks);
  return result;
}

static long clone_copying_memory(long number, const long given[6], struct clone_args *request, Registers *after,
                                 uintptr_t sp) {
  request->stack = request->stack_size = 0; // the child goes on in the dispatcher
  locks_before_fork();
  long result = number == SYS_clone3 ? RAW_SYSCALL(number, request, given[1])
                                     : RAW_SYSCALL(SYS_clone, request->flags, 0, given[2], given[3], given[4]);
  if (result) {
    locks_after_fork();
  } else {
    process_forked();
    after->general[STACK_POINTER] = sp;
  }
  return result;
}

long threads_clone(long number, const long arguments[6], Registers *after) {
  struct clone_args request = {.flags = clone_flags_of(number)};
  ChildState child = {*after, .blocked_faults = blocked_faults, .of_library = library_is_running()};
  uintptr_t sp = 0;
  if (number == SYS_clone) {
    request.flags = (uint64_t)arguments[0];
    sp = (uintptr_t)arguments[1];
  } else if (number == SYS_clone3) {
    size_t size = (size_t)arguments[1];
    if (size > sizeof request) return -E2BIG;
    if (copy_from_program(&request, (uintptr_t)arguments[0], size) < size) return -EFAULT;
    sp = request.stack + request.stack_size;
  }
  child.registers.general[SYSCALL_RESULT_REGISTER] = 0;
  if (sp) child.registers.general[STACK_POINTER] = sp;

  float_trap_release();
  // A child must meet no signal before it is ready, and inherit none that is waiting here.
  static const SignalSet all = ~FAULT_SIGNALS;
  if (syscall_unless_signalled(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, (long)&all, (long)&child.mask, sizeof all}) ==
      SYSCALL_NOT_MADE)
    return SYSCALL_NOT_MADE;
  long result =
      request.flags & CLONE_VM
          ? clone_sharing_memory(number, arguments, &request, &child, (Site[]){site_of(translator_program_registers())})
          : clone_copying_memory(number, arguments, &request, after, child.registers.general[STACK_POINTER]);
  change_signal_mask(SIG_SETMASK, child.mask);
  return result;
}

// The stack may be used again for anything, by code that keeps no shadow.
void threads_exit(void) {
  change_signal_mask(SIG_SETMASK, ~0ULL);
  Range stack = this_thread.stack;
  lifetime_end();
  thread_ending();
  heap_clear_dead_stack(cpu.program_sp);
  if (cpu.program_sp - stack.start <= stack.size)
    shadow_set_defined((Range){stack.start, cpu.program_sp - stack.start});
  own_stacks_give_back(own_stacks);
}
