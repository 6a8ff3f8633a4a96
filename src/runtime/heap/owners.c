#include "runtime/heap/owners.h"
#include "runtime/modules/modules.h"

Owner owner_by_stack(StackId stack, Owner owner) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  for (size_t i = 0; i < count && owner != OWNER_LOADER; i++) {
    ModuleRole role = rs_role_of(frames[i]);
    if (role == MODULE_MPI || role == MODULE_MPI_BINDING) return OWNER_LIBRARY;
    if (role != MODULE_LIBC) break;
  }
  return owner;
}

static void clear_if_run_time_library(const Module *module, void *argument) {
  static const char *const names[] = {"libgomp", "libomp", "libiomp", "libgfortran"};
  uint32_t *key = argument;
  const char *name = base_name(module->path);
  for (size_t i = 0; module->key == *key && i < COUNT_OF(names); i++)
    if (starts_with(name, names[i])) *key = MODULE_KEY_NONE;
}

bool is_kept_for_good(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  if (!count || rs_role_of(frames[0]) == MODULE_LIBC) return count;
  for (size_t i = 0; i < count; i++)
    if (rs_role_of(frames[i]) == MODULE_LOADER) return true;
  uint32_t key = code_module(frames[0]);
  modules_visit(clear_if_run_time_library, &key);
  return key != code_module(frames[0]);
}
