// dry_run.h: runs the program's code on a copy of its state, and records what it would do. The program's memory is only
// read, and calls are noted and not made. All but dry_run_capture need the translator's lock and the vector state
// saved.
#pragma once
#include "base/table.h"
#include "runtime/arch/x86_64/rules/vectors.h"

enum { MAX_DRY_CALLS = 16 };

typedef enum { RUNNING, RETURNED, TOO_LONG, CANNOT_FOLLOW } DryRunState;

typedef struct {
  uintptr_t target;
  SlotSet unread;
  uint64_t values[SLOT_VECTOR + 8]; // of the slots that can hold arguments
} DryCall;

// Keyed by an address and a DryFactKind, to which STORED_ONCE adds the value. ACCUMULATED is keyed by the value.
typedef enum { EXECUTED, HOLDS, ACCUMULATED, STORED_ONCE } DryFactKind;
typedef struct {
  Keyed key;
  uint32_t number; // HOLDS: the byte. Else how many of its kind came before.
} DryFact;

typedef struct {
  Machine machine;
  DryRunState state;
  SlotSet unread;
  Table facts;
  unsigned steps, branches, stored, accumulated, call_count; // `stored` counts bytes, and leaves out spills
  bool looped;
  DryCall calls[MAX_DRY_CALLS];
} DryRun;

// Undefined bits get arbitrary values, here and in memory, so that results which depend on them do not agree by chance.
void dry_run_capture(const Step *step, Machine *machine);
void dry_run_start(DryRun *run, const Machine *machine, uintptr_t pc); // a zeroed run, or a used one
void dry_run_step(DryRun *run);
uint8_t dry_run_byte(const DryRun *run, uintptr_t address);

static inline uint64_t machine_word(const Machine *machine, SlotSet slot) {
  if (slot == SLOT_FLAGS) return machine->registers.flags & ALL_FLAGS;
  return slot < NO_REG ? machine->registers.general[slot] : machine->vectors[slot - SLOT_VECTOR].words[0];
}
