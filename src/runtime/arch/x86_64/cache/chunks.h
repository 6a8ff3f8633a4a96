// chunks.h: the memory that holds translated code, the ways out of it, and the record of what each byte stands for.
// Code is freed only by a flush (flush.h), so a thread may go on running a translation that has been replaced.
// All but recovery_at and chunk_holding need the translator's lock.
#pragma once
#include "runtime/arch/x86_64/cache/assembler.h"
#include "runtime/translator/backend.h"

// Shadow accesses are of two classes, and each class turns to the general form once it has met a low address.
typedef enum { SHADOW_NONE, SHADOW_OF_DATA, SHADOW_OF_STACK } ShadowClass;

// Fast code keeps borrowed values just below the red zone, where no signal frame comes. Processors forward a store to
// the stack at no cost, while one through %fs takes seven cycles to come back.
enum { SPILL_AT = -ABI_RED_ZONE - 8, BRIEF_SPILL_AT = SPILL_AT - 8, TARGET_AT = BRIEF_SPILL_AT };
enum { SECOND_SPILL_AT = BRIEF_SPILL_AT - 8 };

// From `offset` until the next recovery entry, the program's state is that of the machine, with these corrections.
typedef struct {
  uintptr_t pc;
  struct Block *block;
  uint32_t offset;
  uint8_t spilled;    // this register's value is at SPILL_AT, or NO_REG
  uint8_t second;     // this register's is where `second_in` says
  uint8_t pushed : 6; // bytes that are already on the stack
  uint8_t shadow : 2; // a ShadowClass, if a fault here is one in the shadow
  enum __attribute__((packed)) { NO_SECOND, IN_CPU_SPILL, IN_SECOND_SPILL } second_in : 2;
  bool flags_saved : 1;    // they are in cpu.saved_flags
  bool verbatim : 1;       // the program's own bytes, so the pc advances with the offset
  bool relies_on_trap : 1; // its trace would not notice a NaN if it went on with the trap masked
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
  bool is_racing;                // what is being emitted, so that its branches stay in that copy
  uint8_t *popped_and_missed;    // for a return whose address is already in %rcx
  uint8_t *cold_kept;            // a flush leaves what lies before this
  uint8_t *scratch;              // room for one instruction and a return
} Chunk;

Chunk *chunk_for(uintptr_t pc);          // with room for a trace
Chunk *chunk_holding(uintptr_t address); // NULL outside the cache
const uint64_t *chunk_constant(Chunk *chunk, uint64_t value);

void recovery_add(Chunk *chunk, const Emitter *e, RecoveryEntry recovery);
bool recovery_at(uintptr_t address, RecoveryEntry *recovery);

// An indirect branch goes to the entry that the low 16 bits of its target select, in the table for its kind.
extern const uint8_t **lookup_tables[LOOKUP_KINDS]; // below 2 GB, so that an absolute address can name them

// Emits a stub that leaves the cache by a new exit.
Exit *emit_exit(Emitter *e, Exit exit);
void emit_exit_again(Emitter *e, const Exit *exit);

enum { REDIRECT_BYTES = 8 }; // that redirect_code changes; they must lie in one cache line
