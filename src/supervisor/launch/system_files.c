#include "supervisor/launch/system_files.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/launch/program.h"
#include <unistd.h>

static const char system_paths[] =
    "/bin/* /sbin/* /lib/* /lib[36]?/* /usr/bin/* /usr/sbin/* /usr/lib/* /usr/lib[36]?/* "
    "/usr/libexec/* /usr/share/* /snap/* /nix/store/* /gnu/store/* */lib*/python[0-9]*/*";
static const char prefix_contents[] = "bin/* sbin/* lib/* lib64/* libexec/* *-linux-gnu/*";
// What conda, Spack, EasyBuild and Python's venv leave at the top of a prefix.
static const char *const prefix_marks[] = {"conda-meta", ".spack", "easybuild", "pyvenv.cfg"};

static bool is_in_managed_prefix(const char *path) {
  bool found = false;
  for (const char *slash = path; !found && (slash = strchr(slash + 1, '/'));)
    for (size_t i = 0; !found && i < COUNT_OF(prefix_marks) && matches_any(slash + 1, prefix_contents); i++) {
      char *mark = xasprintf("%.*s/%s", (int)(slash - path), path, prefix_marks[i]);
      found = !access(mark, F_OK);
      free(mark);
    }
  return found;
}

static bool is_found_in_path(const char *path) {
  char *found = program_find(lbasename(path), NULL, false), *real = found ? lrealpath(found) : NULL;
  bool same = real && !strcmp(real, path) && matches_any(found, "/*bin/*");
  free(found);
  free(real);
  return same;
}

bool is_system_file(const char *real_path) {
  return matches_any(real_path, system_paths) || is_in_managed_prefix(real_path) ||
         (is_found_in_path(real_path) && program_is_stripped(real_path));
}
