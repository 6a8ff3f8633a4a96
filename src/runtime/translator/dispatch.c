// dispatch.c: what happens each time that a thread leaves the code cache.
#include "runtime/translator/dispatch.h"
#include "runtime/base/thread.h"
#include "runtime/bounds/bounds.h"
#include "runtime/floats/nans.h"
#include "runtime/languages/main_frame.h"
#include "runtime/modules/modules.h"
#include "runtime/races/sites.h"
#include "runtime/shadow/frames.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/reclaim.h"
#include "runtime/translator/code.h"
#include "runtime/translator/counters.h"
#include "runtime/translator/flush.h"
#include "runtime/translator/loop_trace.h"

enum { LOCK_ORDER = -10, MAX_INLINE_CACHES = 10, MAX_BACKOFF = 10 };

THREAD_LOCAL Cpu cpu;
Lock translator_lock;
static TranslatorHooks hooks;
static unsigned arrivals_for_inline_cache = 13;

typedef struct {
  Block *block;
  EntryPoint entry;
} Wanted;

static void translate_wanted(void *argument) {
  const Wanted *wanted = argument;
  while (!wanted->block->code[wanted->entry]) translate(wanted->block, wanted->entry);
}

// `link`, if given, is the exit that asked, and is patched to go there by itself.
static const uint8_t *code_for(uintptr_t pc, EntryPoint entry, const Exit *link) {
  if (UNLIKELY(__atomic_load_n(&flush_is_due, __ATOMIC_ACQUIRE))) {
    flush_when_all_are_parked();
    link = NULL;
  }
  Block *block = block_find(pc);
  const uint8_t *code =
      block && entry >= PATHS && !link ? __atomic_load_n(&block->code[entry], __ATOMIC_ACQUIRE) : NULL;
  if (code) return code;
  shadow_reclaim();
  lock_acquire(&translator_lock);
  block = block_for(pc);
  if (!block->code[entry]) rs_with_vectors_saved(translate_wanted, &(Wanted){block, entry});
  code = block->code[entry];
  if (link && link->stub) redirect_code(link->stub, code);
  if (link && link->branch) link_branch(link->branch, code);
  lock_release(&translator_lock);
  return code;
}

// A translation that was invalidated leads to its successor.
static const uint8_t *path_at(uintptr_t pc, EntryPoint path) {
  const Block *block = __atomic_load_n(&flush_is_due, __ATOMIC_ACQUIRE) ? NULL : block_find(pc);
  const uint8_t *code = block ? __atomic_load_n(&block->first[path], __ATOMIC_ACQUIRE) : NULL;
  return code ? code : code_for(pc, path, NULL);
}

static const uint8_t *lookup_missed(LookupKind kind) {
  const uint8_t *code = code_for(cpu.target, VIA_RETURN_LOOKUP + kind, NULL);
  lookup_remember(kind, cpu.target, code);
  COUNT(COUNTER_LOOKUP_MISSES, 1);
  return code;
}

static void decode_operation(void *argument) {
  Exit *step = argument;
  lock_acquire(&translator_lock);
  if (!step->op) __atomic_store_n(&step->op, operation_at(step->pc, step->length), __ATOMIC_RELEASE);
  lock_release(&translator_lock);
}

__attribute__((noinline)) static void apply_and_learn(Exit *step, const Registers *registers) {
  step->arrivals = 0;
  switch (rule_apply_and_cache(step, registers)) {
  case INLINE_CACHE_MADE:
    step->inline_caches++;
    COUNT(COUNTER_INLINE_CACHES, 1);
    break;
  case INLINE_CACHE_WORTH_RETRYING: step->failures = 0; break;
  case INLINE_CACHE_FAILED: step->failures = (uint8_t)min_size(step->failures + 1U, MAX_BACKOFF); break;
  }
}

static void apply_rule(Exit *step, Registers *registers) {
  if (UNLIKELY(!step->op)) rs_with_vectors_saved(decode_operation, step);
  if (UNLIKELY(counting)) count_step(step);
  if (UNLIKELY(rs_nans_exist) && rule_apply_with_tags(step->op, registers)) return;
  if (step->inline_caches < MAX_INLINE_CACHES && ++step->arrivals >= arrivals_for_inline_cache << step->failures)
    apply_and_learn(step, registers);
  else rule_apply(step->op, registers);
}

// A large move within the thread's stack is longjmp or an exception; any other is a switch of stacks.
static void mark_dead_frames(const Exit *exit, uintptr_t sp) {
  Range dead = exit->bytes ? (Range){sp - exit->bytes, exit->bytes} : (Range){cpu.old_sp, sp - cpu.old_sp};
  bool on_own_stack = range_holds(this_thread.stack, dead.start) && range_holds(this_thread.stack, sp - 1);
  COUNT(COUNTER_LARGE_FRAMES, 1);
  if (dead.start >= sp || (!exit->bytes && !on_own_stack && dead.size > PAGE_BYTES)) return;
  shadow_frame_died(dead);
}

static void add_version(void *argument) {
  const Exit *changed = argument;
  lock_acquire(&translator_lock);
  block_add_version(block_for(changed->pc), changed->entry);
  lock_release(&translator_lock);
}

// Returns whether the address holds code now.
static bool invalidate_at(uintptr_t pc) {
  lock_acquire(&translator_lock);
  block_invalidate(block_for(pc));
  bool is_code = code_span_at(pc).kind != CODE_NONE;
  lock_release(&translator_lock);
  return is_code;
}

