// facts.h: the plain values that describe a fault, shared by the checked process and its supervisor.
#pragma once
#include "record/faults.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EXIT_FINDINGS = 66, EXIT_TOOL_FAILURE = 125 };

// A place in code that means the same on every rank and outlives dlclose: a hash of the module's path, and the
// address as the module's ELF file gives it. In a stack it points into the instruction: a return address less one.
typedef uint64_t CodeRef;
enum { CODE_OFFSET_BITS = 40, MODULE_KEY_NONE = 0 }; // no module: generated code
static inline uint32_t code_module(CodeRef code) { return (uint32_t)(code >> CODE_OFFSET_BITS); }
static inline uint64_t code_offset(CodeRef code) { return code & ((1ULL << CODE_OFFSET_BITS) - 1); }

typedef enum {
  MODULE_PROGRAM,     // the executable, and libraries that no other role describes
  MODULE_LIBC,        // the C library
  MODULE_LOADER,      // the dynamic loader
  MODULE_MPI_BINDING, // the Fortran and C++ bindings of the MPI library
  MODULE_MPI,         // the MPI library and device runtimes, and what is loaded for them
  MODULE_SCRIPT,      // one function of a script, whose offsets are lines; its path is FUNCTION:FILE
  MODULE_RANKSAN,     // never shown in a stack
} ModuleRole;

enum { NULL_REACH = 1 << 16 }; // the kernel maps nothing below this, so such an address comes from a null pointer

typedef enum {
  PLACE_NONE,
  PLACE_UNMAPPED,     // size is 1 in the part of the heap that holds no block
  PLACE_HEAP,         // start and size are those of the live block that holds the address or is nearest to it
  PLACE_FREED,        // likewise, for a freed block
  PLACE_STACK,        // code is in the function whose frame holds the address; start is that frame's CFA
  PLACE_DEAD_STACK,   // start is the stack pointer
  PLACE_STATIC,       // code names the address itself
  PLACE_WINDOW,       // start and size are those of memory that an MPI call made
  PLACE_DEVICE,       // likewise, of a GPU's memory
  PLACE_PINNED,       // of page-locked host memory that a device runtime allocated
  PLACE_MANAGED,      // of memory that moves between the two
  PLACE_DEVICE_FREED, // of any of these three, once it is freed
  PLACE_MAPPED,       // any other memory
} PlaceKind;

typedef struct {
  PlaceKind kind;
  uint64_t address, start, size;
  CodeRef code;
} Place;

typedef enum { LEVEL_FULL, LEVEL_CALLS } Level;
typedef enum { ON_ERROR_CONTINUE, ON_ERROR_EXIT, ON_ERROR_DEBUG } OnError;
typedef enum { LEAK_DEFINITE = 1, LEAK_INDIRECT = 2, LEAK_POSSIBLE = 4, LEAK_REACHABLE = 8 } LeakKind;
enum { MAX_FRAMES = 64, FINDING_NUMBERS = 8, FINDING_TEXTS = 6, FINDING_RELATED = 16, MAX_TEXT = 512 };

// A process that is not to be checked starts its program again without the runtime, or a launcher behind a ranksan.
typedef enum { START_CHECKED, START_UNCHECKED, START_FRONT } Start;

// Under --schedules. A run that repeats a schedule goes slowly, to change what the program times.
typedef enum { EXPLORING_NOT, EXPLORING, EXPLORING_SLOWLY } Exploring;

// What the options mean for the checked process.
typedef struct {
  Level level;
  OnError on_error;
  uint32_t frames;      // --num-callers, at most MAX_FRAMES
  uint32_t leaks_shown; // LeakKind bits
  bool leak_check, undefined_values, mpi_internals, trace_children, heap_profile, bounds, data_races;
  bool float_errors;
  bool all_findings;     // --error-limit=no
  bool follows_children; // unless --trace-children=no
  bool replays;          // it follows a schedule
  Exploring exploring;
  Start start;
  bool is_tool;     // nothing of it is reported
  bool may_outlive; // its supervisor
  uint32_t rank;    // as the launcher gives it, or 0
} Settings;
