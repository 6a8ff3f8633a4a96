// The unwinder against libgcc's, through every kind of frame, and on stacks full of rubbish.
// sources: src/base/*.c src/runtime/base/*.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c
// sources: src/runtime/arch/ARCH/*.c src/runtime/arch/ARCH/process/layout_*.c
// libraries: runtime_options pthread
// flags: -fno-optimize-sibling-calls
#include "runtime/modules/unwind.h"
#include "runtime_rig.h"
#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#define FRAME __attribute__((noinline)) static

typedef struct {
  CodeRef codes[RIG_FRAMES + 1];
  size_t count;
} Trace;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument) {
  Trace *trace = argument;
  int interrupted;
  uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
  if (pc) trace->codes[trace->count++] = code_ref_of(pc - !interrupted);
  return trace->count < COUNT_OF(trace->codes) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static volatile size_t comparisons;
static volatile bool in_timer;

FRAME void compare_with_libgcc(void) {
  Trace expected = {0};
  _Unwind_Backtrace(collect, &expected);
  const CodeRef *codes;
  size_t count = rs_stack_frames(rs_stack_at(&SITE_OF_CALLER()), &codes);
  bool libgcc_gave_up = HAS_LINK_REGISTER && count >= expected.count && in_timer; // AArch64's PLT has no tables
  if (!libgcc_gave_up) EXPECT_EQUAL(count, expected.count - 1);
  for (size_t i = 0; i + 1 < expected.count; i++) EXPECT_EQUAL(codes[i], expected.codes[i + 1]);
  comparisons++;
}

// `path` picks the kind of each further frame, three bits at a time.
typedef void Step(uint64_t path);
static Step descend;
static void escape(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

FRAME void plain(uint64_t path) { descend(path); }
FRAME void plain_twin(uint64_t path) { descend(path), escape(NULL); }
FRAME void variable_size(uint64_t path) { escape(alloca(path % 200 + 1)), descend(path); }

FRAME void large(uint64_t path) {
  char buffer[70000];
  escape(buffer), descend(path);
}

FRAME void clobbers_bp(uint64_t path) {
#ifdef __x86_64__ // AArch64's ABI reserves the frame pointer
  __asm__ volatile("mov %0, %%rbp" : : "r"(path) : "rbp");
#endif
  descend(path);
}

// Alignment together with alloca makes gcc keep the CFA on the stack.
FRAME void realigned(uint64_t path) {
  _Alignas(64) char buffer[64];
  escape(buffer), escape(alloca(path % 200 + 1)), descend(path);
}

static int compare_deeper(const void *path, const void *same) {
  return (void)same, descend(*(const uint64_t *)path), 0;
}
FRAME void through_libc(uint64_t path) { qsort((uint64_t[]){path, path}, 2, sizeof path, compare_deeper); }

static uint64_t path_for_handler;
static void handle(int signal) { (void)signal, descend(path_for_handler); }
FRAME void through_signal(uint64_t path) { path_for_handler = path, raise(SIGUSR1); }

FRAME void descend(uint64_t path) {
  static Step *const steps[] = {plain,       plain_twin, variable_size, large,
                                clobbers_bp, realigned,  through_libc,  through_signal};
  if (path < 2) compare_with_libgcc();
  else steps[path % 8](path / 8);
}

static void agrees_on_all_kinds_of_frame(int stack_flag) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_NODEFER | stack_flag}, NULL);
  for (int round = 0; round < 3000; round++) descend(rig_random() % (8ULL << 3 * (round % 9)));
}

// A timer stops the thread in prologues, epilogues and the PLT too.
static void on_timer(int signal) { (void)signal, in_timer = true, compare_with_libgcc(), in_timer = false; }
FRAME void busy(void) { escape(alloca(strtoul("12", NULL, 10))); }

static void agrees_at_any_instruction(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (size_t wanted = comparisons + 500; comparisons < wanted;) busy();
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void survives_rubbish(void) {
  enum { WORDS = SMALLEST_PAGE / sizeof(uintptr_t) };
  uintptr_t *stack = mmap(NULL, 3UL * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE_BYTES;
  EXPECT(!mprotect(stack, PAGE_BYTES, PROT_READ | PROT_WRITE));
  Range code[] = {module_at((uintptr_t)plain)->code, module_at((uintptr_t)real_function("puts"))->code};
  size_t deepest = 0;
  for (int round = 0; round < 4000; round++) {
    for (size_t i = 0; i < WORDS; i++) {
      uint64_t choice = rig_random();
      if (choice % 8 < 5) stack[i] = code[choice % 2].start + rig_random() % code[choice % 2].size;
      else stack[i] = choice % 8 < 7 ? (uintptr_t)&stack[rig_random() % (2 * WORDS)] : choice << 24;
    }
    Frame frames[MAX_FRAMES];
    Site site = {stack[0], (uintptr_t)&stack[rig_random() % WORDS], stack[1], false};
    size_t count = rs_frames_at(&site, frames, COUNT_OF(frames));
    const CodeRef *codes;
    size_t depth = rs_stack_frames(rs_stack_at(&site), &codes);
    EXPECT(depth <= count && depth >= min_size(count, RIG_FRAMES));
    for (size_t i = 0; i < depth; i++) EXPECT_EQUAL(codes[i], frames[i].code);
    deepest = max_size(deepest, count);
  }
  EXPECT(deepest > 3);
}

int main(void) {
  sigset_t timer;
  sigemptyset(&timer), sigaddset(&timer, SIGALRM);
  sigprocmask(SIG_BLOCK, &timer, NULL); // the rig's thread inherits this
  rig_start();
  sigprocmask(SIG_UNBLOCK, &timer, NULL);

  agrees_on_all_kinds_of_frame(0);
  static char signal_stack[4 << 20];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  agrees_on_all_kinds_of_frame(SA_ONSTACK);
  agrees_at_any_instruction();
  survives_rubbish();
}
