// Where lookups.c could not edit the MPI library's symbols in time, a lookup in the library's own handle gets past
// the stubs. That shows only in its result: MPI was initialised, and no layer was ever loaded.
// A namespace from dlmopen has copies of all libraries, without the runtime.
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

static void fail_at_exit(const char *why) { // the exit goes on, and flushes
  uint32_t verdict;
  rs_ask(RECORD_FAILURE, why, strlen(why) + 1, &verdict, sizeof verdict);
}

// From version 2 on, the loader links a record for each namespace to the first, and never takes one away.
static size_t count_namespaces(void) {
  typedef struct Namespace {
    struct r_debug base;
    const struct Namespace *next;
  } Namespace;
  size_t count = 1;
  for (const Namespace *space = (const Namespace *)loader_state; space->base.r_version >= 2 && space->next;
       space = space->next)
    count++;
  return count;
}

static size_t namespaces_at_start; // LD_AUDIT makes some

static void note_new_namespaces(void) {
  if (count_namespaces() > namespaces_at_start)
    fail_at_exit(
        "the program used dlmopen, whose libraries have a heap and an MPI that ranksan cannot see; use dlopen");
}

static void note_unseen_mpi(void) {
  MpiModules found = {0};
  modules_visit(note_mpi_module, &found);
  if (!found.library || found.has_layer) return;
  int (*ask)(int *) = definition("PMPI_Initialized", found.library), initialized = 0;
  if (ask) ask(&initialized);
  if (initialized) fail_at_exit(UNSEEN_MPI_CALLS);
}

void unseen_calls_start(void) {
  namespaces_at_start = count_namespaces();
  rs_at_exit(note_new_namespaces);
  rs_at_exit(note_unseen_mpi);
}
