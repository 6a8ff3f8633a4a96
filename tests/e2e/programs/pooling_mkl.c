// With -DLIBRARY, MKL's interface for memory over a pool that has no red zones. Otherwise a user of it.
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

void *MKL_malloc(size_t size, int alignment), *MKL_calloc(size_t count, size_t size, int alignment);
void *MKL_realloc(void *memory, size_t size), MKL_free(void *memory), *result_of_library(void);
void *mkl_malloc_(const size_t *size, const int *alignment), mkl_free_(void **memory);

#ifdef LIBRARY
static char *pool;
void *result_of_library(void) { return (pool = pool ? pool : calloc(1, 1 << 16)) + 4096; }
void *MKL_malloc(size_t size, int alignment) { return (void)size, (void)alignment, result_of_library(); }
void *MKL_calloc(size_t count, size_t size, int alignment) { return MKL_malloc(count * size, alignment); }
void *MKL_realloc(void *memory, size_t size) { return (void)size, memory; }
void MKL_free(void *memory) { assert(memory == pool + 4096); }
void *mkl_malloc_(const size_t *size, const int *alignment) { return MKL_malloc(*size, *alignment); }
void mkl_free_(void **memory) { MKL_free(*memory); }
#else
int main(void) {
  char *cells = MKL_realloc(MKL_calloc(10, 1, 1024), 100);
  assert((uintptr_t)cells % 1024 == 0 && !cells[9]);
  cells[100] = 1;
  MKL_free(cells);
  MKL_free(result_of_library());
  void *from_fortran = mkl_malloc_(&(size_t){8}, &(int){64});
  mkl_free_(&from_fortran);
  free(MKL_malloc(8, 64));
}
#endif
