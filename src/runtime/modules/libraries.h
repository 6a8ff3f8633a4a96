// libraries.h: the libraries that the runtime knows by name. No other file of the runtime tests a library's name.
#pragma once
#include "runtime/modules/modules.h"

typedef struct {
  const char *prefix; // of the soname
  ModuleRole role;    // MODULE_PROGRAM if the name does not decide it
  LibraryKind kind;
} KnownLibrary;

const KnownLibrary *library_named(const char *name); // a row that says nothing, if the name is not known
LibraryKind library_kind_by_symbols(const struct link_map *map);
bool is_reserved_for_runtime(const char *symbol);
