// --on-error=debug. A debugger should find the program's own registers in the thread, not those of the runtime.
//
// A signal handler swaps them in, and leaves two signals pending, which the kernel takes before any instruction runs.
// The first stops the process. When it is continued, the handler of the second swaps the runtime's registers back.
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/unwind.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/signals/signals.h"
#include <sys/prctl.h>
#include <time.h>

enum {
  STOP_SIGNAL = SIGTSTP, // SIGSTOP cannot be held pending
  SWAP_SIGNAL = SIGURG,  // debuggers pass it on without a word, and it comes after the other
  HANDLER_STACK_BYTES = 1 << 17,
  RETRY_NS = 2 * 1000 * 1000,
  MAX_OWN_FRAMES = 64,
};

THREAD_LOCAL const ucontext_t *crashed_context;

static struct {
  Lock lock;
  long thread;
  int timer;
  bool swapped;
  const Registers *translated; // when the finding came from an instruction or a system call
  ScalarState own;
  uintptr_t shown_sp;
  Range own_frames; // a call that the debugger makes would overwrite them
  void *saved_frames;
} halt;

static void signal_self(int signal) { RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid), halt.thread, signal); }

static bool is_programs_code(uintptr_t pc) {
  const Module *module = module_at(pc);
  return !module || (module->role != MODULE_RANKSAN && module->role != MODULE_MPI_BINDING);
}

static void find_program_registers(ucontext_t *context) {
  if (crashed_context) context_copy_general(context, crashed_context);
  else if (HAS_TRANSLATOR && halt.translated) context_set_general(context, halt.translated);
  for (int depth = 0; depth < MAX_OWN_FRAMES && !is_programs_code(*context_pc(context)); depth++)
    if (!unwind_registers(context)) break;
}

static void swap_in(ucontext_t *context) {
  uintptr_t low = *context_sp(context) - ABI_RED_ZONE;
  halt.own = *context_scalars(context);
  find_program_registers(context);
  uintptr_t high = halt.shown_sp = *context_sp(context);

  bool same_stack = high > low && high - low < HANDLER_STACK_BYTES * 8UL;
  halt.saved_frames = rs_private_alloc(same_stack ? high - low : 0);
  halt.own_frames = (Range){low, same_stack ? copy_from_program(halt.saved_frames, low, high - low) : 0};
  halt.swapped = true;
  signal_self(STOP_SIGNAL);
  signal_self(SWAP_SIGNAL);
}

static void swap_out(ucontext_t *context) {
  memcpy((void *)halt.own_frames.start, halt.saved_frames, halt.own_frames.size);
  rs_private_free(halt.saved_frames);
  *context_scalars(context) = halt.own;
  halt.swapped = false;
}

static void on_swap_signal(int signal, siginfo_t *info, void *pointer) {
  (void)signal;
  ucontext_t *context = pointer;
  if (RAW_SYSCALL(SYS_gettid) != halt.thread) return;
  if (!halt.swapped && info->si_code == SI_TKILL) swap_in(context);
  else if (halt.swapped && *context_sp(context) == halt.shown_sp) swap_out(context);
  else if (halt.swapped) // the debugger is calling a function, and the signal must be pending again afterwards
    RAW_SYSCALL(SYS_timer_settime, halt.timer, 0, (&(struct itimerspec){.it_value.tv_nsec = RETRY_NS}), NULL);
}

static void stop_with_program_registers(void) {
  SignalAction swap = {0}, stop = {0};
  RAW_SYSCALL(SYS_rt_sigaction, SIGSEGV, NULL, &swap, sizeof swap.mask); // the runtime's, with a way to return
  swap.handler = on_swap_signal;
  RAW_SYSCALL(SYS_rt_sigaction, SWAP_SIGNAL, &swap, &swap, sizeof swap.mask);
  RAW_SYSCALL(SYS_rt_sigaction, STOP_SIGNAL, &stop, &stop, sizeof stop.mask);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SWAP_SIGNAL, ._sigev_un._tid = halt.thread};
  RAW_SYSCALL(SYS_timer_create, CLOCK_MONOTONIC, &event, &halt.timer);
  uint64_t ours = SIGNAL_BIT(STOP_SIGNAL) | SIGNAL_BIT(SWAP_SIGNAL);
  signal_self(SWAP_SIGNAL);
  change_signal_mask(SIG_UNBLOCK, ours);
  change_signal_mask(SIG_BLOCK, ours);
  RAW_SYSCALL(SYS_timer_delete, halt.timer);
  RAW_SYSCALL(SYS_rt_sigaction, STOP_SIGNAL, &stop, NULL, sizeof stop.mask);
  RAW_SYSCALL(SYS_rt_sigaction, SWAP_SIGNAL, &swap, NULL, sizeof swap.mask);
}

void halt_for_debugger(void) {
  uint64_t mask = ~0ULL;
  lock_acquire(&halt.lock);
  RAW_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof mask);
  halt.thread = RAW_SYSCALL(SYS_gettid);
  halt.translated = HAS_TRANSLATOR ? translator_program_registers() : NULL;
  RAW_SYSCALL(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  // The kernel ignores SIGTSTP in a process group with no parent elsewhere in its session, such as Hydra makes.
  long group = RAW_SYSCALL(SYS_getpgid, 0);
  RAW_SYSCALL(SYS_setpgid, 0, 0);
  stack_t own_stack = {.ss_sp = pages_map(HANDLER_STACK_BYTES), .ss_size = HANDLER_STACK_BYTES}, old_stack;
  force_signal_stack(&own_stack, &old_stack);
  uintptr_t hidden = HAS_TRANSLATOR ? translator_registers_hide() : 0;

  stop_with_program_registers();

  if (HAS_TRANSLATOR) translator_registers_restore(hidden);
  force_signal_stack(&old_stack, NULL);
  pages_unmap(own_stack.ss_sp, HANDLER_STACK_BYTES);
  RAW_SYSCALL(SYS_setpgid, 0, group);
  RAW_SYSCALL(SYS_prctl, PR_SET_PTRACER, 0);
  change_signal_mask(SIG_SETMASK, mask);
  lock_release(&halt.lock);
}
