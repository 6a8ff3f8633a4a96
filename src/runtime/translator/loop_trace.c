// Proves that a loop of MPI calls repeats itself. Between two calls, the program is a function of its registers and of
// the memory that it touches, unless it takes input. So if a call finds all of those as an earlier call left them, and
// the calls in between give the same results again, the loop goes round for ever.
#include "runtime/translator/loop_trace.h"
#include "base/table.h"
#include "runtime/base/mappings.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"

typedef struct {
  Keyed by_address;
  uint64_t first_value;
} TouchedWord;

struct LoopTrace {
  enum { TRACE_IN_MPI_CALL, TRACE_STEPPING, TRACE_ABANDONED } state;
  size_t steps_left;
  // The Fortran and C++ bindings count as part of the call: they keep no state, but allocate and free arrays.
  CallState call;       // the program's latest
  CallState inner_call; // the latest of a C function, by the program or a binding
  bool in_binding;
  CallState first_test; // with which the round began
  bool has_round, sleeps;
  Table words;
};

static THREAD_LOCAL LoopTrace *trace;

bool loop_trace_is_stepping(void) { return trace && trace->state == TRACE_STEPPING; }
void loop_trace_abandon(void) { trace->state = TRACE_ABANDONED; }

// ---- Memory ----

static bool read_word(uintptr_t address, uint64_t *value) {
  return copy_from_program(value, address, sizeof *value) == sizeof *value;
}

// Frames below the first test's caller are dead when the round begins, and again when it ends.
static bool note_touched(Range range, uintptr_t sp) {
  uintptr_t lowest = sp - ABI_RED_ZONE;
  Range dead = {lowest, trace->first_test.caller_sp > lowest ? trace->first_test.caller_sp - lowest : 0};
  for (uintptr_t address = round_down(range.start, sizeof(uint64_t)); range.size && address < range_end(range);
       address += sizeof(uint64_t)) {
    if (range_holds(dead, address) || table_find(&trace->words, address, 0)) continue;
    TouchedWord *word = table_add_new(&trace->words, sizeof *word, address, 0);
    if (!read_word(address, &word->first_value)) return false;
  }
  return true;
}

bool rs_loop_memory_has_changed(const LoopTrace *loop) {
  EACH_IN_TABLE(TouchedWord, word, &loop->words) {
    uint64_t value;
    if (!read_word(word->by_address.major, &value) || value != word->first_value) return true;
  }
  return false;
}

// Another process may write shared memory, and the kernel writes the pages from which the vDSO reads the time.
static bool is_no_input(const Mapping *mapping, void *has_input) {
  if (!mapping->shared && !starts_with(mapping->name, "[vvar")) return true;
  EACH_IN_TABLE(TouchedWord, word, &trace->words) {
    *(bool *)has_input |= range_holds(mapping->range, word->by_address.major);
  }
  return !*(bool *)has_input;
}

static bool touches_only_private_memory(void) {
  bool has_input = false;
  return mappings_visit(is_no_input, &has_input) && !has_input;
}

// ---- Stepping ----

// Such a call only lets time pass, and always has the same result.
static bool only_pauses(const InstructionEffects *effects) {
  switch (effects->syscall) {
  case SYS_sched_yield: return true;
  case SYS_nanosleep:
  case SYS_clock_nanosleep: return trace->sleeps = true;
  default: return effects->selects_nothing && (trace->sleeps = true);
  }
}

typedef struct {
  const Registers *registers;
  InstructionEffects effects;
} Inspection;

static void inspect(void *argument) {
  Inspection *inspection = argument;
  lock_acquire(&translator_lock);
  instruction_effects(inspection->registers, &inspection->effects);
  lock_release(&translator_lock);
}

// Returns whether the instruction belongs to the program itself.
static bool follow_calls(const Registers *registers, bool is_mpi_function) {
  if (trace->in_binding && site_of(registers).sp >= trace->call.caller_sp) trace->in_binding = false;
  if (trace->in_binding) return false;
  const Module *module = module_at(registers->pc);
  trace->in_binding = module && module->role == MODULE_MPI_BINDING;
  if (!trace->in_binding && !is_mpi_function) return true;
  call_state(registers, &trace->call);
  return false;
}

