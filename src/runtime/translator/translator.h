// translator.h: runs the program's code from a cache of checked copies. This is all that the process layer sees of it.
#pragma once
#include "arch_cpu.h"
#include "runtime/translator/code.h"
#include <signal.h>
#include <ucontext.h>

// What the translator cannot do itself. Each runs on the thread's own stack, with the program's vector state in the
// processor, and the program goes on with whatever it leaves in `registers`.
typedef struct {
  void (*syscall)(Registers *registers, uintptr_t next_pc); // the pc is that of the instruction
  void (*client_request)(Registers *registers);
  void (*deliver_signal)(Registers *registers);
  void (*bad_branch)(Registers *registers, bool at_return); // else the pc is the address that holds no code
} TranslatorHooks;

void translator_start(const TranslatorHooks *hooks);
void translator_finish(void); // prints the counts, if asked to

// The stacks that the runtime uses on one thread: for the dispatcher, and for signal handlers.
typedef struct OwnStacks OwnStacks;
OwnStacks *own_stacks_take(void);
Range own_dispatch_stack(const OwnStacks *stacks);
Range own_signal_stack(const OwnStacks *stacks);
void own_stacks_take_signals(const OwnStacks *stacks); // of the calling thread
void own_stacks_give_back(OwnStacks *stacks); // they are reused once the calling thread, if it ran on them, has gone
extern THREAD_LOCAL OwnStacks *own_stacks;

// Makes the calling thread a translated one. Its stack, as this_thread gives it, is dead below `sp`.
void translator_adopt_thread(OwnStacks *stacks, uintptr_t sp);
// The thread goes on with these registers, in the cache or natively.
_Noreturn void translator_run(const Registers *registers);
_Noreturn void translator_run_natively(const Registers *registers);

// Around a time, perhaps long, in which the calling thread neither runs translated code nor holds an address in it.
// Afterwards it must enter the cache through the dispatcher.
void translator_park(bool is_parked);

// The program mapped, unmapped or protected a range; `protection` is what it has now, or UNMAPPED.
void translator_note_mapping(Range range, int protection);

// The program's registers, while the thread is out of the cache for an instruction or a system call; else NULL.
const Registers *translator_program_registers(void);
// One of them, by its DWARF number, if they are those of `site` and it still has the program's value.
bool program_register(const Site *site, unsigned number, uintptr_t *value);

// The kernel refuses a debugger's writes of registers while the translator's own hold no address of the program.
uintptr_t translator_registers_hide(void);
void translator_registers_restore(uintptr_t hidden);

// To see NaNs being made, a thread runs with the trap for invalid operations unmasked behind the program's back.
// This puts things as the program left them, before they are saved or inherited. The trap is armed again by itself.
void float_trap_release(void);
bool float_trap_taken(siginfo_t *info, ucontext_t *context); // for signal handlers: if so, the signal was ours

// For signal handlers.
typedef enum {
  FAULT_ELSEWHERE,  // not in the cache
  FAULT_OF_PROGRAM, // the context now holds the program's own state
  FAULT_HANDLED,    // it was in the shadow; the context now leads back into the cache
} FaultOrigin;
FaultOrigin translator_recover(siginfo_t *info, ucontext_t *context);
// Makes a context that holds the program's state lead into the cache.
void translator_resume(ucontext_t *context);
// Makes a context that holds native state lead straight to the deliver_signal hook, with that state as its registers.
void translator_interrupt_native(ucontext_t *context);
// Whether the thread was in the cache or the dispatcher, and so will soon notice SLOT_SIGNAL_PENDING.
bool translator_is_running(const ucontext_t *context);
