// blocks.h: the translations of each address of the program, and the tables that indirect branches look them up in.
// All but block_find and lookup_remember need the translator's lock.
#pragma once
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/translator/code.h"

typedef enum {
  // The translations of the code, which take the program's state as it is.
  PATH_FAST, // for defined registers and plain memory; goes to the slow path at the first that is not
  PATH_SLOW, // one basic block, which applies an instruction's rule wherever its operands are not plain
  PATH_STEP, // one instruction, whose rule is applied without looking at the shadow first
  PATHS,
  // How branches enter the fast path.
  VIA_DIRECT_CALL = PATHS, // drops the cache address that a call has pushed
  VIA_RETURN_LOOKUP,       // each goes on only if the target is this address, and tidies up after the lookup
  VIA_JUMP_LOOKUP,
  VIA_CALL_LOOKUP,
  VIA_CALL_SITE, // the call at this address. There is one for all paths, so that its return is predicted.
  ENTRY_POINTS,
} EntryPoint;

typedef struct Block {
  uintptr_t pc;
  uint8_t *code[ENTRY_POINTS]; // NULL until translated, and again once invalid
  uint8_t *first[PATHS];       // the oldest translation, through which replaced ones forward
  uint8_t *stale[PATHS];       // where `first` goes while there is no valid one
  void *interceptor;
  struct Block *next_nearby;
  uint16_t extent; // all that its paths were made from lies this close after `pc`
  uint8_t general; // a bit for each ShadowClass that needs the general form
} Block;

void blocks_start(void);
Block *block_find(uintptr_t pc);
Block *block_for(uintptr_t pc);
void block_publish(Block *block, EntryPoint entry, uint8_t *code); // other threads may run it from now on
void block_invalidate(Block *block);
void blocks_invalidate(Range code);

extern const uint8_t **lookup_tables[LOOKUP_KINDS]; // below 2 GB, so that an absolute address can name them
static inline void lookup_remember(LookupKind kind, uintptr_t pc, const uint8_t *code) {
  __atomic_store_n(&lookup_tables[kind][(uint16_t)pc], code, __ATOMIC_RELEASE);
}
