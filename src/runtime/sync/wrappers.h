// wrappers.h: takes the place of the functions that order threads.
//
// A wrapper runs as the program's own code, as does the function that it calls, which may therefore block, take signals
// and be cancelled as it does without one. It reaches the rest of the runtime through a trampoline.
#pragma once
#include "runtime/modules/exports.h"

// The runtime's functions are called through pointers, so that none is inlined into code that is translated.
#define NATIVELY(function) (*(__typeof__(function) *volatile *)&(__typeof__(function) *){function})

// These expand a list of X(name, kind), where `kind` takes the real function and then ARGUMENTS.
#define DEFINE_WRAPPER(name, kind) \
  static Function *real_##name; \
  GUEST static long wrap_##name(PARAMETERS) { return kind(real_##name, ARGUMENTS); }
#define WRAPPER_ROW(name, kind) {#name, (void *)wrap_##name, (void **)&real_##name},
#define KIND(name) INLINE long name(Function *real, PARAMETERS)

void gomp_start(void); // wraps libgomp, now or whenever it is loaded
bool gomp_is_wrapped(const Module *module);
bool ompt_is_active(void);
void posix_wrap(void); // once there are threads
