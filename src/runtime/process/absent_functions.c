// The stubs define the functions of every MPI version in every process. Code that asks through a weak reference whether
// its MPI has a function, or whether there is an MPI at all, must still get the answer that it gets natively.
#include "runtime/modules/elf_image.h"
#include "runtime/modules/imports.h"
#include "runtime/translator/code.h"

// An object with only the old kind of hash table is not searched, and so may define anything.
static bool is_defined_elsewhere(const char *name) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    if (map->l_ld != _DYNAMIC && (!image_entry(map, DT_GNU_HASH) || image_defines(map, name))) return true;
  return false;
}

static void withdraw_if_absent(const Import *import) {
  if (import->is_weak && lies_between(*import->slot, __start_mpi_stubs, __stop_mpi_stubs) &&
      !is_defined_elsewhere(import->name))
    import_replace(import, 0);
}

static void withdraw_in(const struct link_map *map) { imports_visit(map, withdraw_if_absent); }

void rs_withdraw_absent_functions(void) {
  static unsigned long long seen;
  if (modules_were_loaded(&seen)) link_maps_visit(withdraw_in);
}
