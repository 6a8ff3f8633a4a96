// traps.c: borrows the invalid-operation trap, so that code which makes no NaN needs no test for one.
// Where the trap comes often it stays masked, and the traces there test their results instead.
#include "base/table.h"
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/floats/floats.h"
#include "runtime/translator/counters.h"
#include "runtime/translator/translator.h"

enum {
  // In cycles, about thirty times what a trap costs, and what arming costs without one.
  SOON_AFTER_TRAP = 300000,
  SOON_AFTER_RELEASE = 6000,
  MAX_HASTY_ARMINGS = 16,
  MAX_IDLE_TESTS = 4096,
};

typedef struct {
  Keyed by_pc;
  FloatFacts facts;
  uint32_t hasty_armings, idle_tests;
} FloatSite;
static Table sites;

THREAD_LOCAL TrapOwner trap_owner;

FloatFacts float_facts_at(uintptr_t pc) {
  const FloatSite *site = table_find(&sites, pc, 0);
  return site ? site->facts : (FloatFacts){0};
}

static FloatSite *site_lock(uintptr_t pc) {
  lock_acquire(&translator_lock);
  return table_find(&sites, pc, 0) ?: table_add_new(&sites, sizeof(FloatSite), pc, 0);
}

// Code that was made without this fact is made again.
static void site_unlock(const FloatSite *site, bool *fact, bool holds) {
  if (holds && !*fact) blocks_invalidate((Range){site->by_pc.major, 1});
  *fact |= holds;
  lock_release(&translator_lock);
}

void note_libm_return(uintptr_t pc) {
  FloatSite *site = site_lock(pc);
  site_unlock(site, &site->facts.follows_libm, true);
}

void note_idle_test(uintptr_t pc) {
  FloatSite *site = site_lock(pc);
  site_unlock(site, &site->facts.is_saturated, ++site->idle_tests > MAX_IDLE_TESTS);
}

static void test_results_from(uintptr_t pc) {
  FloatSite *site = site_lock(pc);
  site_unlock(site, &site->facts.tests_results, true);
}

static uint32_t control(void) {
  uint32_t value;
  __asm__ volatile("stmxcsr %0" : "=m"(value));
  return value;
}

static void set_control(uint32_t value) { __asm__ volatile("ldmxcsr %0" : : "m"(value)); }

void trap_arm(uintptr_t pc) {
  static THREAD_LOCAL uint64_t last_arming;
  uint64_t now = __builtin_ia32_rdtsc();
  if (now - last_arming < (trap_owner == TRAP_BORROWED ? SOON_AFTER_TRAP : SOON_AFTER_RELEASE)) {
    FloatSite *site = site_lock(pc);
    site_unlock(site, &site->facts.tests_results, ++site->hasty_armings > MAX_HASTY_ARMINGS);
  }
  last_arming = now;
  if (trap_owner == TRAP_RELEASED) trap_owner = control() & INVALID_MASKED ? TRAP_BORROWED : TRAP_OF_PROGRAM;
  if (trap_owner == TRAP_BORROWED) set_control(control() & ~(uint32_t)INVALID_MASKED);
  dirty_remove(SLOT(SLOT_UNARMED));
}

void float_trap_release(void) {
  if (trap_owner == TRAP_BORROWED) set_control(control() | INVALID_MASKED);
  trap_owner = TRAP_RELEASED;
  dirty_add(SLOT(SLOT_UNARMED));
}

// The instruction runs again with the trap masked. If the signal had another cause, it then comes again.
bool float_trap_taken(siginfo_t *info, ucontext_t *context) {
  if (info->si_signo != SIGFPE || info->si_code <= 0 || trap_owner != TRAP_BORROWED) return false;
  uint32_t *saved = &context->uc_mcontext.fpregs->mxcsr;
  if (*saved & INVALID_MASKED) return false;
  *saved |= INVALID_MASKED;
  dirty_add(SLOT(SLOT_UNARMED));
  COUNT(COUNTER_FLOAT_TRAPS, 1);
  RecoveryEntry recovery;
  if (!recovery_at(*context_pc(context), &recovery) || !recovery.relies_on_trap) return true;
  translator_recover(info, context);
  test_results_from(recovery.pc);
  translator_resume(context);
  return true;
}
