// stub.h: how the MPI functions that libranksan.so exports reach a layer. They know nothing of any MPI's ABI.
#pragma once
#include "arch_machine.h"

enum { PASSED_ARGUMENTS = 16 };

// What a stub leaves on the stack. Every MPI function takes only integers and pointers.
typedef struct {
  int64_t in_registers[REGISTER_ARGUMENTS];
  uintptr_t frame_pointer, return_address;
  int64_t on_stack[PASSED_ARGUMENTS - REGISTER_ARGUMENTS];
} Arrival;

static inline int64_t argument_at(const Arrival *arrival, unsigned position) {
  return position < REGISTER_ARGUMENTS ? arrival->in_registers[position]
                                       : arrival->on_stack[position - REGISTER_ARGUMENTS];
}

typedef struct Stub Stub;
struct Stub {
  Result (*handler)(Stub *stub, const Arrival *arrival);
  const void *target; // the handler's own
  const char *name;
};

// What a layer exports, under the name LAYER_SYMBOL.
typedef struct {
  void (*open)(void *library); // with the library's dlopen handle
  bool (*bind)(Stub *stub);    // sets the target, then the handler; false if it has no such function
} Layer;
#define LAYER_SYMBOL "ranksan_layer"

static inline Result pass_on(const void *function, const Arrival *arrival) {
#define FOUR_FROM(at) \
  argument_at(arrival, at), argument_at(arrival, (at) + 1), argument_at(arrival, (at) + 2), \
      argument_at(arrival, (at) + 3)
  return CALL_ANY(function, FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8), FOUR_FROM(12));
#undef FOUR_FROM
}
