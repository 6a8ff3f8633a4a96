// trace.h: a run of instructions that is being translated, and what holds before each of them.
// A trace has one entry and goes on past forward branches. All of emit/ needs the translator's lock.
#pragma once
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/translator/code.h"

enum { MAX_TRACE = 128, MAX_POSITIONS = 2 * MAX_TRACE + 1 }; // a loop stands twice

// A register's value: some unknown number, named by `root`, plus `offset`.
typedef struct {
  int32_t root, offset;
} Value;

typedef struct {
  Instruction instruction;
  Value values[NO_REG];
  SlotSet dead; // overwritten before they are read or the trace is left
  bool flags_live;
  bool is_plain, is_in_bounds; // the loop's range tests stand for those of its access
} Position;

typedef struct {
  Block *block;
  EntryPoint path; // never a racing one
  bool racing;     // it belongs to the copy that tests for data races
  CodeKind code;
  Chunk *chunk;
  Emitter *hot, *cold;
  SlotSet slots;                      // all that it reads or writes
  unsigned count;                     // positions[count] describes the state after the last instruction
  unsigned loop;                      // where the second round of a loop begins, or 0
  bool wide;                          // it uses 256-bit registers, so its checks may too
  bool ends_irregular;                // the instruction after it needs the slow path
  bool relies_on_trap, tests_results; // how it notices that it has made a NaN, if it can make one
  const uint8_t *loop_start;
  struct HotLoop *hot_loop; // while the second round is one that is counted, or has range tests
  size_t dead_stack;        // bytes just below the stack pointer that have died and are not yet marked
  size_t foreseen_death;    // likewise, once the current instruction has run
  Position positions[MAX_POSITIONS];
} Trace;

// Reads the instructions from the block's address on. Volatile code yields one basic block.
void trace_select(Trace *trace, CodeSpan span);
// Repeats a trace that branches back to its own start, so that the second round can rely on the checks of the first.
bool trace_repeat_loop(Trace *trace);
void trace_analyse(Trace *trace);

// How far the instruction at `index` moves the stack pointer up, if that is known.
bool trace_stack_move(const Trace *trace, unsigned index, int64_t *bytes);
