// modules.h: the ELF objects in the process, and whose they are. Any thread may call, from any instruction.
// The list follows the loader's own, so it also knows what native code loaded.
#pragma once
#include "runtime/base/base.h"
#include <link.h>

// What is special about a library, beside whose it is. libraries.c has the names.
typedef enum {
  LIBRARY_OTHER,
  LIBRARY_MPI,              // has the name that MPIs give the library with their C functions
  LIBRARY_MPI_LAYER,        // ranksan's own
  LIBRARY_MATH,             // glibc's scalar functions
  LIBRARY_VECTOR_MATH,      // and its vector functions
  LIBRARY_LANGUAGE_RUNTIME, // what compiled code calls, as for OpenMP or Fortran
  LIBRARY_VIRTUAL_MACHINE,  // runs a language that is not compiled ahead
  LIBRARY_COLLECTOR,        // a conservative garbage collector
  LIBRARY_ALLOCATOR,        // has a malloc, which ranksan's displaces
  LIBRARY_CUDA,             // the device runtimes that have contracts come last
  LIBRARY_HIP,
  LIBRARY_HSA,
  LIBRARY_OPENCL,
} LibraryKind;

typedef struct {
  Range span;          // from its first segment to the end of its last
  Range code;          // its executable segments
  Range constant;      // its leading segments, none of which is writable
  uintptr_t load_bias; // added to the addresses in its file
  const uint8_t *eh_frame_hdr;
  const char *path;
  uint32_t key;
  ModuleRole role;
  LibraryKind kind;
  bool is_gone;
} Module;

const Module *module_at(uintptr_t address); // NULL outside all; the result stays readable for ever
void modules_unmapped(Range range);         // the program unmapped or replaced this range
CodeRef code_ref_of(uintptr_t address);
const Module *module_of_code(CodeRef code);                   // NULL if this process has never loaded it
bool module_needs(const Module *user, const Module *library); // directly
// The function that holds `pc`, from the unwinding tables; empty if there is none.
Range function_around(uintptr_t pc);

void modules_start(const char *program_path);
typedef void ModuleHook(const struct link_map *map); // must not call into this file
void modules_on_loading(ModuleHook *hook);           // for each later object, mostly before it is relocated
void modules_on_unloading(ModuleHook *hook);         // the object may be unmapped already; there is one such hook
// runtime/devices defines these. They are called as those hooks are, but for the first objects too.
void device_runtime_loaded(const struct link_map *map, LibraryKind kind);
void device_runtime_unloaded(Range span);
void modules_refresh(void); // after a dlclose
// Visits the modules that are loaded, in the loader's order. `visit` must not call into this file.
void modules_visit(void (*visit)(const Module *module, void *argument), void *argument);
// Changes whenever a module goes or gets another role, so that caches know when they are stale.
extern uint64_t modules_generation;
extern uint64_t mappings_generation; // changes with each modules_unmapped

extern const struct r_debug *loader_state;
void modules_notice_slowly(uintptr_t caller);
// The allocator calls this, because the loader allocates and frees while it changes its list. That is the only sign of
// a native dlopen or dlclose, and it shows whether the program or the MPI library asked.
static inline void modules_notice(uintptr_t caller) {
  if (UNLIKELY(loader_state->r_state != RT_CONSISTENT)) modules_notice_slowly(caller);
}
