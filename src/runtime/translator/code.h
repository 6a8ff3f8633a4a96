// code.h: which of the program's memory holds code, and whether that code can change unseen.
// All but code_is_ours need the translator's lock.
#pragma once
#include "runtime/base/base.h"

typedef enum {
  CODE_NONE,     // not executable
  CODE_STABLE,   // part of a module: it changes only through a system call
  CODE_VOLATILE, // generated or writable: any store, through any mapping, may change it
} CodeKind;

typedef struct {
  CodeKind kind;
  Range range; // executable throughout, and of that kind
} CodeSpan;

enum { MAX_EXTENT = 2048 }; // a span is of one kind at least this far past the pc, and no trace reaches further
// A span of volatile code may end before its mapping does, but not within this many bytes of the pc.
enum { MAX_INSTRUCTION = 19 };
CodeSpan code_span_at(uintptr_t pc);
// The range was mapped, unmapped or protected anew; `protection` holds PROT_ bits.
enum { UNMAPPED = -1 };
void code_note_change(Range range, int protection);
bool code_is_ours(uintptr_t pc);

// The MPI functions that the runtime exports, and code of its own that must run translated.
#pragma GCC visibility push(hidden)
extern const char __start_mpi_stubs[] __attribute__((weak)), __stop_mpi_stubs[] __attribute__((weak));
extern const char __start_ranksan_guest[] __attribute__((weak)), __stop_ranksan_guest[] __attribute__((weak));
#pragma GCC visibility pop
static inline bool lies_between(uintptr_t address, const char *start, const char *stop) {
  return address - (uintptr_t)start < (uintptr_t)stop - (uintptr_t)start;
}
