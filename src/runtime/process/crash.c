// Explains a fatal signal from the program's registers and the instruction that it stopped at.
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/check/places.h"
#include "runtime/check/report.h"
#include "runtime/findings/findings.h"
#include "runtime/modules/modules.h"
#include "runtime/process/compiler_checks.h"
#include "runtime/process/faulting.h"
#include "runtime/process/lifecycle.h"
#include <sys/resource.h>

enum { NEAR_STACK_POINTER = 1 << 16, WORDS_SEARCHED = 1024 };

typedef struct {
  int signal, code;
  uintptr_t address; // as the kernel gave it
  bool writes;
  Site site;
  Faulting instruction;
} Crash;

// NULL for a signal that is no sign of a fault in the program.
static const char *signal_name(int signal) {
  static const char *const names[] = {
      [SIGSEGV] = "SIGSEGV (segmentation fault)",
      [SIGBUS] = "SIGBUS (bus error)",
      [SIGFPE] = "SIGFPE (arithmetic fault)",
      [SIGILL] = "SIGILL (illegal instruction)",
      [SIGABRT] = "SIGABRT (abort)",
      [SIGTRAP] = "SIGTRAP (breakpoint)",
      [SIGSYS] = "SIGSYS (bad system call)",
  };
  return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

static const char *arithmetic_cause(int code) {
  switch (code) {
  case FPE_INTDIV: return "an integer was divided by zero, or the quotient does not fit";
  case FPE_FLTDIV: return "floating-point division by zero, which the program asked to trap";
  case FPE_FLTOVF: return "floating-point overflow, which the program asked to trap";
  case FPE_FLTUND: return "floating-point underflow, which the program asked to trap";
  case FPE_FLTRES: return "an inexact floating-point result, which the program asked to trap";
  default: return "an invalid floating-point operation, which the program asked to trap";
  }
}

static void raise_at(const Site *site, Finding *finding) {
  finding->stack = rs_stack_at(site);
  finding->site = *site;
  finding->flags = FINDING_ENDS_JOB | (library_is_running() ? FINDING_IN_LIBRARY : 0);
  rs_raise(finding);
}

// ---- Memory faults ----

static bool is_stack_overflow(const Crash *crash) {
  uintptr_t sp = crash->site.sp;
  if (crash->signal != SIGSEGV || crash->code <= 0 || crash->code == SI_KERNEL) return false;
  if (crash->address - (sp - NEAR_STACK_POINTER) < NEAR_STACK_POINTER + 8) return !page_is_readable(crash->address);
  return !page_is_readable(sp) && crash->address >= sp && crash->address < range_end(this_thread.stack);
}

static void report_stack_overflow(const Crash *crash) {
  struct rlimit limit = {this_thread.stack.size, 0};
  if (RAW_SYSCALL(SYS_gettid) == RAW_SYSCALL(SYS_getpid)) RAW_SYSCALL(SYS_getrlimit, RLIMIT_STACK, &limit);
  size_t size = min_size(limit.rlim_cur, range_end(this_thread.stack) - crash->address);
  this_thread.stack.size = 0; // the unwinder must not trust what lies above the stack pointer
  raise_at(&crash->site, &(Finding){.fault = FAULT_STACK_OVERFLOW, .numbers = {(int64_t)size}});
}

static bool is_return_address(uintptr_t word) {
  const Module *module = module_at(word);
  return module && range_holds(module->code, word) && module->role != MODULE_RANKSAN;
}

// After a call, the return address is on top, or in the link register. After a bad return, the nearest one above is the
// best clue there is.
static Site nearest_caller(Site site) {
  if (is_return_address(site_link(&site))) return (Site){site_link(&site) - 1, site.sp, site.bp, false};
  for (int i = 0; i < WORDS_SEARCHED; i++) {
    uintptr_t slot = site.sp + sizeof slot * i, word;
    if (copy_from_program(&word, slot, sizeof word) != sizeof word) break;
    word = without_signature(word);
    if (is_return_address(word)) return (Site){word - 1, slot + sizeof word, site.bp, false};
  }
  return (Site){0};
}

static void report_bad_return(uintptr_t target, Site function) {
  Finding finding = {.fault = FAULT_BAD_RETURN, .numbers = {(int64_t)target}};
  raise_at(&function, &finding);
}

static void report_bad_jump(uintptr_t target, Site from) {
  Finding finding = {.fault = FAULT_BAD_JUMP};
  rs_locate(&finding, target, &from);
  raise_at(&from, &finding);
}

static void report_misaligned(const Crash *crash, const MemoryOperand *operand) {
  Window window;
  uintptr_t address = operand->range.start;
  Finding finding = {
      .fault = window_at(address, &window) ? FAULT_MISALIGNED_IN_WINDOW : FAULT_MISALIGNED,
      .numbers = {(int64_t)operand->alignment, (int64_t)address, (int64_t)(address % operand->alignment)},
      .texts = {crash->instruction.name}};
  rs_locate(&finding, address, &crash->site);
  raise_at(&crash->site, &finding);
}

static void report_bad_access(const Crash *crash, Range range, uintptr_t address, bool writes) {
  report_access((BadAccess){range, address, writes, NULL}, rs_stack_at(&crash->site), FINDING_ENDS_JOB, &crash->site);
}

static void report_page_fault(const Crash *crash) {
  Range range = {crash->address, 1};
  for (size_t i = 0; i < crash->instruction.operand_count; i++) {
    Range operand = crash->instruction.operands[i].range;
    if (range_holds(operand, crash->address) || (i == 0 && operand.size)) range = operand;
  }
  if (!range_holds(range, crash->address)) range.start = crash->address; // a gather, or a register that has moved on
  report_bad_access(crash, range, crash->address, crash->writes);
}

// The processor names no address for these, and the kernel says 0.
static bool report_protection_fault(const Crash *crash) {
  const Faulting *instruction = &crash->instruction;
  for (const MemoryOperand *operand = instruction->operands;
       operand < instruction->operands + instruction->operand_count; operand++) {
    if (!is_canonical(operand->range.start)) {
      report_bad_access(crash, operand->range, operand->range.start, operand->writes);
      return true;
    }
    if (!instruction->jumps && operand->range.start % operand->alignment) {
      report_misaligned(crash, operand);
      return true;
    }
  }
  if (instruction->returns) report_bad_return(instruction->target, crash->site);
  else if (instruction->jumps) report_bad_jump(instruction->target, crash->site);
  return instruction->jumps;
}

static bool report_memory_fault(const Crash *crash) {
  if (crash->instruction.has_jumped) {
    (crash->instruction.returns ? report_bad_return : report_bad_jump)(crash->site.pc, nearest_caller(crash->site));
    return true;
  }
  if (crash->code == SI_KERNEL || (crash->signal == SIGBUS && crash->code == BUS_ADRALN))
    return report_protection_fault(crash);
  if (crash->signal == SIGBUS) {
    Finding finding = {.fault = FAULT_BUS_ERROR};
    rs_locate(&finding, crash->address, &crash->site);
    raise_at(&crash->site, &finding);
  } else if (crash->address == crash->site.pc && !crash->writes) {
    report_bad_jump(crash->address, nearest_caller(crash->site));
  } else {
    report_page_fault(crash);
  }
  return true;
}

// ---- All signals ----

static void (*library_crash_hook)(void);
void rs_at_library_crash(void (*hook)(void)) { library_crash_hook = hook; }

static void report_in_mpi_call(const Crash *crash) {
  Finding finding = {.fault = this_thread.in_device_call ? FAULT_CRASH_IN_DEVICE_CALL : FAULT_CRASH_IN_MPI,
                     .flags = FINDING_ENDS_JOB,
                     .stack = rs_stack_at(&this_thread.mpi_site),
                     .texts = {this_thread.mpi_call, signal_name(crash->signal)}};
  bool is_explained = finding.stack == finding_last_stack();
  if (library_crash_hook && !this_thread.in_device_call) library_crash_hook();
  if (is_explained) return;
  char cause[MAX_TEXT];
  if (crash->signal == SIGSEGV && crash->code > 0 && crash->code != SI_KERNEL) {
    format_text(cause, sizeof cause, "%s when it %s address 0x%lx", finding.texts[1],
                crash->writes ? "wrote to" : "read", crash->address);
    finding.texts[1] = cause;
    rs_locate(&finding, crash->address, &this_thread.mpi_site);
  }
  StackId inner = rs_stack_at(&crash->site);
  if (inner != finding.stack) rs_relate(&finding, (Related){.label = LABEL_CRASHED_IN_LIBRARY, .stack = inner});
  rs_raise(&finding);
}

// An access that drew a finding before it ran may fault in the same place, or inside the routine called from there.
static bool was_reported_already(const Crash *crash) {
  const CodeRef *last, *now;
  size_t last_count = rs_stack_frames(finding_last_stack(), &last);
  size_t count = rs_stack_frames(rs_stack_at(&crash->site), &now);
  for (; last_count && count; now++, count--) {
    if (!memcmp(now, last, min_size(count, last_count) * sizeof *now)) return true;
    if (rs_role_of(*now) != MODULE_LIBC) break;
  }
  return false;
}

static void explain(const Crash *crash) {
  bool by_processor = crash->code > 0;
  Finding finding = {.fault = FAULT_FATAL_SIGNAL, .texts = {signal_name(crash->signal)}};
  if (is_stack_overflow(crash)) {
    report_stack_overflow(crash);
    return;
  }
  if (this_thread.mpi_call) {
    report_in_mpi_call(crash);
    return;
  }
  if (by_processor && (crash->signal == SIGSEGV || crash->signal == SIGBUS)) {
    if (was_reported_already(crash) || report_memory_fault(crash)) return;
  } else if (crash->signal == SIGABRT && crash->code == SI_TKILL) {
    if (fatal_check_has_failed()) return;
    finding = (Finding){.fault = FAULT_ABORTED};
  } else if (by_processor && crash->signal == SIGFPE) {
    finding = (Finding){.fault = FAULT_ARITHMETIC_TRAP, .texts = {arithmetic_cause(crash->code)}};
  } else if (by_processor && crash->instruction.authenticates) {
    report_bad_return(crash->instruction.target, crash->site);
    return;
  } else if (by_processor && (crash->signal == SIGILL || crash->instruction.traps)) {
    finding = (Finding){.fault = crash->instruction.traps ? FAULT_TRAP_INSTRUCTION : FAULT_ILLEGAL_INSTRUCTION,
                        .texts = {crash->instruction.name}};
  }
  raise_at(&crash->site, &finding);
}

void crash_report(int signal, const siginfo_t *info, const ucontext_t *context) {
  static Lock one_at_a_time; // a second thread's signal must not end the process before the first is reported
  static THREAD_LOCAL bool reporting;
  if (reporting) return;
  reporting = true;
  lock_acquire(&one_at_a_time);
  locks_abandon();
  if (signal_name(signal) && !job_has_ended()) {
    Crash crash = {signal,
                   info->si_code,
                   (uintptr_t)info->si_addr,
                   context_fault_was_write(context),
                   site_of_context(context),
                   faulting_instruction(context)};
    crashed_context = context;
    explain(&crash);
  }
  if (!job_has_ended() && !process_is_vfork_child()) rs_end_job(END_JOB_SIGNAL, signal);
  lock_release(&one_at_a_time);
}

void position_report(const Site *site) {
  if (locks_held) locks_abandon();
  const char *call = this_thread.mpi_call;
  const CodeRef *frames;
  PositionRecord record = {(uint32_t)rs_stack_frames(rs_stack_at(call ? &this_thread.mpi_site : site), &frames)};
  if (!call) call = "";
  struct iovec pieces[] = {
      {&record, sizeof record}, {(void *)frames, record.frames * sizeof *frames}, {(void *)call, strlen(call) + 1}};
  channel_exchange(RECORD_POSITION, pieces, COUNT_OF(pieces), NULL, 0);
}
