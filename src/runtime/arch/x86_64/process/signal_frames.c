// signal_frames.c: builds the frame of a signal for a translated handler, and returns from it. The layout is the
// kernel's (arch/x86/kernel/signal_64.c), since handlers read and change it and the kernel's sigreturn loads it.
#include "runtime/base/status.h"
#include "runtime/base/thread.h"
#include "runtime/process/signals/signals.h"
#include "runtime/shadow/plain_ranges.h"

enum {
  AUTO_DISARM = 1U << 31,
  XSAVE_ALIGNMENT = 64,
  XSAVE_HEADER = 512,
  SOFTWARE_BYTES_AT = 464,
  DEFAULT_MXCSR = 0x1f80
};
static const uint64_t OUR_FRAME = 0x6e61736b6e6172; // a context that the program made itself lacks this

typedef struct {
  uint64_t mark;
  bool in_native_code;
  uintptr_t library_sp, top;
  ThreadFacts facts;
  uint64_t ticket; // for the shadows of the registers
} Interrupted;

typedef struct {
  void (*restorer)(void);
  struct { // the part of ucontext_t that the kernel knows
    unsigned long flags;
    void *link;
    stack_t stack;
    mcontext_t machine;
    SignalSet mask;
  } context;
  siginfo_t info;
  Interrupted interrupted;
} SignalFrame;

// How this kernel describes the vector state, taken from a frame of its own.
static struct {
  struct _fpx_sw_bytes state;
  unsigned long flags;
  greg_t segments;
} layout;

void frames_learn_layout(const ucontext_t *kernels) {
  layout.state = *(const struct _fpx_sw_bytes *)((const char *)kernels->uc_mcontext.fpregs + SOFTWARE_BYTES_AT);
  layout.flags = kernels->uc_flags;
  layout.segments = kernels->uc_mcontext.gregs[REG_CSGSFS];
}

static void save_vectors(char *area) {
  memset(area + XSAVE_HEADER, 0, XSAVE_ALIGNMENT);
  __asm__ volatile("xsave64 (%0)"
                   :
                   : "r"(area), "a"(layout.state.xstate_bv), "d"(layout.state.xstate_bv >> 32)
                   : "memory");
  *(struct _fpx_sw_bytes *)(area + SOFTWARE_BYTES_AT) = layout.state;
  *(UnalignedHalfWord *)(area + layout.state.xstate_size) = FP_XSTATE_MAGIC2;
  __asm__ volatile("fninit; ldmxcsr %0; vzeroupper" : : "m"((uint32_t){DEFAULT_MXCSR}));
}

static Range vectors_below(uintptr_t top) {
  return (Range){round_down(top - layout.state.extended_size, XSAVE_ALIGNMENT), layout.state.xstate_size};
}

static void describe(ucontext_t *context, const Registers *registers, const PendingSignal *signal) {
  greg_t *machine = context->uc_mcontext.gregs;
  context_set_general(context, registers);
  machine[REG_EFL] = (greg_t)registers->flags;
  machine[REG_CSGSFS] = layout.segments;
  machine[REG_TRAPNO] = signal->details.trap;
  machine[REG_ERR] = signal->details.error;
  machine[REG_CR2] = signal->details.address;
}

static uintptr_t frame_top(const SignalAction *action, uintptr_t sp, stack_t *stack) {
  signal_stack_change(NULL, stack, sp);
  if (!(action->flags & SA_ONSTACK) || stack->ss_flags & (SS_DISABLE | SS_ONSTACK)) return sp - ABI_RED_ZONE;
  if (stack->ss_flags & AUTO_DISARM) program_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
  return (uintptr_t)stack->ss_sp + stack->ss_size;
}

static void set_program_mask(SignalSet mask) {
  blocked_faults = mask & FAULT_SIGNALS;
  change_signal_mask(SIG_SETMASK, mask & ~FAULT_SIGNALS);
}

