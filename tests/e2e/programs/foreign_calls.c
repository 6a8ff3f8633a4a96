// Calls MPI as a foreign-function interface does: through the library's handle, or with an argument, the global scope.
// MPI_Finalize comes twice.
#include <dlfcn.h>
#include <stdio.h>

#ifdef OWN_MALLOC
static _Alignas(16) char arena[1 << 28];
static size_t used;
void *malloc(size_t size) { return arena + __atomic_fetch_add(&used, (size + 16) & -16, __ATOMIC_RELAXED); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return old ? __builtin_memmove(malloc(size), old, size) : malloc(size); }
void free(void *block) { (void)block; }
#endif

int main(int argc, char **argv) {
  if (dlsym(RTLD_DEFAULT, "MPI_Init")) puts("found before it was loaded");
  void *library = dlopen(argv[1], RTLD_NOW | (argc > 2 ? RTLD_GLOBAL : RTLD_LOCAL));
  void *scope = argc > 2 ? RTLD_DEFAULT : library;
  int (*init)(int *, char ***) = dlsym(scope, "MPI_Init");
  int (*finalize)(void) = dlsym(scope, "MPI_Finalize");
  init(NULL, NULL);
  puts("ran");
#ifndef OWN_MALLOC
  finalize();
#endif
  return finalize();
}
