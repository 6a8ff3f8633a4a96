// Being first in the global scope is not enough to see every call: dlsym in a library's own handle (as ctypes does)
// and RTLD_DEEPBIND look elsewhere first. So the dynamic symbol tables are edited in memory, before the loader uses
// them. The MPI library's symbols lead to the stubs, and a stub is exported only once some object defines its function.
#include "runtime/modules/elf_image.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/lifecycle.h"
#include "runtime/translator/code.h"
#include <dlfcn.h>

// One for each symbol that the runtime defines.
typedef struct {
  uintptr_t stub;       // 0 if it is no MPI function
  unsigned definitions; // in other objects
  Elf64_Sym *in_library;
  uintptr_t in_library_address; // as its file has it
} Export;

static const struct link_map *own, *library;
static Elf64_Sym *own_symbols;
static size_t export_count;
static Export *exports;
static bool hides_absent, changed;

static Export *export_named(const char *name) {
  const Elf64_Sym *symbol = image_symbol(own, name);
  return symbol && exports[symbol - own_symbols].stub ? &exports[symbol - own_symbols] : NULL;
}

// A stub leads to the first definition after the runtime's. If that is a profiler's, only the PMPI stub leads straight
// to the library; and if a profiler defines that one too, it must be able to find the library's own.
static uintptr_t address_for(const Export *export) {
  if (export->definitions == 1) return export->stub;
  char twin_name[MAX_TEXT];
  format_text(twin_name, sizeof twin_name, "P%s", image_symbol_name(library, export->in_library));
  const Export *twin = export_named(twin_name);
  return twin && twin->in_library && twin->definitions == 1 ? twin->stub : export->in_library_address;
}

static void edit_own_symbols(const struct link_map *map) {
  for (size_t i = 0; i < export_count; i++)
    if (exports[i].stub) // the loader passes over a symbol whose value is 0
      own_symbols[i].st_value = exports[i].definitions || !hides_absent ? exports[i].stub - map->l_addr : 0;
}

static void edit_library_symbols(const struct link_map *map) {
  for (const Export *export = exports; export < exports + export_count; export ++)
    if (export->in_library) export->in_library->st_value = address_for(export) - map->l_addr;
}

static void note_definition(const struct link_map *map, Elf64_Sym *theirs, Elf64_Sym *ours) {
  Export *export = &exports[ours - own_symbols];
  if (!export->stub) return;
  changed = true;
  export->definitions++;
  if (map != library || export->in_library || ELF64_ST_TYPE(theirs->st_info) != STT_FUNC) return;
  export->in_library = theirs;
  export->in_library_address = map->l_addr + theirs->st_value;
}

static void note_object(const struct link_map *map) {
  if (map == own) return;
  if (!library && image_is_mpi_library(map)) library = map;
  image_visit_shared_symbols(map, own, note_definition);
  if (image_entry(map, DT_GNU_HASH) || !hides_absent) return;
  hides_absent = false; // its table is not searched, and so may hold anything
  changed = true;
}

static void apply_changes(void) {
  if (changed) image_edit_symbols(own, edit_own_symbols);
  if (changed && library) image_edit_symbols(library, edit_library_symbols);
  changed = false;
}

static void object_loaded(const struct link_map *map) {
  note_object(map);
  apply_changes();
}

static void object_unloaded(const struct link_map *map) {
  if (map != library) return;
  library = NULL;
  for (Export *export = exports; export < exports + export_count; export ++) {
    export->definitions -= export->in_library != NULL;
    export->in_library = NULL;
  }
}

// Native code that is bound deeply would mix two allocators.
static const char *const allocation_functions[] = {
    "malloc",        "calloc",         "realloc", "free",    "memalign",
    "aligned_alloc", "posix_memalign", "valloc",  "pvalloc", "malloc_usable_size"};

static void edit_libc_symbols(const struct link_map *libc) {
  for (size_t i = 0; i < COUNT_OF(allocation_functions); i++) {
    Elf64_Sym *symbol = image_symbol(libc, allocation_functions[i]);
    if (symbol) symbol->st_value = (uintptr_t)image_function(own, allocation_functions[i]) - libc->l_addr;
  }
}

void lookups_start(void) {
  for (own = loader_state->r_map; own->l_ld != _DYNAMIC;) own = own->l_next;
  own_symbols = image_definitions(own, &export_count);
  exports = rs_private_alloc(export_count * sizeof *exports);
  for (size_t i = 0; i < export_count; i++)
    if (lies_between(own->l_addr + own_symbols[i].st_value, __start_mpi_stubs, __stop_mpi_stubs) &&
        ELF64_ST_TYPE(own_symbols[i].st_info) == STT_FUNC)
      exports[i].stub = own->l_addr + own_symbols[i].st_value;
  bool has_allocator = !is_preempted("malloc"); // without it, a new object is noticed only after it is in use
  const struct link_map *libc = NULL;
  hides_absent = has_allocator;
  changed = true;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) {
    note_object(map);
    if (!libc && image_defines(map, "gnu_get_libc_version")) libc = map;
  }
  apply_changes();
  modules_on_loading(object_loaded);
  modules_on_unloading(object_unloaded);
  if (libc && has_allocator) image_edit_symbols(libc, edit_libc_symbols);
}

void *rs_library_symbol(void *handle, const char *name) {
  void *found = dlsym(handle, name);
  if (!lies_between((uintptr_t)found, __start_mpi_stubs, __stop_mpi_stubs)) return found;
  const Export *export = export_named(name);
  return export && export->in_library ? (void *)export->in_library_address : NULL;
}
