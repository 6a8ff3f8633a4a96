// Functions of libc that would pull the ground from under the runtime.
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include "runtime/translator/trampoline.h"
#include <dlfcn.h>
#include <sys/mman.h>

static __typeof__(dlclose) *real_dlclose;

void interposers_start(void) { real_dlclose = real_function("dlclose"); }

// The allocator reports the loader's work too, but a program may bring its own.
FOR_NATIVE_CODE_ONLY(dlclose);
EXPORT int dlclose(void *handle) {
  int result = real_dlclose(handle);
  modules_refresh();
  return result;
}

// It would give memory to terabytes of shadow. Only timing depends on it, so it just succeeds.
EXPORT int mlockall(int flags) { return (void)flags, 0; }
