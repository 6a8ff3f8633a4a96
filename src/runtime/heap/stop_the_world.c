// The signal is the one that glibc keeps for setuid, which no thread can block through the C library. glibc's own
// handler ignores it when it was queued, so one that arrives late does no harm.
#include "runtime/heap/stop_the_world.h"
#include "arch_context.h"
#include "runtime/base/thread.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>

enum { STOP_SIGNAL = 33, MAX_THREADS = 1 << 15, PATIENCE = 5000, PAUSE_NANOSECONDS = 200000 };
typedef enum { ANSWER_DUE, ANSWER_AWAITED, ANSWER_GIVEN, THREAD_GONE } Progress;
typedef enum { WORLD_RUNS, WORLD_STOPPED, WORLD_EXITS } WorldState;

typedef struct {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
} KernelAction;

typedef struct {
  long id;
  Progress progress;
  Range dead_stack;
  PointerRegisters registers;
} OtherThread;

static OtherThread *others;
static StoppedThread *stopped;
static size_t other_count;
static WorldState world;
static KernelAction displaced;

static void park(int signal, siginfo_t *info, void *argument) {
  (void)signal;
  const ucontext_t *context = argument;
  if (info->si_code != SI_QUEUE || __atomic_load_n(&world, __ATOMIC_ACQUIRE) != WORLD_STOPPED) return;
  OtherThread *other = info->si_value.sival_ptr;
  if (locks_held) {
    __atomic_store_n(&other->progress, ANSWER_DUE, __ATOMIC_RELEASE);
    return;
  }
  context_copy_pointers(&other->registers, context);
  uintptr_t lowest = *context_sp(context) - ABI_RED_ZONE;
  Range stack = this_thread.stack;
  other->dead_stack = (Range){stack.start, range_holds(stack, lowest) ? lowest - stack.start : 0};
  __atomic_store_n(&other->progress, ANSWER_GIVEN, __ATOMIC_RELEASE);

  while (__atomic_load_n(&world, __ATOMIC_ACQUIRE) == WORLD_STOPPED)
    RAW_SYSCALL(SYS_futex, &world, FUTEX_WAIT_PRIVATE, WORLD_STOPPED);
  if (world == WORLD_EXITS && context_syscall_result(context) == -EINTR)
    RAW_SYSCALL(SYS_nanosleep, &(struct timespec){.tv_sec = 5});
}

static void enrol(const char *name) {
  long id = 0;
  for (; *name >= '0' && *name <= '9'; name++) id = id * 10 + *name - '0';
  if (!id || id == RAW_SYSCALL(SYS_gettid) || other_count == MAX_THREADS) return;
  for (size_t i = 0; i < other_count; i++)
    if (others[i].id == id) return;
  others[other_count++] = (OtherThread){.id = id, .progress = ANSWER_DUE};
}

static void enrol_all(void) {
  static _Alignas(8) char entries[SMALLEST_PAGE];
  long folder = open_briefly("/proc/self/task", O_RDONLY | O_DIRECTORY), size;
  while ((size = RAW_SYSCALL(SYS_getdents64, folder, entries, sizeof entries)) > 0)
    for (const char *at = entries; at < entries + size; at += ((const struct dirent64 *)at)->d_reclen)
      enrol(((const struct dirent64 *)at)->d_name);
  RAW_SYSCALL(SYS_close, folder);
}

// Returns whether the thread has yet to answer.
static bool chase(OtherThread *other) {
  Progress progress = __atomic_load_n(&other->progress, __ATOMIC_ACQUIRE);
  if (progress >= ANSWER_GIVEN) return false;
  siginfo_t info = {.si_signo = STOP_SIGNAL, .si_code = SI_QUEUE};
  info.si_value.sival_ptr = other;
  if (progress == ANSWER_DUE) other->progress = ANSWER_AWAITED;
  int signal = progress == ANSWER_DUE ? STOP_SIGNAL : 0;
  if (RAW_SYSCALL(SYS_rt_tgsigqueueinfo, RAW_SYSCALL(SYS_getpid), other->id, signal, &info))
    other->progress = THREAD_GONE;
  return true;
}

size_t world_stop(const StoppedThread **threads) {
  if (!others) others = pages_map(MAX_THREADS * sizeof *others), stopped = pages_map(MAX_THREADS * sizeof *stopped);
  KernelAction action = {park, SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER, return_from_signal, ~0ULL};
  RAW_SYSCALL(SYS_rt_sigaction, STOP_SIGNAL, &action, &displaced, sizeof action.mask);
  other_count = 0;
  __atomic_store_n(&world, WORLD_STOPPED, __ATOMIC_RELEASE);
  for (int round = 0; round < PATIENCE; round++) {
    enrol_all();
    bool waiting = false;
    for (size_t i = 0; i < other_count; i++) waiting |= chase(&others[i]);
    if (!waiting) break;
    RAW_SYSCALL(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS});
  }

  size_t count = 0;
  for (OtherThread *other = others; other < others + other_count; other++)
    if (__atomic_load_n(&other->progress, __ATOMIC_ACQUIRE) == ANSWER_GIVEN)
      stopped[count++] = (StoppedThread){other->dead_stack, {(uintptr_t)&other->registers, sizeof other->registers}};
  *threads = stopped;
  return count;
}

void world_resume(bool exiting) {
  __atomic_store_n(&world, exiting ? WORLD_EXITS : WORLD_RUNS, __ATOMIC_RELEASE);
  RAW_SYSCALL(SYS_futex, &world, FUTEX_WAKE_PRIVATE, INT_MAX);
  // Without a handler of glibc's, a late signal would kill the process.
  if (displaced.handler) RAW_SYSCALL(SYS_rt_sigaction, STOP_SIGNAL, &displaced, NULL, sizeof displaced.mask);
}
