// trampoline.h: how translated code calls the runtime. Every function of the runtime and of an MPI layer is called
// through a trampoline: it runs natively, and the registers that it may change come back defined. Only the MPI's
// trampolines pass more than six arguments.
#pragma once
#include "arch_cpu.h"
#include "arch_switch.h"
#include "runtime/base/base.h"

// Translated code that reaches `entry` calls `interceptor` instead; native code is not affected. For start-up only.
void trampoline_redirect(uintptr_t entry, void *interceptor);

// Stands beside a function that interposes on libc's for the sake of native code. Translated code runs libc's own.
typedef struct {
  const char *name;
} NativeOnly;
#define FOR_NATIVE_CODE_ONLY(function) \
  __attribute__((used, section("native_only"))) static const NativeOnly native_only_##function = {#function}

// Whether any argument in a register is, for the runtime's fast paths.
static inline bool has_undefined_arguments(void) { return cpu.undefined_arguments; }
