// scene.h: the frames above an MPI call, and which of their variables own or point to a buffer.
#pragma once
#include "mpi/typecheck/layout.h"

typedef struct {
  const Call *call;
  const Frame *caller;      // the frame that made the call, if it is among `frames`
  Frame frames[MAX_FRAMES]; // those that have debug information, innermost first
  size_t count;
} Scene;

void scene_capture(Scene *scene, const Call *call);
bool scene_load(const Scene *scene, uintptr_t address, uintptr_t *value); // false unless it is there and defined
bool scene_address(const Scene *scene, const Frame *frame, Location location, uintptr_t *address);

static inline const VariableAnswer *variables_in(const Frame *frame) {
  return inquire((VariableQuestion){.topic = ASK_FRAME, .code = frame->code});
}

// False for a variable that the program cannot have touched yet. It may read source files: ask only before accusing.
static inline bool is_in_use(const Frame *frame, const Variable *variable) {
  uint32_t index = variable - variables_in(frame)->variables;
  return inquire((VariableQuestion){.topic = ASK_IN_USE, .number = index, .code = frame->code})->yes;
}

// A variable whose own storage holds an address. Compilers share stack slots, so there may be several.
typedef struct {
  View view;
  bool is_sized;      // if not, it is an array that reaches at least to the end of the view
  const Frame *frame; // NULL for a static variable
  const Variable *variable;
} Owner;

enum { MAX_OWNERS = 8 };
// Those that hold the first byte of `span`. Returns how many, or 0 if there are too many.
size_t scene_owners(const Scene *scene, Range span, const Place *place, Owner owners[MAX_OWNERS]);
// Adds to the `count` owners of a stack buffer those that are out of scope, and returns the new count likewise. A long
// function has very many of them: ask only before accusing.
size_t scene_add_dormant(const Scene *scene, Range span, Owner owners[MAX_OWNERS], size_t count);

// ---- pointers.c ----

// What the pointers into a piece of memory say of a buffer in it.
typedef struct {
  bool agrees;  // one has the buffer's type, or may have
  bool accuses; // one has another, and leaves no doubt that it describes the buffer
  View view;    // of the accuser
  Clash clash;
} Testimony;

Testimony pointers_testify(const Scene *scene, const Buffer *buffer, Range memory);
