#include "runtime/process/syscalls/syscalls.h"
#include "arch_syscalls.h"
#include "runtime/base/newer_kernels.h"
#include "runtime/base/status.h"
#include "runtime/base/thread.h"
#include "runtime/check/check.h"
#include "runtime/check/origins.h"
#include "runtime/check/outside.h"
#include "runtime/files/files.h"
#include "runtime/floats/nans.h"
#include "runtime/heap/limits.h"
#include "runtime/modules/modules.h"
#include "runtime/process/compiler_checks.h"
#include "runtime/process/effects/syscall_effects.h"
#include "runtime/process/process.h"
#include "runtime/process/signals/signals.h"
#include "runtime/process/syscalls/threads.h"
#include "runtime/regions/shared.h"
#include "runtime/shadow/states.h"
#include "runtime/sync/lifetimes.h"
#include "runtime/translator/trampoline.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

typedef struct {
  long number, arguments[6];
  Registers *after; // the state that the program goes on with, but for the result
} Syscall;

static long pass_on(const Syscall *call) { return syscall_unless_signalled(call->number, call->arguments); }

// ---- The address space ----

static Range pages_at(long start, long size) { return (Range){(uintptr_t)start, round_up((size_t)size, PAGE_BYTES)}; }

static void note_replaced(Range range, int protection) {
  modules_unmapped(range);
  translator_note_mapping(range, protection);
  shadow_set_defined(covered_part(range));
  shared_note_mapping(range, false);
  if (threads_overlap) race_map_clear(range);
}

// For a call that replaces whatever lies in the range. The null page is left to the kernel, which refuses it.
static void refuse_to_replace_ours(Range wanted) {
  if (wanted.start >= PAGE_BYTES && (!shadow_covers(wanted) || ranges_overlap(pages_own_after(wanted.start), wanted)))
    rs_fail("the program maps memory at a fixed address that ranksan needs for itself");
}

static long map(const Syscall *call) {
  const long *a = call->arguments;
  if (a[3] & MAP_FIXED) refuse_to_replace_ours(pages_at(a[0], a[1]));
  else if (!limits_allow_mapping((size_t)a[1], a[2] & PROT_WRITE && !(a[3] & MAP_SHARED))) return -ENOMEM;
  long result = pass_on(call);
  if (syscall_failed(result)) return result;
  note_replaced(pages_at(result, a[1]), a[2] & PROT_EXEC ? (int)a[2] : UNMAPPED);
  // Pages with no access are likely to be opened later.
  if (a[3] & MAP_SHARED && (a[2] & PROT_WRITE || a[2] == PROT_NONE)) shared_note_mapping(pages_at(result, a[1]), true);
  return result;
}

// Afterwards another thread may already have been given the addresses.
static long unmap(const Syscall *call) {
  Range range = pages_at(call->arguments[0], call->arguments[1]);
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING)) return SYSCALL_NOT_MADE;
  if (range.start % PAGE_BYTES == 0 && shadow_covers(range)) note_replaced(range, UNMAPPED);
  long result = RAW_SYSCALL(SYS_munmap, range.start, call->arguments[1]);
  modules_unmapped((Range){0});
  return result;
}

static long remap(const Syscall *call) {
  enum { MOVED_SHADOW = 64 << 20 }; // a larger mapping may be mostly untouched, and reading its shadow takes time
  if (call->arguments[3] & MREMAP_FIXED) refuse_to_replace_ours(pages_at(call->arguments[4], call->arguments[2]));
  long result = pass_on(call);
  if (syscall_failed(result)) return result;
  Range old = pages_at(call->arguments[0], call->arguments[1]), now = pages_at(result, call->arguments[2]);
  size_t kept = old.start == now.start ? min_size(old.size, now.size) : 0;
  bool shared = is_shared(old.start);
  note_replaced((Range){now.start + kept, now.size - kept}, UNMAPPED);
  if (shared) shared_note_mapping(now, true);
  else if (!kept && shadow_covers(old) && shadow_covers(now))
    shadow_copy(now.start, (Range){old.start, min_size(min_size(old.size, now.size), MOVED_SHADOW)}, origin_at, NULL);
  note_replaced((Range){old.start + kept, old.size - kept}, UNMAPPED);
  return result;
}

static long attach(const Syscall *call) {
  const long *a = call->arguments;
  struct shmid_ds status = {0};
  RAW_SYSCALL(SYS_shmctl, a[0], IPC_STAT, &status); // it needs no more rights than the call itself
  long size = (long)status.shm_segsz;
  if (a[2] & SHM_REMAP) refuse_to_replace_ours(pages_at((long)round_down((uintptr_t)a[1], PAGE_BYTES), size));
  long result = pass_on(call);
  if (syscall_failed(result)) return result;
  note_replaced(pages_at(result, size), UNMAPPED);
  shared_note_mapping(pages_at(result, size), true);
  return result;
}

