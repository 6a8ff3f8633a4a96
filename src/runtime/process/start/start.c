// Start-up. It runs before libc's constructor, so there is no environ and no stdio yet.
#include "arch_layout.h"
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/check/check.h"
#include "runtime/debuginfo/terms.h"
#include "runtime/devices/bindings.h"
#include "runtime/files/files.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/heap.h"
#include "runtime/heap/limits.h"
#include "runtime/heap/roots.h"
#include "runtime/languages/script_lines.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/stacks.h"
#include "runtime/process/client_requests/pools.h"
#include "runtime/process/interceptors/interceptors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/start/takeover.h"
#include "runtime/races/races.h"
#include "runtime/sync/wrappers.h"
#include "runtime/translator/translator.h"
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/auxv.h>
#include <sys/personality.h>
#include <sys/resource.h>

// The kernel leaves the stack a little more room than this at least, which a program may take by raising its limit.
static const size_t SMALLEST_STACK = 120 << 20, LARGEST_STACK = 16ULL << 30;
static const uintptr_t ASK_PERSONALITY = 0xffffffff;

// The loader's: where the kernel put argc, with the arguments and the environment after it.
extern uintptr_t *initial_stack __asm__("__libc_stack_end");

static char executable[PATH_MAX];

static char **first_environment(void) { return (char **)(initial_stack + 1) + *initial_stack + 1; }

// When the loader itself was started as the command, the kernel knows no other.
static const char *program_path(void) {
  bool known = RAW_SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1) > 0;
  return known && getauxval(AT_BASE) ? executable : (const char *)getauxval(AT_EXECFN);
}

static Range main_stack(void) {
  struct rlimit limit = {0};
  RAW_SYSCALL(SYS_getrlimit, RLIMIT_STACK, &limit);
  uintptr_t top = round_up((uintptr_t)initial_stack + 1, PAGE_BYTES); // no frame lies among the arguments above
  size_t size = round_down(min_size(max_size(limit.rlim_cur, SMALLEST_STACK), LARGEST_STACK), PAGE_BYTES);
  return (Range){top - size, size};
}

// Wide randomisation, the legacy layout and a stack limit of terabytes all put mappings where the shadow must go.
static _Noreturn void start_again_with_plain_layout(char **argv, char **envp) {
  const rlim_t largest_limit = 1ULL << 39;
  struct rlimit limit = {0};
  RAW_SYSCALL(SYS_getrlimit, RLIMIT_STACK, &limit);
  bool too_large = limit.rlim_cur != RLIM_INFINITY && limit.rlim_cur > largest_limit;
  if (too_large) limit.rlim_cur = largest_limit;
  long current = RAW_SYSCALL(SYS_personality, ASK_PERSONALITY);
  long wanted = (current | ADDR_NO_RANDOMIZE) & ~ADDR_COMPAT_LAYOUT;
  if ((wanted != current || too_large) && !syscall_failed(RAW_SYSCALL(SYS_personality, wanted)) &&
      !RAW_SYSCALL(SYS_setrlimit, RLIMIT_STACK, &limit)) {
    uint32_t verdict;
    rs_ask(RECORD_END, &(EndRecord){END_EXEC, 0}, sizeof(EndRecord), &verdict, sizeof verdict);
    RAW_SYSCALL(SYS_execve, executable, argv, envp);
  }
  rs_fail("something lies where the shadow memory must go: a sanitizer in the program, vm.legacy_va_layout=1, or "
          "vm.mmap_rnd_bits above 28 where randomisation cannot be turned off");
}

void process_start_memory(void) {
  static bool started;
  if (started) return;
  started = true;
  char **argv = (char **)(initial_stack + 1), **envp = first_environment();
  debug_start(environment_value(envp, "RANKSAN_DEBUG"));
  const char *program = program_path(), *socket = environment_value(envp, SOCKET_VARIABLE);
  const char *given = (const char *)getauxval(AT_EXECFN);
  if (!channel_start(socket ? socket : "", program, given) || rs_settings()->start != START_CHECKED)
    process_start_again(executable, given, argv, envp);
  limits_start();
  if (!layout_choose() || !pages_start() || !shadow_start()) start_again_with_plain_layout(argv, envp);
  private_heap_start();
  threads_start();
  thread_began(main_stack());
  findings_start(halt_for_debugger);
  modules_start(program);
  stacks_start();
  check_start();
  terms_start(HAS_TRANSLATOR ? program_register : NULL);
  heap_start();
  roots_start();
  pools_start();
}

void process_start(void) {
  char **envp = first_environment();
  process_start_memory();
  environment_start(envp);
  files_start();
  exec_start();
  exit_start();
  interposers_start();
  native_threads_start();
  interceptors_start();
  tuning_start(environment_value(envp, "MALLOC_TRIM_THRESHOLD_"), environment_value(envp, "GLIBC_TUNABLES"));
  devices_start();
  rs_withdraw_absent_functions();
  lookups_start();
  races_start();
  gomp_start();
  script_lines_start();
  takeover_prepare();
}
