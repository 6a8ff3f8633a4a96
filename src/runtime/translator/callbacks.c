// callbacks.c: lets native code call a function that then runs checked.
#include "runtime/translator/callbacks.h"
#include "arch_switch.h"
#include "runtime/base/thread.h"
#include "runtime/shadow/shadow.h"
#include "runtime/sync/strands.h"
#include "runtime/translator/dispatch.h"
#include "runtime/translator/trampoline.h"

enum { OWN_FRAMES = 512 }; // covers the thunk's frame and the runtime's above it, which an exception unwinds

typedef struct {
  void *function;
  EntryKind kind;
} Callback;
static Callback callbacks[CALLBACK_THUNKS];

// Open addressing; the function is stored last, and nothing is ever removed.
void *rs_checked_entry(void *function, EntryKind kind) {
  if (!function || (uintptr_t)function - (uintptr_t)entry_thunks < (uintptr_t)ENTRY_THUNKS * ENTRY_THUNK_BYTES)
    return function;
  for (size_t probes = 0, i = (uintptr_t)function / 16; probes < CALLBACK_THUNKS; probes++, i++) {
    Callback *callback = &callbacks[i % CALLBACK_THUNKS];
    if (!__atomic_load_n(&callback->function, __ATOMIC_ACQUIRE)) {
      lock_acquire(&translator_lock);
      if (!callback->function) {
        callback->kind = kind;
        __atomic_store_n(&callback->function, function, __ATOMIC_RELEASE);
      }
      lock_release(&translator_lock);
    }
    if (callback->function == function && callback->kind == kind)
      return (void *)(entry_thunks + (callback - callbacks) * ENTRY_THUNK_BYTES);
  }
  rs_incomplete("the program has more than 4096 callback functions, and the rest ran unchecked");
  return function;
}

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

static uintptr_t run_translated(void *function, const uintptr_t *arguments) {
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

uintptr_t call_natively(void *function, const uintptr_t *a) {
  return ((uintptr_t(*)(uintptr_t, ...))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                                  a[11], a[12], a[13], a[14], a[15]);
}

uintptr_t entry_run(unsigned number, const uintptr_t *arguments) {
  if (UNLIKELY(number >= CALLBACK_THUNKS)) {
    Site caller = site_of_thunk_call(arguments);
    caller = library_caller(caller);
    return device_entry_run(number - CALLBACK_THUNKS, arguments, &caller);
  }
  const Callback *callback = &callbacks[number];
  ThreadFacts outer = this_thread;
  if (callback->kind != ENTRY_LIBRARY) {
    this_thread.mpi_call = NULL;
    this_thread.of_library = false;
    this_thread.in_reduction = callback->kind == ENTRY_REDUCTION;
  }
  // Any thread that is in the library may run another's reduction, in an order that only the library knows.
  bool was_paused = callback->kind == ENTRY_REDUCTION && strand_pause(true);
  uintptr_t result =
      (rs_settings()->level == LEVEL_FULL ? run_translated : call_natively)(callback->function, arguments);
  if (callback->kind == ENTRY_REDUCTION) strand_pause(was_paused);
  this_thread.mpi_call = outer.mpi_call;
  this_thread.mpi_site = outer.mpi_site;
  this_thread.of_library = outer.of_library;
  this_thread.in_reduction = outer.in_reduction;
  return result;
}
