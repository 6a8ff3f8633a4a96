// blocks.h: the translations of each address of the program.
// All but block_find need the translator's lock.
#pragma once
#include "runtime/translator/cache.h"
#include "runtime/translator/code.h"

typedef enum {
  // The translations of the code, which take the program's state as it is.
  PATH_FAST,        // for defined registers and plain memory; goes to the slow path at the first that is not
  PATH_SLOW,        // one basic block, which applies an instruction's rule wherever its operands are not plain
  PATH_STEP,        // one instruction, whose rule is applied without looking at the shadow first
  PATH_SINGLE,      // one instruction as in the slow path, but with no guard: see loop_trace.h
  PATH_FAST_RACING, // the first two again, with tests for data races
  PATH_SLOW_RACING,
  PATHS,
  // How branches enter the fast path.
  VIA_DIRECT_CALL = PATHS, // drops the cache address that a call has pushed
  VIA_RETURN_LOOKUP,       // each goes on only if the target is this address, and tidies up after the lookup
  VIA_JUMP_LOOKUP,
  VIA_CALL_LOOKUP,
  VIA_CALL_SITE, // the call at this address. There is one for all paths, so that its return is predicted.
  ENTRY_POINTS,
} EntryPoint;

// What the backend has learnt about a loop that begins at a block.
typedef struct {
  uint8_t stage;
  uint16_t dropped, shifted; // a bit for each of its streams of accesses
} LoopFacts;

typedef struct Block {
  uintptr_t pc;
  uint8_t *code[ENTRY_POINTS]; // NULL until translated, and again once invalid
  uint8_t *first[PATHS];       // the oldest translation, through which replaced ones forward
  uint8_t *stale[PATHS];       // where `first` goes while there is no valid one
  void *interceptor;
  struct Block *next_nearby;
  uint16_t extent;  // all that its paths were made from lies this close after `pc`
  uint8_t general;  // the backend's: a bit for each class of shadow access that needs its general form
  uint8_t compares; // a bit for each path whose latest translation compares the code with what it was made from
  uint8_t versions; // added since it was last invalidated
  LoopFacts loop;
} Block;

void blocks_start(void);
Block *block_find(uintptr_t pc);
Block *block_for(uintptr_t pc);
void block_publish(Block *block, EntryPoint entry, uint8_t *code); // other threads may run it from now on
void block_invalidate(Block *block);
void blocks_invalidate(Range code);
void block_add_version(Block *block, EntryPoint path); // its code has changed; needs the vector state saved
void blocks_forget_translations(void);                 // for a flush

// Once, at start-up: translated code that reaches `entry` calls `interceptor` instead.
void block_redirect(uintptr_t entry, void *interceptor);
void *interceptor_at(uintptr_t pc); // or NULL