// Returns false if there is no room for it.
static bool enter_handler(Registers *registers, const PendingSignal *signal, const SignalAction *action,
                          const ucontext_t *context) {
  stack_t stack;
  uintptr_t top = frame_top(action, registers->general[RSP], &stack);
  uintptr_t vectors = vectors_below(top).start;
  SignalFrame *frame = (SignalFrame *)(round_down(vectors - sizeof *frame, 16) - sizeof(void *));
  if (!page_is_writable(top - 1) || !page_is_writable(vectors) || !page_is_writable((uintptr_t)frame)) return false;
  *frame = (SignalFrame){action->restorer,
                         {layout.flags, NULL, stack, context->uc_mcontext, signal->mask | blocked_faults},
                         signal->info,
                         {OUR_FRAME, signal->in_native_code, cpu.library_sp, top, this_thread, 0}};
  frame->context.machine.fpregs = (fpregset_t)vectors;
  float_trap_release();
  save_vectors((char *)vectors);
  rs_mark_defined((Range){(uintptr_t)frame, top - (uintptr_t)frame});
  signal_note_handled(&signal->info, context, (uintptr_t)frame);

  frame->interrupted.ticket = shadows_save((ucontext_t *)&frame->context, vectors_below(top), is_fault(&signal->info));
  slots_define(~0ULL);
  cpu.library_sp = cpu.undefined_arguments = 0;
  this_thread.mpi_call = NULL;
  this_thread.in_reduction = false;
  registers->general[RDI] = (uint64_t)signal->info.si_signo;
  registers->general[RSI] = (uintptr_t)&frame->info;
  registers->general[RDX] = (uintptr_t)&frame->context;
  registers->general[RAX] = 0;
  registers->general[RSP] = (uintptr_t)frame;
  registers->flags &= ~(uint64_t)(DF | TF);
  registers->pc = (uintptr_t)action->handler;
  return true;
}

void signal_deliver(Registers *registers) {
  dirty_remove(SLOT(SLOT_SIGNAL_PENDING));
  Site site = site_of(registers);
  status_answer(&site);
  if (!pending_signal.waiting) return;
  PendingSignal signal = pending_signal;
  pending_signal.waiting = false;
  int number = signal.info.si_signo;
  bool faulted = is_fault(&signal.info);
  ucontext_t context = {0};
  describe(&context, registers, &signal);
  SignalAction action;
  if (!signal_take_action(number, &action)) {
    if (!action.handler || faulted) signal_die(&signal.info, &context);
    set_program_mask(signal.mask | blocked_faults); // it is ignored
    if (signal.in_native_code) translator_run_natively(registers);
    return;
  }
  if (faulted && blocked_faults & SIGNAL_BIT(number)) signal_die(&signal.info, &context);
  if (!enter_handler(registers, &signal, &action, &context))
    signal_die(faulted ? &signal.info : &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL}, &context);
  set_program_mask(signal.mask | blocked_faults | action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
}

// The kernel's own sigreturn loads the registers, the vector state and the mask in one step.
long signal_return(Registers *registers) {
  static const SignalSet all = ~FAULT_SIGNALS;
  if (syscall_unless_signalled(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, (long)&all, 0, sizeof all}) ==
      SYSCALL_NOT_MADE)
    return SYSCALL_NOT_MADE;
  uintptr_t address = registers->general[RSP] - sizeof(void *);
  SignalFrame frame = {0};
  copy_from_program(&frame, address, sizeof frame);
  const Interrupted *interrupted = &frame.interrupted;
  blocked_faults = frame.context.mask & FAULT_SIGNALS;
  signals_resend_unblocked(address);
  signal_note_handled(NULL, NULL, address);
  signal_stack_change(&frame.context.stack, NULL, (uintptr_t)frame.context.machine.gregs[REG_RSP]);
  slots_define(~0ULL);
  if (interrupted->mark == OUR_FRAME) {
    shadows_restore(interrupted->ticket, (ucontext_t *)&frame.context, vectors_below(interrupted->top));
    shadow_set_fresh((Range){address, interrupted->top - address});
    if (interrupted->in_native_code) plain_ranges_forget_all(); // that code may be about to change shadow
    cpu.library_sp = interrupted->library_sp;
    this_thread = interrupted->facts;
  }
  float_trap_release();
  Range own = own_signal_stack(own_stacks);
  frame.context.stack = (stack_t){(void *)own.start, 0, own.size};
  frame.context.mask &= ~FAULT_SIGNALS;
  if (interrupted->mark != OUR_FRAME || !interrupted->in_native_code) translator_resume((ucontext_t *)&frame.context);
  __asm__ volatile("mov %0, %%rsp; syscall" : : "r"(&frame.context), "a"(SYS_rt_sigreturn) : "memory");
  __builtin_unreachable();
}