static void note_protected(Range range, int protection) {
  modules_unmapped((Range){0});
  translator_note_mapping(range, protection);
  outside_note_protection(range);
}

static long protect(const Syscall *call) {
  long result = pass_on(call);
  if (!result) note_protected(pages_at(call->arguments[0], call->arguments[1]), (int)call->arguments[2]);
  return result;
}

// MPI libraries patch libc's entry points in place, between two of these.
FOR_NATIVE_CODE_ONLY(mprotect);
EXPORT int mprotect(void *start, size_t size, int protection) {
  long result = RAW_SYSCALL(SYS_mprotect, start, size, protection);
  if (result) errno = (int)-result;
  else if (rs_settings()->level == LEVEL_FULL) note_protected(pages_at((long)start, (long)size), protection);
  return result ? -1 : 0;
}

static long advise(const Syscall *call) {
  long result = pass_on(call);
  bool zeroes = call->arguments[2] == MADV_DONTNEED || call->arguments[2] == MADV_REMOVE;
  Range range = pages_at(call->arguments[0], call->arguments[1]);
  if (!result && zeroes && !ranges_overlap(range, this_thread.stack)) rs_mark_defined(range);
  return result;
}

static long move_break(const Syscall *call) {
  uintptr_t before = (uintptr_t)RAW_SYSCALL(SYS_brk, 0);
  long result = pass_on(call);
  if (!syscall_failed(result) && (uintptr_t)result > before)
    shadow_set_defined((Range){before, (uintptr_t)result - before});
  return result;
}

// ---- Signals ----

static bool fetch(void *to, long from, size_t size) {
  return !from || copy_from_program(to, (uintptr_t)from, size) == size;
}

static long hand_back(long result, long to, const void *from, size_t size) {
  if (result || !to) return result;
  if (!page_is_writable((uintptr_t)to) || !page_is_writable((uintptr_t)to + size - 1)) return -EFAULT;
  memcpy((void *)to, from, size);
  return 0;
}

static long change_action(const Syscall *call) {
  const long *a = call->arguments;
  SignalAction given, old;
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING)) return SYSCALL_NOT_MADE;
  if (a[3] != sizeof(SignalSet)) return -EINVAL;
  if (!fetch(&given, a[1], sizeof given)) return -EFAULT;
  return hand_back(signal_action_change((int)a[0], a[1] ? &given : NULL, &old), a[2], &old, sizeof old);
}

static long change_signal_stack(const Syscall *call) {
  const long *a = call->arguments;
  stack_t given, old;
  if (!fetch(&given, a[0], sizeof given)) return -EFAULT;
  return hand_back(signal_stack_change(a[0] ? &given : NULL, &old, call->after->general[STACK_POINTER]), a[1], &old,
                   sizeof old);
}

static long change_mask(const Syscall *call) {
  const long *a = call->arguments;
  SignalSet given = 0, old = 0, faults = blocked_faults;
  if (!fetch(&given, a[1], sizeof given)) return -EFAULT;
  SignalSet real = a[0] == SIG_UNBLOCK ? given : given & ~FAULT_SIGNALS;
  long result = syscall_unless_signalled(SYS_rt_sigprocmask, (long[6]){a[0], a[1] ? (long)&real : 0, (long)&old, a[3]});
  if (!result && a[1])
    blocked_faults = FAULT_SIGNALS & (a[0] == SIG_BLOCK     ? faults | given
                                      : a[0] == SIG_UNBLOCK ? faults & ~given
                                                            : given);
  SignalSet resent = signals_resend_unblocked(call->after->general[STACK_POINTER]);
  if (resent) change_signal_mask(SIG_UNBLOCK, resent);
  return hand_back(result, a[2], &(SignalSet){old | faults}, sizeof old);
}

static long return_from_handler(const Syscall *call) { return signal_return(call->after); }

// ---- Threads and processes ----

static long change_limit(const Syscall *call) {
  const long *a = call->arguments;
  bool names_process = call->number == SYS_prlimit64;
  int resource = (int)a[names_process];
  long given_at = names_process ? a[2] : call->number == SYS_setrlimit ? a[1] : 0;
  long old_at = names_process ? a[3] : call->number == SYS_getrlimit ? a[1] : 0;
  if (!is_memory_limit(resource) || (names_process && (int)a[0] && (int)a[0] != RAW_SYSCALL(SYS_getpid)))
    return pass_on(call);
  struct rlimit given, old;
  if (!fetch(&given, given_at, sizeof given)) return -EFAULT;
  return hand_back(limit_change(resource, given_at ? &given : NULL, &old), old_at, &old, sizeof old);
}

