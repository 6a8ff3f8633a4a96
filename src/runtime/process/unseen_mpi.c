// Where lookups.c could not edit the MPI library's symbols in time, a lookup in the library's own handle gets past
// the stubs. That shows only in its result: MPI was initialised, and no layer was ever loaded.
#include "runtime/base/channel.h"
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include <dlfcn.h>

typedef struct {
  const char *library;
  bool has_layer;
} MpiModules;

static void note_mpi_module(const Module *module, void *argument) {
  MpiModules *found = argument;
  found->has_layer |= module->kind == LIBRARY_MPI_LAYER;
  if (module->role == MODULE_MPI && module->kind == LIBRARY_MPI) found->library = module->path;
}

static void *definition(const char *name, const char *library) {
  void *found = rs_library_symbol(RTLD_NEXT, name), *handle = found ? NULL : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle ? rs_library_symbol(handle, name) : found;
}

void note_unseen_mpi(void) {
  static const char why[] = UNSEEN_MPI_CALLS;
  MpiModules found = {0};
  modules_visit(note_mpi_module, &found);
  if (!found.library || found.has_layer) return;
  int (*ask)(int *) = definition("PMPI_Initialized", found.library), initialized = 0;
  if (ask) ask(&initialized);
  uint32_t verdict;
  if (initialized) rs_ask(RECORD_FAILURE, why, sizeof why, &verdict, sizeof verdict); // the exit goes on, and flushes
}
