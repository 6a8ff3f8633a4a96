#include "runtime/arch/x86_64/emit/volatile_code.h"
#include "runtime/arch/x86_64/emit/tests.h"

static uint8_t original[MAX_EXTENT];

static size_t size_of(const Trace *trace) {
  return trace->count ? pc_after(&trace->positions[trace->count - 1].instruction) - trace->block->pc : 0;
}

// A virtual machine patches code that other threads run, so the bytes must be copied before they are decoded.
static size_t copy_and_select_again(Trace *trace, CodeSpan span) {
  for (;;) {
    size_t size = size_of(trace);
    memcpy(original, (const void *)trace->block->pc, max_size(size, 1));
    trace_select(trace, span);
    if (size_of(trace) == size) return size;
  }
}

bool code_has_changed(const Trace *trace) {
  return memcmp(original, (const void *)trace->block->pc, size_of(trace)) != 0;
}

void emit_code_comparison(Trace *trace, CodeSpan span, EntryPoint path, const uint8_t *older) {
  uintptr_t pc = trace->block->pc;
  size_t size = copy_and_select_again(trace, span);
  emit_padding(trace->hot, REDIRECT_BYTES); // a newer version comes in after the bytes that lead to it
  // Other code may read a register or a flag that this code overwrites.
  Position all_live = {.instruction.pc = pc, .flags_live = true};
  Spill spill = spill_begin(trace, &all_live, NEED_FLAGS | NEED_SCRATCH, 0);
  const uint8_t *changed = trace->cold->at;
  spill_restore(trace->cold, &spill);
  if (older) JUMP_ANYWHERE(trace->cold, older + REDIRECT_BYTES);
  else emit_exit(trace->cold, (Exit){.kind = EXIT_CODE_CHANGED, .pc = pc, .entry = (uint8_t)path});
  LOAD_CONSTANT(trace->hot, spill.scratch, pc);
  spill_add_recovery(trace, &spill, SHADOW_NONE);
  for (size_t offset = 0, width; offset < size; offset += width) {
    uintptr_t address = pc + offset; // aligned, since the program may have asked for alignment checks
    width = min_size(piece_width(size - offset, sizeof(int32_t)), address & -address);
    int32_t expected = 0;
    memcpy(&expected, original + offset, width);
    ALU_CONSTANT(trace->hot, ALU_CMP, width, at(spill.scratch, (int64_t)offset), expected);
    BRANCH(trace->hot, IF_NOT_ZERO, changed);
  }
  spill_restore(trace->hot, &spill);
}
