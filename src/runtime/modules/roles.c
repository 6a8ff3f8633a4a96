// The MPI library is more than libmpi: it is also all that is loaded only because of it. That must be known before the
// first MPI call, since those libraries' constructors allocate.
#include "runtime/modules/roles.h"
#include "runtime/base/thread.h"
#include "runtime/modules/elf_image.h"

static const struct {
  const char *prefix;
  ModuleRole role;
} known_names[] = {
    {"libranksan.so", MODULE_RANKSAN},
    {"libranksan-mpi-", MODULE_RANKSAN},
    {"libc.so.", MODULE_LIBC},
    {"libm.so.", MODULE_LIBC},
    {"libmvec.so.", MODULE_LIBC},
    {"libpthread.so.", MODULE_LIBC},
    {"libdl.so.", MODULE_LIBC},
    {"librt.so.", MODULE_LIBC},
    {"libresolv.so.", MODULE_LIBC},
    {"libnss_", MODULE_LIBC},
    {"linux-vdso.so.", MODULE_LIBC},
    {"libmpi_mpifh.", MODULE_MPI_BINDING},
    {"libmpi_usempi", MODULE_MPI_BINDING},
    {"libmpi_cxx.", MODULE_MPI_BINDING},
    {"libmpifort", MODULE_MPI_BINDING},
    {"libmpicxx", MODULE_MPI_BINDING},
    {"libmpichfort.", MODULE_MPI_BINDING},
    {"libmpichcxx.", MODULE_MPI_BINDING},
    // Parts of an MPI that compiler wrappers link to the program itself, or that its constructors load.
    {"libopen-pal.", MODULE_MPI},
    {"libopen-rte.", MODULE_MPI},
    {"libpmix.", MODULE_MPI},
    {"libucm", MODULE_MPI},
    {"libucs", MODULE_MPI},
    {"libuct", MODULE_MPI},
    {"libucp.", MODULE_MPI},
};

static bool own_role(const struct link_map *map, const char *name, ModuleRole *role) {
  *role = MODULE_PROGRAM;
  if (!map->l_prev) return true;
  *role = MODULE_LOADER;
  if (map->l_addr == loader_state->r_ldbase) return true;
  for (size_t i = 0; i < COUNT_OF(known_names); i++) {
    *role = known_names[i].role;
    if (starts_with(name, known_names[i].prefix)) return true;
  }
  *role = MODULE_MPI;
  return image_defines(map, "PMPI_Init") && image_defines(map, "PMPI_Type_get_true_extent");
}

static bool needs(const Loaded *user, const Loaded *library) {
  for (size_t i = 0; i < user->need_count; i++)
    if (user->needs[i] == library->name) return true;
  return false;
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

  ModuleRole role;
  added->role_is_own = own_role(added->map, name, &role);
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
