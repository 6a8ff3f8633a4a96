// roles.h: decides whose a module is. Only modules.c calls, with its lock held.
#pragma once
#include "runtime/modules/modules.h"

typedef struct Loaded {
  Module module;
  struct Loaded *next; // in the loader's order
  const struct link_map *map;
  const void *dynamic; // tells `map` from a later one at the same address
  bool role_is_own;    // the role follows from what the module is, not from who needs it
  uint64_t name;       // hashes: its own, and those of the libraries that it needs
  uint64_t *needs;
  size_t need_count;
  int role_sent;
} Loaded;

// Gives `added`, the last of `list`, its role. Libraries that the program now shares with the MPI become the program's.
void role_assign(Loaded *list, Loaded *added);
// `library` is the MPI, and so is what only it needs.
void role_claim(Loaded *list, Loaded *library);
