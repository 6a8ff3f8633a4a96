// A Fortran WRITE hands libgfortran the address of each item, so no instruction of the program reads it.
#include "runtime/modules/elf_image.h"
#include "runtime/races/races.h"
#include "runtime/sync/wrappers.h"

// clang-format off
#define FUNCTIONS(X) \
  X(_gfortran_transfer_integer_write, output) X(_gfortran_transfer_logical_write, output) \
  X(_gfortran_transfer_real_write, output) X(_gfortran_transfer_complex_write, output)
// clang-format on

#define PARAMETERS void *statement, const void *item, int kind
#define ARGUMENTS statement, item, kind
typedef long Function(PARAMETERS);

static void check_item(Range item, const uintptr_t *frame) {
  race_check_range(item, false, "an output statement", (Site[]){site_of_frame(frame)});
}

// A number has at least as many bytes as its kind says.
KIND(output) {
  if (thread_is_tested()) NATIVELY(check_item)((Range){(uintptr_t)item, (size_t)kind}, __builtin_frame_address(0));
  return real(ARGUMENTS);
}

FUNCTIONS(DEFINE_WRAPPER)

void fortran_output_wrap(void) {
  static const Replacement rows[] = {FUNCTIONS(WRAPPER_ROW)};
  static bool is_done;
  if (__atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED)) return;
  const struct link_map *map = loader_state->r_map;
  while (map && !image_defines(map, rows->name)) map = map->l_next;
  if (map) exports_replace(map, rows, COUNT_OF(rows));
}
