#include "runtime/process/interceptors/interceptors.h"
#include "runtime/check/check.h"
#include "runtime/modules/elf_image.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/ranges.h"

void check_arguments(const char *routine, const char *widths, const Site *site) {
  static const char *const numbers[] = {"1", "2", "3", "4"};
  OriginId origin = 0;
  for (unsigned i = 0; i < COUNT_OF(numbers) && widths[i]; i++) {
    if (widths[i] == '0' || !rs_argument_undefined(i, widths[i] - '0', &origin)) continue;
    check_report_use(USE_ARGUMENT, origin, routine, numbers[i], site);
    return;
  }
}

void *libc_function(const char *name) {
  static const struct link_map *libc;
  for (const struct link_map *map = loader_state->r_map; !libc && map; map = map->l_next)
    if (image_defines(map, "gnu_get_libc_version")) libc = map;
  return libc ? image_function(libc, name) : NULL;
}

bool is_preempted(const char *name) {
  for (const struct link_map *map = loader_state->r_map; map && map->l_ld != _DYNAMIC; map = map->l_next)
    if (image_defines(map, name)) return true;
  return false;
}

void redirect(const char *name, void *interceptor) {
  if (debug_switch("interceptors")) debug_print("interceptor: %s\n", name);
  void *entry = rs_settings()->level == LEVEL_FULL ? libc_function(name) : NULL;
  if (HAS_TRANSLATOR && entry) trampoline_redirect((uintptr_t)entry, interceptor);
}

// A library that is initialised before the runtime gets here through its first call.
void interceptors_start(void) {
  static bool started;
  if (started) return;
  started = true;
  allocation_start();
  operators_start();
  ranges_start();
  copies_start();
  scans_start();
}
