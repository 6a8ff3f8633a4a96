// chunks.h: the memory that holds translated code, the ways out of it, and the record of what each byte stands for.
// Code is never freed, so a thread may go on running a translation that has been replaced.
// All but recovery_at, exit_with_id and chunk_holding need the translator's lock.
#pragma once
#include "runtime/arch/x86_64/cache/assembler.h"

struct Block;

// Shadow accesses are of two classes, and each class turns to the general form once it has met a low address.
typedef enum { SHADOW_NONE, SHADOW_OF_DATA, SHADOW_OF_STACK } ShadowClass;

// Fast code keeps borrowed values just below the red zone, where no signal frame comes. Processors forward a store to
// the stack at no cost, while one through %fs takes seven cycles to come back.
enum { SPILL_AT = -ABI_RED_ZONE - 8, BRIEF_SPILL_AT = SPILL_AT - 8, TARGET_AT = BRIEF_SPILL_AT };
enum { SECOND_SPILL_AT = BRIEF_SPILL_AT - 8 };

// An indirect branch goes to the entry that the low 16 bits of its target select, in the table for its kind.
typedef enum { LOOKUP_RETURN, LOOKUP_JUMP, LOOKUP_CALL, LOOKUP_KINDS } LookupKind;

// From `offset` until the next recovery entry, the program's state is that of the machine, with these corrections.
typedef struct {
  uintptr_t pc;
  struct Block *block;
  uint32_t offset;
  uint8_t spilled; // this register's value is at SPILL_AT, or NO_REG
  uint8_t second;  // this register's is where `second_in` says
  uint8_t pushed;  // bytes that are already on the stack
  uint8_t shadow;  // a ShadowClass, if a fault here is one in the shadow
  enum __attribute__((packed)) { NO_SECOND, IN_CPU_SPILL, IN_SECOND_SPILL } second_in : 2;
  bool flags_saved : 1; // they are in cpu.saved_flags
  bool verbatim : 1;    // the program's own bytes, so the pc advances with the offset
} RecoveryEntry;

typedef struct {
  RecoveryEntry *list;
  size_t count;
} RecoveryList;

// A chunk lies within reach of the code that it translates, so that RIP-relative operands still work.
typedef struct {
  uint8_t *start;
  Emitter hot, cold;
  uint64_t *constants;           // grow down from the end, away from code that gets patched
  const uint64_t *shadow_bit;    // one of them
  RecoveryList recoveries[2];    // for the hot code and the cold
  uint8_t *missed[LOOKUP_KINDS]; // where a failed lookup goes
  uint8_t *popped_and_missed;    // for a return whose address is already in %rcx
} Chunk;

typedef enum {
  EXIT_RESUME,        // to cpu.target, from outside the cache
  EXIT_RETURN_MISSED, // the lookup table did not have cpu.target
  EXIT_JUMP_MISSED,
  EXIT_CALL_MISSED,
  EXIT_RESUME_STEP,          // likewise, for one instruction without any test of the shadow
  EXIT_INTERRUPTED,          // from native code at cpu.target
  FIXED_EXITS,               // the kinds so far have one exit each, whose id is the kind
  EXIT_LINK = FIXED_EXITS,   // to an entry that may not exist yet
  EXIT_STEP,                 // applies the instruction's rule; `op` is made on first use
  EXIT_FRAME_DIED,           // `bytes` of stack died, or all from cpu.old_sp
  EXIT_TRAMPOLINE_ARGUMENTS, // a trampoline is about to be passed undefined registers
  EXIT_SIGNAL_PENDING,
  EXIT_CODE_CHANGED,
  EXIT_NOT_CODE,
  EXIT_SYSCALL,
  EXIT_CLIENT_REQUEST,
  EXIT_UNSUPPORTED,
  EXIT_KINDS,
} ExitKind;

typedef struct {
  uintptr_t pc;
  uint8_t *stub; // EXIT_LINK: what to patch, with `branch`. Else where to go on.
  union {
    uint8_t *branch;
    const struct Operation *op;
    size_t bytes;
  };
  const uint8_t *inline_cache; // EXIT_STEP: the newest
  int32_t stub_to_exit;        // EXIT_STEP: how far from `stub` the exit's own code lies
  uint32_t arrivals;           // EXIT_STEP: since the last try for an inline cache
  uint8_t kind, length;
  uint8_t entry;                   // EXIT_LINK: an EntryPoint
  uint8_t inline_caches, failures; // EXIT_STEP: how many tries gave one, and how many in a row have not
  bool flags_live_before, flags_live_after;
} Exit;

void chunks_start(void);
Chunk *chunk_for(uintptr_t pc);          // with room for a trace
Chunk *chunk_holding(uintptr_t address); // NULL outside the cache
void *cache_allocate(size_t size);       // zeroed data that lives as long as the code
const uint64_t *chunk_constant(Chunk *chunk, uint64_t value);

void recovery_add(Chunk *chunk, const Emitter *e, RecoveryEntry recovery);
bool recovery_at(uintptr_t address, RecoveryEntry *recovery);

// Emits a stub that leaves the cache by a new exit.
Exit *emit_exit(Emitter *e, Exit exit);
void emit_exit_again(Emitter *e, const Exit *exit);
extern Exit *exit_table;
static inline Exit *exit_with_id(uint32_t id) { return &exit_table[id]; }

// Both are safe while other threads run the code.
void link_branch(uint8_t *displacement, const void *to);
void redirect_code(uint8_t *code, const void *to);
enum { REDIRECT_BYTES = 8 }; // must lie in one cache line
