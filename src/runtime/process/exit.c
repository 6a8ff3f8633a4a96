// The end of a process, and the beginning of a forked one.
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/files/files.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/heap.h"
#include "runtime/process/compiler_checks.h"
#include "runtime/process/lifecycle.h"
#include "runtime/races/races.h"
#include "runtime/translator/trampoline.h"
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_EXIT_HOOKS = 16 };

static void (*hooks[MAX_EXIT_HOOKS])(void);
static size_t hook_count;
static long original_pid, own_pid; // a child of vfork has neither
static long exiting_thread;
static bool exited;

bool process_is_original(void) { return RAW_SYSCALL(SYS_getpid) == original_pid; }
bool process_is_vfork_child(void) { return RAW_SYSCALL(SYS_getpid) != own_pid; }

void rs_at_exit(void (*hook)(void)) {
  size_t at = __atomic_fetch_add(&hook_count, 1, __ATOMIC_RELAXED);
  CHECK(at < MAX_EXIT_HOOKS);
  __atomic_store_n(&hooks[at], hook, __ATOMIC_RELEASE);
}

static void run_hooks(void *unused) {
  (void)unused;
  for (size_t i = 0; i < hook_count; i++) {
    void (*hook)(void) = __atomic_load_n(&hooks[i], __ATOMIC_ACQUIRE); // NULL while another thread adds it
    if (hook) hook();
  }
}

// A forked child holds a copy of all that its parent has yet to finish and free, and is not to blame for it.
static void last_checks(const Site *site) {
  if (library_is_running() && process_is_original()) {
    rs_incomplete("the MPI library ended the process itself, so there was no search for leaks");
    return;
  }
  if (process_is_original() && !fatal_check_has_failed()) rs_with_vectors_saved(run_hooks, NULL);
  if (process_is_original() || rs_settings()->trace_children) heap_finish(site);
}

void process_exit(int status) {
  if (process_is_vfork_child() || job_has_ended()) return;
  long self = RAW_SYSCALL(SYS_gettid), first = 0;
  if (!__atomic_compare_exchange_n(&exiting_thread, &first, self, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    while (first != self && !__atomic_load_n(&exited, __ATOMIC_ACQUIRE)) RAW_SYSCALL(SYS_sched_yield);
    return;
  }
  files_finish();
  last_checks(&SITE_OF_CALLER());
  findings_end(END_EXIT, status);
  __atomic_store_n(&exited, true, __ATOMIC_RELEASE);
}

void process_forked(void) {
  locks_after_fork();
  own_pid = RAW_SYSCALL(SYS_getpid);
  exiting_thread = 0;
  channel_forked();
  threads_forked();
  races_forked();
  findings_forked();
  files_forked();
}

// ---- When native code exits or forks; translated code is caught at its system call ----

// Translated code reaches these handlers too, through a trampoline.
#define CALLED_NATIVELY() (!called_by_translated_code(&SITE_OF_CALLER()))

static void exit_natively(int status, void *unused) {
  (void)unused;
  if (CALLED_NATIVELY()) process_exit(status);
}

static void quick_exit_natively(void) {
  if (CALLED_NATIVELY()) process_exit(0);
}

FOR_NATIVE_CODE_ONLY(_exit);
EXPORT void _exit(int status) {
  process_exit(status);
  exit_now(status);
}

FOR_NATIVE_CODE_ONLY(_Exit);
EXPORT void _Exit(int status) { _exit(status); }

static void before_fork(void) {
  if (CALLED_NATIVELY()) locks_before_fork();
}

static void in_parent(void) {
  if (CALLED_NATIVELY()) locks_after_fork();
}

static void in_child(void) {
  if (CALLED_NATIVELY()) process_forked();
}

// These are registered first, so they run after all of the program's own, and nearest to the fork.
void exit_start(void) {
  original_pid = own_pid = RAW_SYSCALL(SYS_getpid);
  unseen_calls_start();
  on_exit(exit_natively, NULL);
  at_quick_exit(quick_exit_natively);
  pthread_atfork(before_fork, in_parent, in_child);
}
