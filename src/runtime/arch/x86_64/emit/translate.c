// translate.c: makes the code for a block.
#include "arch_switch.h"
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/emit/dump.h"
#include "runtime/arch/x86_64/emit/flow.h"
#include "runtime/arch/x86_64/emit/paths.h"
#include "runtime/arch/x86_64/emit/volatile_code.h"
#include "runtime/modules/modules.h"
#include "runtime/translator/counters.h"

// Nearly every call returns, so what follows it is translated at once and needs no jump. But the call may lie past a
// branch that is always taken, so the chain is kept short.
enum { MAX_CHAIN = 4, ENTRY_ALIGNMENT = 16 };

static Trace the_trace;

// Other threads must not reach any of a chain before all of it is written, since a landing follows its call.
static struct {
  struct {
    Block *block;
    EntryPoint entry;
    uint8_t *code;
  } made[2 * (MAX_CHAIN + 2)];
  Range obsolete[2 * (MAX_CHAIN + 1)];
  unsigned count, obsolete_count;
} unpublished;

static void publish_later(Block *block, EntryPoint entry, uint8_t *code) {
  unpublished.made[unpublished.count++] = (__typeof__(*unpublished.made)){block, entry, code};
}

static void publish(void) {
  for (unsigned i = 0; i < unpublished.count; i++)
    block_publish(unpublished.made[i].block, unpublished.made[i].entry, unpublished.made[i].code);
  for (unsigned i = 0; i < unpublished.obsolete_count; i++) blocks_invalidate(unpublished.obsolete[i]);
  unpublished.count = unpublished.obsolete_count = 0;
}

static bool is_library_trampoline(uintptr_t function) {
  return lies_between(function, __start_mpi_stubs, __stop_mpi_stubs) ||
         function - (uintptr_t)entry_thunks < (uintptr_t)ENTRY_THUNKS * ENTRY_THUNK_BYTES ||
         module_at(function) != module_at((uintptr_t)trampoline_to_runtime);
}

static void emit_trampoline(Trace *trace, uintptr_t function) {
  Emitter *e = trace->hot;
  if (trace->path != PATH_SINGLE) emit_guard(trace, trace->positions, CALLER_SAVED_SLOTS);
  if (trace->path != PATH_FAST) {
    Exit *exit = emit_exit(e, (Exit){.kind = EXIT_TRAMPOLINE_ARGUMENTS});
    exit->stub = e->at;
  }
  LOAD_CONSTANT(e, R11, function);
  JUMP_ANYWHERE(e, is_library_trampoline(function) ? trampoline_to_library : trampoline_to_runtime);
}

// Emits what stands for `pc` if that is not a copy of the code there.
static bool emit_special(Trace *trace, uintptr_t pc, CodeKind kind) {
  uintptr_t function = trace->block->interceptor ? (uintptr_t)trace->block->interceptor : pc;
  trace->positions[0] = (Position){.instruction.pc = pc};
  if (pc == (uintptr_t)checked_return) {
    JUMP_ANYWHERE(trace->hot, checked_return);
  } else if (code_is_ours(function)) {
    emit_trampoline(trace, function);
  } else if (function != pc) {
    emit_branch_to(trace->chunk, trace->hot, ALWAYS, function, PATH_FAST);
  } else if (kind == CODE_NONE) {
    emit_exit(trace->hot, (Exit){.kind = EXIT_NOT_CODE, .pc = pc});
  } else {
    return false;
  }
  return true;
}

static void look_past_call(const Trace *trace) {
  const Instruction *last = &trace->positions[trace->count ? trace->count - 1 : 0].instruction;
  if (last->flow != FLOW_CALL && last->flow != FLOW_CALL_INDIRECT) return;
  Range callee = note_flags_across(last);
  if (callee.size) unpublished.obsolete[unpublished.obsolete_count++] = callee;
}

// Returns the address after the call that the path ends with, if its landing must be emitted next.
static uintptr_t translate_path(Chunk *chunk, Block *block, EntryPoint path) {
  Trace *trace = &the_trace;
  CodeSpan span = code_span_at(block->pc);
  trace->block = block;
  trace->racing = chunk->is_racing = path >= PATH_FAST_RACING;
  trace->path = trace->racing ? path - PATH_FAST_RACING : path;
  trace->code = span.kind;
  trace->chunk = chunk;
  trace->hot = &chunk->hot;
  trace->cold = &chunk->cold;
  trace->count = 0;
  emit_patchable(trace->hot, 0, REDIRECT_BYTES);
  const uint8_t *older = block->compares >> path & 1 ? block->code[path] : NULL;
  block->compares &= ~(1U << path);
  uint8_t *start = block->code[path] = trace->hot->at, *cold_start = trace->cold->at;
  bool lands = false;
  if (!emit_special(trace, block->pc, span.kind)) {
    trace_select(trace, span);
    bool compares = span.kind == CODE_VOLATILE && trace->count;
    if (compares) emit_code_comparison(trace, span, path, older);
    look_past_call(trace);
    lands = emit_path(trace);
    if (compares) block->compares |= 1U << path;
    if (compares && code_has_changed(trace)) unpublished.obsolete[unpublished.obsolete_count++] = (Range){block->pc, 1};
  }
  if (trace->hot->at < start + REDIRECT_BYTES) emit_padding(trace->hot, REDIRECT_BYTES);
  chunk->is_racing = false;
  publish_later(block, path, start);
  COUNT(trace->path == PATH_FAST ? COUNTER_FAST_PATHS : COUNTER_SLOW_PATHS, 1);
  COUNT(COUNTER_INSTRUCTIONS_TRANSLATED, trace->count);
  dump_if_asked(trace, start, cold_start);
  return lands ? pc_after(&trace->positions[trace->count - 1].instruction) : 0;
}

// Emits the entry point for a branch, then the fast path or a jump to it. Returns as translate_path does.
static uintptr_t translate_branch_entry(Chunk *chunk, Block *block, EntryPoint entry, bool eagerly) {
  uint8_t *start = chunk->hot.at;
  uintptr_t landing = 0;
  emit_branch_entry(chunk, block->pc, entry);
  if (eagerly && !block->code[PATH_FAST]) {
    landing = translate_path(chunk, block, PATH_FAST);
  } else {
    emit_branch_to(chunk, &chunk->hot, ALWAYS, block->pc, PATH_FAST);
  }
  publish_later(block, entry, start);
  return landing;
}

void translate(Block *block, EntryPoint entry) {
  Chunk *chunk = chunk_for(block->pc);
  emit_padding(&chunk->hot, (unsigned)(-(uintptr_t)chunk->hot.at % ENTRY_ALIGNMENT));
  uintptr_t landing =
      entry < PATHS ? translate_path(chunk, block, entry) : translate_branch_entry(chunk, block, entry, true);
  for (unsigned chain = 0; landing; chain++)
    landing = translate_branch_entry(chunk, block_for(landing), VIA_RETURN_LOOKUP,
                                     chain < MAX_CHAIN && entry != PATH_STEP && entry != PATH_SINGLE);
  publish();
}