static bool note_effects(const InstructionEffects *effects, uintptr_t sp) {
  for (size_t i = 0; i < effects->range_count; i++) {
    size_t words = effects->ranges[i].size / SLOT_BYTES; // a long string counts as many instructions
    if (words > trace->steps_left || !note_touched(effects->ranges[i], sp)) return false;
    trace->steps_left -= words;
  }
  return true;
}

static StepKind step(const Registers *registers, uintptr_t *next_pc) {
  if (!trace->steps_left--) return STEP_NO_MORE;
  const Block *block = block_find(registers->pc);
  uintptr_t function = block && block->interceptor ? (uintptr_t)block->interceptor : registers->pc;
  bool is_mpi_function = lies_between(function, __start_mpi_stubs, __stop_mpi_stubs);
  bool is_program = follow_calls(registers, is_mpi_function);
  if (is_mpi_function) {
    trace->state = TRACE_IN_MPI_CALL;
    call_state(registers, &trace->inner_call);
    return STEP_NO_MORE;
  }
  if (code_is_ours(function)) return is_program ? STEP_NO_MORE : STEP_INSTRUCTION; // it runs natively, unseen
  if (function != registers->pc) return STEP_INSTRUCTION;

  Inspection inspection = {.registers = registers};
  rs_with_vectors_saved(inspect, &inspection);
  const InstructionEffects *effects = &inspection.effects;
  *next_pc = effects->next_pc;
  if (effects->is_syscall) return only_pauses(effects) ? STEP_SYSCALL : STEP_NO_MORE;
  if (effects->is_unpredictable) return STEP_NO_MORE;
  bool is_noted = !is_program || !trace->has_round || note_effects(effects, site_of(registers).sp);
  return is_noted ? STEP_INSTRUCTION : STEP_NO_MORE;
}

StepKind loop_trace_step(const Registers *registers, uintptr_t *next_pc) {
  StepKind kind = step(registers, next_pc);
  if (kind == STEP_NO_MORE && trace->state == TRACE_STEPPING) loop_trace_abandon();
  return kind;
}

// ---- For the MPI layer ----

bool rs_loop_trace_begin(size_t instructions) {
  CHECK(!trace);
  if (!this_thread.translated) return false;
  trace = NEW(LoopTrace, 1);
  trace->steps_left = instructions;
  return true;
}

void rs_loop_trace_resume(void) {
  CHECK(trace->state == TRACE_IN_MPI_CALL);
  trace->state = TRACE_STEPPING;
  dirty_add(SLOT(SLOT_SIGNAL_PENDING));
}

LoopVerdict rs_loop_trace_call(bool is_test) {
  // The call that the steps led to may have gone past the layer, to a profiling library. Then they have a gap.
  bool has_no_gap = trace->state == TRACE_IN_MPI_CALL && this_thread.mpi_site.sp == trace->inner_call.caller_sp &&
                    this_thread.mpi_site.pc + 1 == trace->inner_call.return_address;
  if (!has_no_gap) return (LoopVerdict){.state = LOOP_UNPROVABLE};
  if (!is_test) return (LoopVerdict){.state = LOOP_UNDECIDED};
  if (!trace->has_round) {
    trace->has_round = true;
    trace->first_test = trace->call;
  } else if (!memcmp(&trace->call, &trace->first_test, sizeof trace->call) && !rs_loop_memory_has_changed(trace)) {
    return (LoopVerdict){touches_only_private_memory() ? LOOP_REPEATS : LOOP_UNPROVABLE, trace->sleeps, trace};
  }
  return (LoopVerdict){.state = LOOP_UNDECIDED};
}

void rs_loop_trace_end(void) {
  if (!trace) return;
  table_free(&trace->words);
  rs_private_free(trace);
  trace = NULL;
}
