// cache.h: the exits from the code cache, and the data that lives as long as its code.
// All but exit_with_id need the translator's lock.
#pragma once
#include "arch_cpu.h"
#include "runtime/base/base.h"

// Each kind of indirect branch looks its target up in a table of its own.
typedef enum { LOOKUP_RETURN, LOOKUP_JUMP, LOOKUP_CALL, LOOKUP_KINDS } LookupKind;

typedef struct Operation Operation; // an instruction's rule, bound to its operands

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
  EXIT_MAIN_FRAME,           // see main_frame_will_end
  EXIT_TRAMPOLINE_ARGUMENTS, // a trampoline is about to be passed undefined registers
  EXIT_BOUNDS,               // the test of `check` failed
  EXIT_HOT_LOOP,             // `loop` has counted enough rounds, or failed range tests
  EXIT_STACK_SWITCHED,       // by the instruction at `pc`
  EXIT_FLOAT,                // about NaNs; `entry` tells the backend why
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
    const Operation *op;
    size_t bytes;
    struct BoundsCheck *check;
    struct HotLoop *loop;
  };
  union {
    const uint8_t *inline_cache; // EXIT_STEP: the newest
    Range *pinned;               // EXIT_BOUNDS: the bounds that the emitted test reads, if they are not in a cell
  };
  int32_t stub_to_exit; // EXIT_STEP: how far from `stub` the exit's own code lies
  uint32_t arrivals;    // EXIT_STEP: since the last try for an inline cache
  uint8_t kind, length;
  uint8_t entry;                   // EXIT_LINK and EXIT_CODE_CHANGED: an EntryPoint
  uint8_t inline_caches, failures; // EXIT_STEP: how many tries gave one, and how many in a row have not
  bool flags_live_before, flags_live_after;
} Exit;

void cache_start(void);
_Noreturn void cache_full(void);
void *cache_allocate(size_t size); // zeroed
void cache_empty(void);            // frees all of that, and the exits

Exit *exit_add(Exit exit);
extern Exit *exit_table;
static inline Exit *exit_with_id(uint32_t id) { return &exit_table[id]; }
static inline uint32_t exit_id(const Exit *exit) { return (uint32_t)(exit - exit_table); }
