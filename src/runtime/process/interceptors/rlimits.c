// Keeps native code's limits on memory from the kernel, as heap/limits.h needs. Translated code is caught at its system
// call.
#include "runtime/heap/limits.h"
#include "runtime/process/lifecycle.h"
#include "runtime/translator/trampoline.h"
#include <errno.h>

// A child of vfork shares our variables, and is about to run another program.
static int change(pid_t pid, int resource, const void *given, void *old) {
  bool is_ours =
      is_memory_limit(resource) && (!pid || pid == RAW_SYSCALL(SYS_getpid)) && !(given && process_is_vfork_child());
  long result = is_ours ? limit_change(resource, given, old) : RAW_SYSCALL(SYS_prlimit64, pid, resource, given, old);
  if (result) errno = (int)-result;
  return result ? -1 : 0;
}

#define LIMIT_FUNCTIONS(suffix) \
  FOR_NATIVE_CODE_ONLY(getrlimit##suffix); \
  EXPORT int getrlimit##suffix(__rlimit_resource_t resource, struct rlimit##suffix *old) { \
    return change(0, resource, NULL, old); \
  } \
  FOR_NATIVE_CODE_ONLY(setrlimit##suffix); \
  EXPORT int setrlimit##suffix(__rlimit_resource_t resource, const struct rlimit##suffix *given) { \
    return change(0, resource, given, NULL); \
  } \
  FOR_NATIVE_CODE_ONLY(prlimit##suffix); \
  EXPORT int prlimit##suffix(pid_t pid, __rlimit_resource_t resource, const struct rlimit##suffix *given, \
                             struct rlimit##suffix *old) { \
    return change(pid, resource, given, old); \
  }
LIMIT_FUNCTIONS()
LIMIT_FUNCTIONS(64)
