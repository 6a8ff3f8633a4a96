// stub.h: how the MPI functions that libranksan.so exports reach a layer. They know nothing of any MPI's ABI.
#pragma once
#include "arch_machine.h"

// What a stub leaves on the stack. Every MPI function takes only integers and pointers.
typedef struct {
  int64_t in_registers[REGISTER_ARGUMENTS];
  uintptr_t frame_pointer, return_address;
  int64_t on_stack[10];
} Arrival;

// Both registers that a function may return its result in. MPI_Wtime uses the second.
typedef struct {
  int64_t integer;
  double real;
} Result;

typedef Result AnyFunction(int64_t, ...);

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
  const int64_t *r = arrival->in_registers, *s = arrival->on_stack;
  return ((AnyFunction *)function)(r[0], r[1], r[2], r[3], r[4], r[5], s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7],
                                   s[8], s[9]);
}
