// Decides, at a stub's first call, where it leads: to the layer for the program's MPI, or on to another definition
// of the function, such as a profiling library's or a serial stand-in's.
#include "mpi/stubs/abi.h"
#include "mpi/stubs/stub.h"
#include "runtime/api/api.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Lock loading;
static void *library; // the MPI library's dlopen handle
static Dl_info library_module;
static const Layer *layer;

static Dl_info module_of(const void *address) {
  Dl_info module = {0};
  dladdr(address, &module);
  return module;
}

// The definition that ours hides. Python loads its MPI with RTLD_LOCAL, so the global scope is not enough.
static void *hidden_definition(const char *name) {
  void *found = rs_library_symbol(RTLD_NEXT, name);
  if (!found && library) found = rs_library_symbol(library, name);
  for (const struct link_map *map = _r_debug.r_map->l_next; map && !found; map = map->l_next) {
    void *handle = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    found = rs_library_symbol(handle, name);
    dlclose(handle);
  }
  dlerror(); // the program must not find our failures there
  return found;
}

// Beside libranksan.so, or where ranksan-add-mpi puts it for a user who cannot write there.
static bool find_layer(const char *abi, char path[PATH_MAX]) {
  const char *own = module_of(&loading).dli_fname, *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
  snprintf(path, PATH_MAX, "%.*s/libranksan-mpi-%s.so", (int)(strrchr(own, '/') - own), own, abi);
  if (access(path, R_OK) == 0) return true;
  bool has_data = data && *data;
  if (!has_data && !home) return false;
  snprintf(path, PATH_MAX, "%s%s/ranksan/" RANKSAN_VERSION "/libranksan-mpi-%s.so", has_data ? data : home,
           has_data ? "" : "/.local/share", abi);
  return access(path, R_OK) == 0;
}

static void ask_for_layer(const char *abi, const char *library_path) {
  char question[ABI_NAME_ROOM + PATH_MAX];
  uint32_t verdict;
  int length = snprintf(question, sizeof question, "%s%c%s", abi, '\0', library_path);
  if (length < (int)sizeof question) rs_ask(RECORD_NO_LAYER, question, length + 1, &verdict, sizeof verdict);
}

static void load_layer(void) {
  static char version[LIBRARY_VERSION_ROOM], path[PATH_MAX];
  char abi[ABI_NAME_ROOM], why[MAX_TEXT];
  int (*get_version)(char *, int *) = hidden_definition("PMPI_Get_library_version"), length;
  int (*get_standard)(int *, int *) = hidden_definition("PMPI_Get_version"), standard = 0, minor;
  if (!get_version) return;
  rs_library_claim(get_version);
  get_version(version, &length);
  if (get_standard) get_standard(&standard, &minor);
  library_module = module_of(get_version);
  abi_name(library_module.dli_fname, version, standard, abi);
  if (!find_layer(abi, path)) ask_for_layer(abi, library_module.dli_fname);
  if (!find_layer(abi, path)) {
    snprintf(why, sizeof why,
             "there is no layer for this MPI (%s, %s), and none could be built; add one with: ranksan-add-mpi "
             "/path/to/mpicc",
             abi, library_module.dli_fname);
    rs_fail(why);
  }
  // The layer is linked to no MPI, so that it suits a library of any name; its constants come from the global scope.
  library = dlopen(library_module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void *handle = library ? dlopen(path, RTLD_NOW) : NULL;
  layer = handle ? dlsym(handle, LAYER_SYMBOL) : NULL;
  if (!layer) {
    snprintf(why, sizeof why, "cannot load the MPI layer: %s", dlerror());
    rs_fail(why);
  }
  layer->open(library);
}

static Result call_target(Stub *stub, const Arrival *arrival) { return pass_on(stub->target, arrival); }

// Some programs ask this only if dlsym finds the symbol, and a stub cannot always be hidden.
static Result answer_without_mpi(const Stub *stub, const Arrival *arrival) {
  char why[MAX_TEXT];
  if (strstr(stub->name, "MPI_Initialized") || strstr(stub->name, "MPI_Finalized")) {
    *(int *)arrival->in_registers[0] = 0;
    rs_mark_defined((Range){(uintptr_t)arrival->in_registers[0], sizeof(int)});
    return (Result){0};
  }
  snprintf(why, sizeof why, "the program calls %s, which none of its libraries defines", stub->name);
  rs_fail(why);
}

static bool bind_stub(Stub *stub) {
  rs_withdraw_absent_functions();
  if (!layer) load_layer();
  void *hidden = hidden_definition(stub->name);
  if (!hidden) return false;
  if (layer && module_of(hidden).dli_fbase == library_module.dli_fbase && layer->bind(stub)) return true;
  // Without the MPI library, a function that only looks like MPI is the program's own code.
  stub->target = rs_checked_entry(hidden, ENTRY_CALLBACK);
  __atomic_store_n(&stub->handler, call_target, __ATOMIC_RELEASE);
  return true;
}

Result stub_first_call(Stub *stub, const Arrival *arrival);
Result stub_first_call(Stub *stub, const Arrival *arrival) {
  static THREAD_LOCAL bool binding; // the library may call itself while it tells its version
  if (binding) return pass_on(hidden_definition(stub->name), arrival);
  Site site = {arrival->return_address - 1, (uintptr_t)arrival->on_stack, arrival->frame_pointer, false};
  bool entered = rs_library_enter(stub->name, &site);
  binding = true;
  lock_acquire(&loading);
  bool bound = bind_stub(stub);
  lock_release(&loading);
  binding = false;
  if (entered) rs_library_leave();
  return bound ? stub->handler(stub, arrival) : answer_without_mpi(stub, arrival);
}
