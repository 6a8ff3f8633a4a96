// trampoline.c: calls from translated code into the runtime.
#include "runtime/translator/trampoline.h"
#include "runtime/check/boundary.h"
#include "runtime/shadow/shadow.h"
#include "runtime/translator/blocks.h"
#include "runtime/translator/dispatch.h"
#include <dlfcn.h>

extern const NativeOnly __start_native_only[] __attribute__((visibility("hidden")));
extern const NativeOnly __stop_native_only[] __attribute__((visibility("hidden")));

void trampoline_redirect(uintptr_t entry, void *interceptor) {
  if (rs_settings()->level != LEVEL_FULL) return;
  blocks_start();
  block_redirect(entry, interceptor);
}

void trampolines_start(void) {
  for (const NativeOnly *row = __start_native_only; row < __stop_native_only; row++) {
    void *real = dlsym(RTLD_NEXT, row->name), *ours = dlsym(RTLD_DEFAULT, row->name);
    if (real && code_is_ours((uintptr_t)ours)) block_redirect((uintptr_t)ours, real);
  }
}

void trampoline_take_arguments(void) {
  cpu.undefined_arguments = 0;
  for (unsigned i = 0; i < REGISTER_ARGUMENTS; i++) {
    cpu.argument_bits[i] = cpu.shadow[ARGUMENT_REGISTERS[i]].words[0];
    cpu.argument_origins[i] = cpu.origins[ARGUMENT_REGISTERS[i]];
    if (cpu.argument_bits[i]) cpu.undefined_arguments |= 1U << i;
  }
  slots_define(CALLER_SAVED_SLOTS);
}

bool rs_library_enter_from(const char *call, Site *site, uintptr_t pc, uintptr_t sp, uintptr_t bp) {
  Site caller = library_caller((Site){pc, sp, bp, false});
  *site = (Site){caller.pc, caller.sp, caller.bp, false}; // a copy of the whole would wait for the stores before it
  return library_enter(call, caller.pc, caller.sp, caller.bp);
}

bool rs_any_argument_undefined(unsigned count) {
  uint64_t any = cpu.undefined_arguments;
  for (unsigned i = REGISTER_ARGUMENTS; i < count && cpu.library_sp; i++)
    any |= load_word(shadow_of(stack_argument_slot(cpu.library_sp, i)));
  return any;
}

bool rs_argument_undefined(unsigned index, size_t size, OriginId *origin) {
  if (index < REGISTER_ARGUMENTS) {
    if (!(cpu.undefined_arguments >> index & 1)) return false;
    *origin = cpu.argument_origins[index];
    return cpu.argument_bits[index] << 8 * (sizeof(uint64_t) - size);
  }
  if (!cpu.library_sp) return false;
  Range slot = {stack_argument_slot(cpu.library_sp, index), size};
  if (rs_defined_prefix(slot) == size) return false;
  uint8_t bits[sizeof(uintptr_t)];
  *origin = rs_read_undefined(slot, bits, &this_thread.mpi_site);
  return true;
}
