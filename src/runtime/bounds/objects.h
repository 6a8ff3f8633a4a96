// objects.h: which object holds an address. Any thread may call, from any instruction.
#pragma once
#include "runtime/api/debuginfo.h"

typedef enum {
  OBJECT_UNKNOWN, // memory whose parts are not known
  OBJECT_GAP,     // what lies between two objects: padding, temporaries, spills, unnamed constants
  OBJECT_VARIABLE,
  OBJECT_STACK_ALLOCATION, // by alloca, or for a variable-length array
  OBJECT_HEAP_BLOCK,
} ObjectKind;

typedef struct {
  ObjectKind kind;
  Range range; // variables that share bytes are one object. Empty in the heap, outside any live block.
  bool on_stack;
  bool is_open_ended; // the start of the gap after it may be its own
  bool may_move;      // another call with the same stack may find other objects here
  Frame frame;
} Object;

Object object_at(uintptr_t address, const Site *site);
