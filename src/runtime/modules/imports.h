// imports.h: the words through which a loaded object reaches the symbols of others, as in its global offset table.
// Call from a function call only, since the loader's lock is taken.
#pragma once
#include "runtime/modules/modules.h"

typedef struct {
  const char *name;
  uintptr_t *slot;
  bool is_function_slot; // the loader's own, and not a pointer among the object's data
  bool is_weak;          // the object can do without the symbol
} Import;

void imports_visit(const struct link_map *map, void (*visit)(const Import *import));
void import_replace(const Import *import, uintptr_t address); // even where the loader has sealed the page

bool modules_were_loaded(unsigned long long *seen); // since the call that last set `seen`
void link_maps_visit(void (*visit)(const struct link_map *map));
