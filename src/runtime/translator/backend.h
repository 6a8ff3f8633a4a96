// backend.h: what each processor's folder implements for the dispatcher, beside the recovery from faults that
// translator.h declares. Each needs the translator's lock, unless it says otherwise.
#pragma once
#include "runtime/translator/blocks.h"

// ---- Making and patching code ----

// Afterwards block->code[entry] is valid, unless what was learnt on the way has made it obsolete already.
// A path that is there already and compares its code is kept as an older version, which the new one falls back on.
// Needs the vector state saved.
void translate(Block *block, EntryPoint entry);
uint8_t *emit_link_stub(uintptr_t pc, EntryPoint entry); // code that asks the dispatcher for that entry point
// Both are safe while other threads run the code.
void link_branch(uint8_t *displacement, const void *to);
void redirect_code(uint8_t *code, const void *to);

void code_memory_empty(void); // no thread may be in any translation

// At the start of a round. Returns whether the loop must be translated again. Needs no lock.
bool hot_loop_visited(const Exit *exit, const Registers *registers);

// ---- Indirect branches ----

void lookup_start(void);
void lookup_remember(LookupKind kind, uintptr_t pc, const uint8_t *code); // needs no lock
void lookup_forget(LookupKind kind, uintptr_t pc, const uint8_t *code);   // unless other code has taken its place
void lookup_forget_all(void);
// After a return has missed: puts the registers back to where that instruction was. Needs no lock.
bool recover_return(Registers *registers);

// ---- Rules ----

const Operation *operation_at(uintptr_t pc, size_t length); // needs the vector state saved
// Passes undefined bits through an instruction that is about to run. Needs no lock, and leaves the vector state alone.
// It may fault where the instruction itself is about to, and can then be abandoned.
void rule_apply(const Operation *op, const Registers *registers);
// Likewise, and tries to make an inline cache that does the same again. Takes the lock itself.
typedef enum { INLINE_CACHE_MADE, INLINE_CACHE_WORTH_RETRYING, INLINE_CACHE_FAILED } InlineCacheResult;
InlineCacheResult rule_apply_and_cache(Exit *step, const Registers *registers);

// ---- NaNs. None needs the lock. ----

void floats_start(void);
// As rule_apply, for an instruction that meets the tag of a NaN. For any other it returns false, and does nothing.
bool rule_apply_with_tags(const Operation *op, const Registers *registers);
bool float_exit_taken(const Exit *exit, Registers *registers); // returns whether to go on in the code that it left

// ---- Tracing a loop ----

typedef struct {
  uintptr_t next_pc;
  Range ranges[2]; // that it may read or write
  size_t range_count;
  bool is_unpredictable; // it takes input, or touches other memory than that
  bool is_syscall;
  long syscall;
  bool selects_nothing; // it is select or poll, with no descriptor
} InstructionEffects;
void instruction_effects(const Registers *registers, InstructionEffects *effects); // needs the vector state saved

// All that a caller keeps in registers across a call.
typedef struct {
  uintptr_t function, return_address, caller_sp;
  uint64_t preserved[NO_REG];
} CallState;
void call_state(const Registers *registers, CallState *state); // at a function's first instruction; needs no lock

// ---- Between the cache and the dispatcher ----

// Fails the run if the processor cannot run translated code. Emits the two routines.
void context_switch_start(void);
void context_switch_adopt_thread(void); // sets up the calling thread's registers; needs no lock
extern const void *switch_to_dispatcher;
extern void (*switch_to_program)(const Registers *registers); // loads the registers and jumps to cpu.resume
extern const char UNSUPPORTED_INSTRUCTIONS[];                 // why the run ends at EXIT_UNSUPPORTED
