// Follows glibc's M_TRIM_THRESHOLD, whether mallopt or the environment sets it. A network library that has no hooks
// turns trimming off, and then trusts that an address which it has registered keeps its page.
#include "runtime/heap/heap.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/interceptors.h"
#include <malloc.h>
#include <stdlib.h>

// A lower threshold only tunes the speed, and promises nothing. The usual "never" is -1.
static void set_trim_threshold(size_t bytes) { heap_keeps_pages = bytes >= 1 << 30; }

EXPORT int mallopt(int parameter, int value) {
  interceptors_start();
  if (parameter == M_TRIM_THRESHOLD) set_trim_threshold((size_t)value);
  return ((__typeof__(mallopt) *)libc_function("mallopt"))(parameter, value);
}

void tuning_start(const char *threshold_variable, const char *tunables) {
  static const char tunable[] = "glibc.malloc.trim_threshold=";
  const char *entry = tunables ? memmem(tunables, strlen(tunables), tunable, strlen(tunable)) : NULL;
  const char *threshold = entry ? entry + strlen(tunable) : threshold_variable;
  if (threshold) set_trim_threshold(strtoul(threshold, NULL, 0));
}
