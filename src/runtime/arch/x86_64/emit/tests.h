// tests.h: emits the tests that keep a thread on the fast path: of its registers' dirty bits, and of shadow memory.
#pragma once
#include "runtime/arch/x86_64/emit/batches.h"
#include "runtime/arch/x86_64/emit/spill.h"

// Each goes to `failed`, in cold code, before the spill is restored.
void emit_slots_test(Emitter *e, SlotSet slots, const uint8_t *failed);
void emit_batch_test(Trace *trace, const Batch *batch, const Spill *spill, const uint8_t *failed);
void emit_indexed_test(Trace *trace, const Spill *spill,
                       const uint8_t *failed); // of a gather or scatter; needs a scratch
// Fresh bytes below the stack pointer are a dead frame, and touching them is a fault.
void emit_refuse_dead_stack(Emitter *e, Rm operand, size_t red_zone, Reg scratch, const uint8_t *failed);

Spill spill_for_batch(Trace *trace, const Batch *batch);
// The widest access, of at most `limit` bytes, that fits in `size`.
static inline unsigned piece_width(size_t size, unsigned limit) {
  return size >= limit ? limit : 1U << (63 - __builtin_clzll(size));
}
// Pieces cover `size` bytes from offset 0; the last steps back to end at the last byte.
#define FOR_EACH_PIECE(offset, size, width) \
  for (size_t next_ = 0, offset; next_ < (size) && (offset = min_size(next_, (size) - (width)), true); next_ += (width))
