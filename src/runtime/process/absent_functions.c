// The stubs define the functions of every MPI version in every process. Code that asks through a weak reference whether
// its MPI has a function, or whether there is an MPI at all, must still get the answer that it gets natively.
#include "runtime/modules/elf_image.h"
#include "runtime/translator/code.h"
#include <sys/mman.h>

// An object with only the old kind of hash table is not searched, and so may define anything.
static bool is_defined_elsewhere(const char *name) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    if (map->l_ld != _DYNAMIC && (!image_entry(map, DT_GNU_HASH) || image_defines(map, name))) return true;
  return false;
}

static void withdraw_if_absent(const char *name, uintptr_t *reference) {
  if (!lies_between(*reference, __start_mpi_stubs, __stop_mpi_stubs) || is_defined_elsewhere(name)) return;
  uintptr_t page = round_down((uintptr_t)reference, PAGE_BYTES);
  bool sealed = !page_is_writable(page);
  if (sealed && RAW_SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE)) return;
  *reference = 0;
  if (sealed) RAW_SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
}

// The loader holds its list still during this call, and counts the objects that it has ever loaded.
static int withdraw_in_new_objects(struct dl_phdr_info *first, size_t size, void *unused) {
  static unsigned long long loaded;
  (void)size, (void)unused;
  if (first->dlpi_adds == loaded) return 1;
  loaded = first->dlpi_adds;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    image_visit_weak_references(map, withdraw_if_absent);
  return 1;
}

void rs_withdraw_absent_functions(void) { dl_iterate_phdr(withdraw_in_new_objects, NULL); }
