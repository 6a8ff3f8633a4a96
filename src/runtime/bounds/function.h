// function.h: a function of the program that has debug information, and the checks that are planned for it.
// Functions and checks are made under the translator's lock, and never freed. Any thread may find and read them.
#pragma once
#include "runtime/bounds/bounds.h"
#include "runtime/bounds/objects.h"
#include "runtime/debuginfo/arrays.h"
#include "runtime/modules/modules.h"

// A place where the function lowers the stack pointer by an amount that it computes.
typedef struct {
  uint32_t cell;      // `start` is the stack pointer before, and `sp` the one after
  uint32_t size_cell; // holds the size that was asked for, plus `excess`; 0 if that is not known
  uint32_t excess;
} StackAllocation;

// At this call, arguments have been pushed.
typedef struct {
  uintptr_t pc;
  int32_t bytes;
} PushedArguments;

// The function that starts an OpenMP region, and passes it a record that lies in its own frame.
typedef struct {
  uintptr_t entry;
  int64_t record; // from its CFA
} Host;

typedef struct {
  const Module *module;
  const VariableAnswer *facts; // of ASK_FUNCTION
  CodeRef entry;
  bool is_optimised;
  const Host *host; // NULL unless it is a region of unoptimised code
  // The processor's half fills in the rest.
  bool sp_is_unknown; // so variables cannot be found from the stack pointer
  StackAllocation *allocations;
  PushedArguments *pushes;
  size_t allocation_count, push_count;
  struct Plan *plan;
} Function;

#define EACH_VARIABLE(each, answer) \
  for (const Variable *each = (answer)->variables; each < (answer)->variables + (answer)->count; each++)

// NULL for code with no debug information. `analyse` completes a function that is new.
const Function *function_for(uintptr_t pc, void (*analyse)(Function *), Range *same); // `same` has that answer too
const Function *function_find(uintptr_t pc);                                          // only among those that are known
void function_note_host(const Function *host, uintptr_t region, int64_t record);
// As query_dimensions, with the bounds that a region's host keeps restated in terms of the region's own frame.
const VariableAnswer *shape_in(const Function *function, TypeId type);
uint32_t cell_new(void); // 0 if there is none left

typedef enum {
  DROPPED_FOR_MISMATCH,
  DROPPED_FOR_ANALYSIS,
  DROPPED_FOR_SWITCH,
  DROPPED_FOR_TIME,
  DROP_CAUSES
} DropCause;
// Tells the user that some tests of a function are left out. `facts` are those of ASK_FUNCTION.
void remark_on_dropped_tests(const VariableAnswer *facts, DropCause cause);

// A pointer that is the address of a variable has bounds that never change, in static memory or from a register.
typedef enum { PIN_NONE, PIN_STATIC, PIN_TO_SP, PIN_TO_BP } Pin;

// What the checks of one pointer share.
typedef struct {
  uint32_t cell;
  Pin pin;
  Range pinned;             // empty until the first access
  Location anchor;          // BASE_BP or BASE_CONSTANT: an address in the variable that the source seems to index
  uint32_t misses;          // failed tests that showed no fault
  bool is_probe;            // it runs once in a call, so only its first few runs are checked, each in full
  bool is_anchored;         // its pointer is the address of a variable, so it is not meant for the heap
  bool is_pinning;          // a thread has set out to fill in `pinned`
  bool relies_on_red_zones; // one of its loops has short steps
  bool left_heap;           // it has met an object that has no red zones
  bool is_retired;
  Range code; // to translate again once it is
} CheckState;

typedef struct {
  Range code;
  Range tested;           // all code that its tests stand in, with what lies out of line
  bool tests_every_round; // the tests of the first could not vouch for the rest
} LoopState;

typedef struct {
  uintptr_t pc;
  int32_t offset; // from the address that is tested
  uint16_t size;
  uint16_t checked_size; // an optimiser may load more than it uses
  bool writes;
} CheckedAccess;

// Where a subscript, or the address of a descriptor, is to be had when the access is made.
typedef struct {
  enum {
    SOURCE_NONE,
    SOURCE_NUMBER,
    SOURCE_FRAME, // the frame pointer, plus `number`
    SOURCE_SLOT,  // what lies at the frame pointer plus `slot`, plus `number`; a subscript has 32 bits
    SOURCE_CELL,  // the cell of that number has captured it
  } kind;
  int32_t slot;
  int64_t number;
} Source;

// One array in an address such as `a(i)%b(j, k)`.
typedef struct {
  const char *name;
  const VariableAnswer *shape; // of ASK_DIMENSIONS
  enum { STORAGE_FIXED, STORAGE_POINTER_IN_FRAME, STORAGE_DESCRIPTOR } storage;
  bool is_member;
  Location pointer;            // STORAGE_POINTER_IN_FRAME: the slot
  Source descriptor;           // STORAGE_DESCRIPTOR
  Source subscripts[MAX_RANK]; // none for one that is not tested
  int32_t indices[MAX_RANK];   // STORAGE_FIXED: the constant ones, from 0
  uint8_t tested_ends;         // a bit for each dimension whose upper bound counts
} ArrayReference;

struct BoundsCheck {
  // CHECK_LOOP has no accesses: it only makes sure that those of a loop need no test.
  enum { CHECK_OBJECT, CHECK_LOOP, CHECK_STRING, CHECK_SUBSCRIPTS } kind;
  CheckState *state;
  const Function *function;
  CheckedAccess *accesses;
  ArrayReference *arrays;
  size_t access_count, array_count;
  uint32_t span;   // from the tested address to the end of the last checked byte
  LoopState *loop; // if only its first round is tested
  // What vouches for the other rounds: a test of the last one's address, or short steps towards a heap block's red
  // zone.
  bool is_guard, is_counted, has_short_steps;
};

// ---- For bounds_test_failed ----

// Each returns whether it raised a finding.
bool check_objects(BoundsCheck *check, const Site *site, uintptr_t address, Object *held); // gives the pointer's object
bool check_subscripts(const BoundsCheck *check, const Site *site, uintptr_t address);
bool is_reported_as_subscript(const Site *site, uintptr_t address); // it was the thread's latest such finding
