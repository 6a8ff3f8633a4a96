// allocator.h: makes and releases blocks, for the interceptors of malloc and its kin. Callers must have been entered by
// a function call. `site` is the program's own call, not the trampoline's.
#pragma once
#include "runtime/heap/heap.h"

// A routine that releases blocks.
typedef struct {
  const char *name;
  Family family;
} Routine;

// The alignment is a power of two, or 0 for the usual one. Returns NULL when there is no memory.
void *heap_allocate(size_t size, size_t alignment, Family family, const Site *site);
void *heap_allocate_zeroed(size_t size, size_t alignment, Family family, const Site *site);
// `size` is what a sized operator delete was told, or HEAP_ANY_SIZE. A wrong release is reported and does no harm.
#define HEAP_ANY_SIZE SIZE_MAX
void heap_release(void *memory, Routine routine, size_t size, const Site *site);
void *heap_resize(void *memory, size_t size, size_t alignment, Routine routine, const Site *site);
size_t heap_size_of(const void *memory);
void heap_relabel(void *memory, Family family);

// What lies above the heap and must hear of it.
typedef struct {
  void (*releasing)(Range block, const Site *site); // only for a block that holds marks
  void (*moved)(uintptr_t to, uintptr_t from, size_t size, const Site *site);
  bool (*release_foreign)(void *memory); // is offered what is no block, and says whether it took it
  void (*freed_among_threads)(Range block, const char *routine, const Site *site);
} HeapObservers;
extern HeapObservers heap_observers;
