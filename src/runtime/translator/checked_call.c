// checked_call.c: runs a function translated, for a caller that is native.
#include "runtime/base/thread.h"
#include "runtime/shadow/shadow.h"
#include "runtime/translator/callbacks.h"
#include "runtime/translator/dispatch.h"
#include "runtime/translator/trampoline.h"

enum { OWN_FRAMES = 512 }; // covers the thunk's frame and the runtime's above it, which an exception unwinds

// Native code has since reused the registers whose shadows still describe the program's values.
typedef struct {
  SlotSet dirty;
  uint64_t bits[GENERAL_REGISTERS];
  OriginId origins[GENERAL_REGISTERS];
} KeptShadows;

static void keep_callee_saved(KeptShadows *kept) {
  kept->dirty = cpu.dirty & CALLEE_SAVED_SLOTS;
  FOR_EACH_SLOT(slot, kept->dirty) {
    kept->bits[slot] = cpu.shadow[slot].words[0];
    kept->origins[slot] = cpu.origins[slot];
  }
  slots_define(~0ULL);
}

static void restore_callee_saved(const KeptShadows *kept) {
  slots_define(~0ULL);
  FOR_EACH_SLOT(slot, kept->dirty) {
    cpu.shadow[slot].words[0] = kept->bits[slot];
    cpu.origins[slot] = kept->origins[slot];
  }
  dirty_add(kept->dirty);
}

static void do_nothing(void) {}

uintptr_t run_translated(void *function, const uintptr_t *arguments) {
  uintptr_t here = sp_of_checked_call(), trampoline_sp = cpu.library_sp;
  uint32_t undefined_arguments = cpu.undefined_arguments;
  bool was_translated = this_thread.translated;
  cpu.library_sp = cpu.undefined_arguments = 0;
  if (!own_stacks) translator_adopt_thread(own_stacks_take(), 0);
  translator_park(false);
  this_thread.translated = true;
  // The native frames lie where the shadow says dead stack, and the function may be handed pointers into them.
  Range native = {here,
                  (trampoline_sp > here ? trampoline_sp : (uintptr_t)__builtin_frame_address(0) + OWN_FRAMES) - here};
  KeptShadows kept;
  keep_callee_saved(&kept);
  shadow_set_defined(native);

  cpu.target = (uintptr_t)function;
  uintptr_t result = call_checked(arguments);

  if (!was_translated) float_trap_release(), translator_park(true);
  // A thread of the library keeps no shadow of its stack, where its next callback's arguments may lie.
  if (!was_translated && range_holds(this_thread.stack, here))
    shadow_set_defined((Range){this_thread.stack.start, here - this_thread.stack.start});
  else if (was_translated) shadow_set_fresh(trampoline_sp > here ? native : (Range){here, CALL_CHECKED_BYTES});
  restore_callee_saved(&kept);
  this_thread.translated = was_translated;
  cpu.undefined_arguments = undefined_arguments;
  cpu.library_sp = trampoline_sp;
  // A signal that came after the last guard must not wait for the library, which may block.
  if (cpu.dirty & SLOT(SLOT_SIGNAL_PENDING) && (trampoline_sp || !was_translated))
    run_translated(do_nothing, arguments);
  return result;
}
