// caller.h: what the interceptors for libc's routines share: who called, and where the real routine is.
#pragma once
#include "runtime/translator/trampoline.h"

// `widths` has a digit for each argument: how many of its bytes matter.
void check_arguments(const char *routine, const char *widths, const Site *site);

// Returns the program's call, given the caller of an interceptor, and reports undefined arguments.
static inline Site caller_checking(Site caller, const char *routine, const char *widths) {
  Site site = trampoline_caller(caller);
  if (called_by_translated_code(&caller) && UNLIKELY(has_undefined_arguments())) {
    Site copy = site; // so that `site` can stay in registers
    check_arguments(routine, widths, &copy);
  }
  return site;
}

// The rest is for start-up.

// libc's own definition of `name`, whatever the program or a library puts before it; NULL if this libc has none.
void *libc_function(const char *name);
// Whether the program, or a library before ranksan, defines the function that ranksan exports as `name`.
bool is_preempted(const char *name);
// Sends translated code that reaches libc's own `name` to `interceptor`.
void redirect(const char *name, void *interceptor);

void allocation_start(void);
void operators_start(void);
void copies_start(void);
void scans_start(void);
