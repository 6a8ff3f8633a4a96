// unwind.h: walks a stack, frame by frame. Any thread may call, from any instruction. It never faults, whatever the
// stack holds.
#pragma once
#include "arch_context.h"
#include "runtime/base/base.h"

// The words of the stack that a walk depended on. While they are unchanged, a walk from the same site ends the same.
enum { MAX_WALK_INPUTS = 40 };
typedef struct {
  uint32_t count; // above MAX_WALK_INPUTS if they did not all fit
  bool uses_bp;   // the site's own bp mattered too
  struct __attribute__((packed)) {
    int32_t offset; // from the site's sp
    uint64_t value;
  } words[MAX_WALK_INPUTS];
} WalkInputs;

typedef struct {
  Site site;                   // the frame that comes next
  uintptr_t first_sp, bp_slot; // bp_slot is where site.bp was read, until the inputs have it
  uintptr_t return_slot;       // of the frame that came last
  Range readable;
  bool bp_is_first, ended;
  bool at_bottom;     // the tables say that the last frame has no caller
  WalkInputs *inputs; // may be NULL
} Walk;

void unwind_start(void);
Walk walk_from(const Site *site, WalkInputs *inputs);
// Gives the next frame that is not ranksan's own. The cfa of the outermost is its sp.
bool walk_next(Walk *walk, Frame *frame);
// Moves a signal's context to the caller's call. Only callee-saved registers are true.
bool unwind_registers(ucontext_t *context);
// Gives the code of `depth` frames and looks no further. Leading frames of libc come on top of those, so that a small
// depth still reaches the program's line.
size_t walk_codes(const Site *site, CodeRef codes[MAX_FRAMES], size_t depth, WalkInputs *inputs);

static inline bool inputs_unchanged(const WalkInputs *inputs, uintptr_t sp) {
  // In the order of the walk, so that no word is read that the walk would not read.
  for (uint32_t i = 0; i < inputs->count; i++)
    if (load_word((const void *)(sp + inputs->words[i].offset)) != inputs->words[i].value) return false;
  return true;
}
