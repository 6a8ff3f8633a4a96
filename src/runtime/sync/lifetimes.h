// lifetimes.h: the order that system calls give: the start and the end of a thread, and data through a descriptor.
#pragma once
#include "runtime/modules/modules.h"
#include "runtime/sync/strands.h"

// Its accesses are not tested, and what it does inside gives no order.
static inline bool is_opaque(const Module *module) {
  return module->role != MODULE_PROGRAM || module->kind == LIBRARY_LANGUAGE_RUNTIME;
}

Strand *lifetime_prepare(const Site *site); // in the creator, which calls strand_discard if it fails; may give NULL
void lifetime_begin(Strand *strand);
void lifetime_end(void);

// Makes a system call that the runtime has no other business with, through `make`.
long lifetime_syscall(long number, const long arguments[6], long (*make)(long, const long[6]));