// A signal handler shows as a pc that has moved.
static const void *step_traced_loop(Registers *registers) {
  uintptr_t next_pc = registers->pc;
  hooks.deliver_signal(registers);
  while (registers->pc == next_pc) {
    StepKind kind = loop_trace_step(registers, &next_pc);
    if (kind == STEP_NO_MORE) return path_at(registers->pc, PATH_FAST);
    if (kind == STEP_INSTRUCTION) {
      dirty_add(SLOT(SLOT_SIGNAL_PENDING));
      return path_at(registers->pc, PATH_SINGLE);
    }
    hooks.syscall(registers, next_pc);
  }
  loop_trace_abandon();
  return path_at(registers->pc, PATH_FAST);
}

// Returns whether the thread can go on in the code that it left.
static bool check_bounds(const Exit *exit, const Registers *registers) {
  Site site = site_of(registers);
  COUNT(COUNTER_BOUNDS_MISSES, 1);
  Retranslation next = bounds_test_failed(exit->check, exit->pinned, &site);
  if (!next.obsolete.size) return true;
  lock_acquire(&translator_lock);
  blocks_invalidate(next.obsolete);
  lock_release(&translator_lock);
  return !next.must_leave;
}

static const void *dispatch_rare(Exit *exit, Registers *registers) {
  switch (exit->kind) {
  case EXIT_RESUME: return path_at(cpu.target, PATH_FAST);
  case EXIT_RESUME_STEP: return path_at(cpu.target, PATH_STEP);
  case EXIT_RETURN_MISSED:
    if (module_at(cpu.target) || page_is_readable(cpu.target) || !recover_return(registers))
      return lookup_missed(LOOKUP_RETURN);
    hooks.bad_branch(registers, true);
    break;
  case EXIT_JUMP_MISSED:
  case EXIT_CALL_MISSED: return lookup_missed(exit->kind - EXIT_RETURN_MISSED);
  case EXIT_LINK: COUNT(COUNTER_LINKS, 1); return code_for(exit->pc, exit->entry, exit);
  case EXIT_FRAME_DIED: mark_dead_frames(exit, registers->general[STACK_POINTER]); return exit->stub;
  case EXIT_MAIN_FRAME: main_frame_will_end(exit->pc); return exit->stub;
  case EXIT_TRAMPOLINE_ARGUMENTS:
    COUNT(COUNTER_DIRTY_TRAMPOLINES, 1);
    trampoline_take_arguments();
    return exit->stub;
  case EXIT_BOUNDS: return check_bounds(exit, registers) ? exit->stub : path_at(exit->pc, PATH_SLOW);
  case EXIT_HOT_LOOP:
    COUNT(COUNTER_LOOP_VISITS, 1);
    if (hot_loop_visited(exit, registers)) invalidate_at(exit->pc);
    break;
  case EXIT_STACK_SWITCHED:
    if (plain_ranges_ended) translator_forget(exit->pc); // it can do without this exit now
    return exit->stub;
  case EXIT_FLOAT:
    COUNT(COUNTER_FLOAT_EXITS, 1);
    if (float_exit_taken(exit, registers)) return exit->stub;
    break;
  case EXIT_INTERRUPTED:
    if (loop_trace_is_stepping()) loop_trace_abandon();
    registers->pc = cpu.target;
    hooks.deliver_signal(registers);
    break;
  case EXIT_SIGNAL_PENDING:
    if (loop_trace_is_stepping()) return step_traced_loop(registers);
    hooks.deliver_signal(registers);
    break;
  case EXIT_CODE_CHANGED:
    COUNT(COUNTER_CODE_CHANGES, 1);
    rs_with_vectors_saved(add_version, exit);
    break;
  case EXIT_NOT_CODE:
    if (!invalidate_at(exit->pc)) hooks.bad_branch(registers, false);
    break;
  case EXIT_SYSCALL:
    COUNT(COUNTER_SYSCALLS, 1);
    hooks.syscall(registers, exit->pc + exit->length);
    break;
  case EXIT_CLIENT_REQUEST:
    hooks.client_request(registers);
    registers->pc += exit->length;
    break;
  default: rs_fail(UNSUPPORTED_INSTRUCTIONS);
  }
  return path_at(registers->pc, PATH_FAST);
}

const void *dispatch(Registers *registers) {
  Exit *exit = exit_with_id(cpu.exit);
  registers->pc = exit->pc;
  if (exit->kind != EXIT_STEP) {
    const void *next = dispatch_rare(exit, registers);
    plain_ranges_note_stack(registers->general[STACK_POINTER]);
    return next;
  }
  apply_rule(exit, registers);
  return exit->stub;
}

void translator_run_natively(const Registers *registers) {
  cpu.resume = (const void *)registers->pc;
  switch_to_program(registers);
  __builtin_unreachable();
}

void translator_run(const Registers *registers) {
  Registers in_cache = *registers;
  in_cache.pc = (uintptr_t)path_at(registers->pc, PATH_FAST);
  translator_run_natively(&in_cache);
}

void translator_note_mapping(Range range, int protection) {
  lock_acquire(&translator_lock);
  code_note_change(range, protection);
  blocks_invalidate(range);
  lock_release(&translator_lock);
}

void translator_forget(uintptr_t pc) {
  lock_acquire(&translator_lock);
  blocks_invalidate((Range){pc, 1});
  lock_release(&translator_lock);
}

void translator_start(const TranslatorHooks *given) {
  hooks = *given;
  lock_enrol(&translator_lock, LOCK_ORDER);
  if (debug_switch("inline-caches")) arrivals_for_inline_cache = 1; // for tests
  counters_start();
  blocks_start();
  context_switch_start();
  trampolines_start();
  floats_start();
}

void translator_finish(void) { counters_print(); }
