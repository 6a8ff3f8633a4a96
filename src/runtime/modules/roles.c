// The MPI library is more than libmpi: it is also all that is loaded only because of it. That must be known before the
// first MPI call, since those libraries' constructors allocate.
#include "runtime/modules/roles.h"
#include "runtime/base/thread.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/libraries.h"

static bool own_role(const struct link_map *map, const KnownLibrary *known, ModuleRole *role) {
  *role = MODULE_PROGRAM;
  if (!map->l_prev) return true;
  *role = MODULE_LOADER;
  if (map->l_addr == loader_state->r_ldbase) return true;
  *role = known->role;
  if (*role != MODULE_PROGRAM) return true;
  *role = MODULE_MPI;
  return image_is_mpi_library(map);
}

static bool needs(const Loaded *user, const Loaded *library) {
  for (size_t i = 0; i < user->need_count; i++)
    if (user->needs[i] == library->name) return true;
  return false;
}

bool module_needs(const Module *user, const Module *library) {
  return needs((const Loaded *)user, (const Loaded *)library);
}

static bool serves_program(const Loaded *loaded) {
  return loaded->module.role == MODULE_PROGRAM || loaded->module.role == MODULE_MPI_BINDING;
}

static ModuleRole role_from_users(const Loaded *list, const Loaded *library, ModuleRole without_users) {
  ModuleRole role = without_users;
  for (const Loaded *user = list; user; user = user->next) {
    if (!needs(user, library)) continue;
    if (serves_program(user)) return MODULE_PROGRAM;
    if (user->module.role == MODULE_MPI) role = MODULE_MPI;
  }
  return role;
}

// Passes a change of role on to what `user` needs.
static void reconsider_needs(Loaded *list, const Loaded *user) {
  for (Loaded *library = list; library; library = library->next) {
    if (library->role_is_own || !needs(user, library)) continue;
    ModuleRole role = role_from_users(list, library, library->module.role);
    if (role == library->module.role) continue;
    library->module.role = role;
    reconsider_needs(list, library);
  }
}

void role_assign(Loaded *list, Loaded *added) {
  const char *name = image_text(added->map, DT_SONAME, 0);
  name = base_name(name ? name : added->module.path);
  added->name = hash_text(0, name);
  for (added->need_count = 0; image_text(added->map, DT_NEEDED, added->need_count);) added->need_count++;
  added->needs = rs_private_resize(added->needs, added->need_count * sizeof *added->needs);
  for (size_t i = 0; i < added->need_count; i++)
    added->needs[i] = hash_text(0, base_name(image_text(added->map, DT_NEEDED, i)));

  const KnownLibrary *known = library_named(name);
  added->module.kind = known->kind;
  ModuleRole role;
  added->role_is_own = own_role(added->map, known, &role);
  if (role != MODULE_LIBC && role != MODULE_RANKSAN && !known->kind)
    added->module.kind = library_kind_by_symbols(added->map);
  if (!added->role_is_own) role = role_from_users(list, added, library_is_running() ? MODULE_MPI : MODULE_PROGRAM);
  added->module.role = role;
  if (serves_program(added)) reconsider_needs(list, added);
}

void role_claim(Loaded *list, Loaded *library) {
  if (library->role_is_own) return;
  library->role_is_own = true;
  library->module.role = MODULE_MPI;
  reconsider_needs(list, library);
}