static long clone_task(const Syscall *call) { return threads_clone(call->number, call->arguments, call->after); }

static long exit_thread(const Syscall *call) {
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING)) return SYSCALL_NOT_MADE;
  threads_exit();
  return RAW_SYSCALL(SYS_exit, call->arguments[0]);
}

static long exit_process(const Syscall *call) {
  int status = (int)call->arguments[0];
  if (status) signals_report_unhandled(call->after->general[STACK_POINTER]);
  process_exit(status);
  translator_finish();
  exit_now(status);
}

static long execute(const Syscall *given) {
  Syscall call = *given;
  unsigned path = call.number == SYS_execveat, environment = path + 2;
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING)) return SYSCALL_NOT_MADE;
  if (!page_is_readable((uintptr_t)call.arguments[path])) return -EFAULT;
  char *const *variables = (char *const *)call.arguments[environment];
  void *room = rs_private_alloc(process_exec_room(variables));
  call.arguments[environment] = (long)process_exec((const char *)call.arguments[path], variables, room);
  long result = pass_on(&call);
  rs_private_free(room);
  return result;
}

static long (*const handlers[])(const Syscall *) = {
    [SYS_mmap] = map,
    [SYS_munmap] = unmap,
    [SYS_mremap] = remap,
    [SYS_shmat] = attach,
    [SYS_mprotect] = protect,
    [SYS_pkey_mprotect] = protect,
    [SYS_madvise] = advise,
    [SYS_brk] = move_break,
    [SYS_rt_sigaction] = change_action,
    [SYS_sigaltstack] = change_signal_stack,
    [SYS_rt_sigprocmask] = change_mask,
    [SYS_rt_sigreturn] = return_from_handler,
    [SYS_clone] = clone_task,
    [SYS_clone3] = clone_task,
    [SYS_getrlimit] = change_limit,
    [SYS_setrlimit] = change_limit,
    [SYS_prlimit64] = change_limit,
    [SYS_exit] = exit_thread,
    [SYS_exit_group] = exit_process,
    [SYS_execve] = execute,
    [SYS_execveat] = execute,
};

static long perform(const Syscall *call) {
  const char *refusal = syscall_refusal(call->number, call->arguments);
  if (refusal) rs_fail(refusal);
  if ((size_t)call->number < COUNT_OF(handlers) && handlers[call->number]) return handlers[call->number](call);
  if (clone_flags_of(call->number)) return clone_task(call);
  return own_strand ? lifetime_syscall(call->number, call->arguments, syscall_unless_signalled) : pass_on(call);
}

static void check_registers(const Syscall *call, const Site *site) {
  for (unsigned i = 0; i < 6; i++) {
    Reg place = SYSCALL_ARGUMENT_REGISTERS[i];
    unsigned bytes = cpu.dirty & SLOT(place) ? syscall_argument_bytes(call->number, call->arguments, i) : 0;
    if (!bytes || !(cpu.shadow[place].words[0] << (64 - 8 * bytes))) continue;
    check_report_use(USE_ARGUMENT, cpu.origins[place], syscall_name(call->number),
                     syscall_argument_name(call->number, call->arguments, i), site);
    slots_define(SLOT(place));
  }
}

void syscalls_perform(Registers *registers, uintptr_t next_pc) {
  Registers after = registers_after_syscall(registers, next_pc);
  Syscall call = {(long)registers->general[SYSCALL_NUMBER_REGISTER], .after = &after};
  for (unsigned i = 0; i < 6; i++) call.arguments[i] = (long)registers->general[SYSCALL_ARGUMENT_REGISTERS[i]];
  Site site = site_of(registers);
  check_registers(&call, &site);
  OfferedLengths offered;
  syscall_check_before(call.number, call.arguments, &offered, &site);
  if (UNLIKELY(rs_nans_exist)) nans_check_syscall(call.number, call.arguments, &site);
  compiler_checks_watch(call.number, call.arguments, &site);

  if (call.number != SYS_rt_sigreturn) { // that one does not come back here
    status_enter_syscall(&site);
    translator_park(true);
  }
  long result = perform(&call);
  translator_park(false);
  status_leave_syscall();
  if (UNLIKELY(result == -EINTR) && status_is_unanswered() && !pending_signal.waiting) result = SYSCALL_NOT_MADE;
  if (result != SYSCALL_NOT_MADE) {
    syscall_note_after(call.number, call.arguments, result, &offered, &site);
    files_note_syscall(call.number, call.arguments, result, &site);
    slots_define(SYSCALL_CHANGED_SLOTS);
    *registers = after;
    registers->general[SYSCALL_RESULT_REGISTER] = (uint64_t)result;
  }
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING)) signal_deliver(registers);
}
