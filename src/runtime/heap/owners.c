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

bool has_mpi_frame(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  for (size_t i = 0; i < count; i++)
    if (rs_role_of(frames[i]) == MODULE_MPI || rs_role_of(frames[i]) == MODULE_MPI_BINDING) return true;
  return false;
}

bool is_kept_for_good(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  if (!count || rs_role_of(frames[0]) == MODULE_LIBC) return count;
  for (size_t i = 0; i < count; i++)
    if (rs_role_of(frames[i]) == MODULE_LOADER) return true;
  return false;
}
