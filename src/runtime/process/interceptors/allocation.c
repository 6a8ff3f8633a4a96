// malloc and its kin, with glibc's behaviour at the edges.
#include "runtime/base/thread.h"
#include "runtime/check/check.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/usage.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/interceptors.h"
#include "runtime/process/interceptors/other_allocators.h"
#include "runtime/process/process.h"
#include "runtime/races/races.h"
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static bool ready;

static inline void *or_out_of_memory(void *memory) {
  if (UNLIKELY(!memory)) errno = ENOMEM;
  return memory;
}

// Stands first in each entry point, and names the program's call `site`.
#define ENTER(routine, widths) \
  if (UNLIKELY(!ready)) interceptors_start(); \
  Site site = caller_checking(SITE_OF_CALLER(), routine, widths)

EXPORT void *malloc(size_t size) {
  ENTER("malloc", "8");
  return or_out_of_memory(heap_allocate(size, 0, FAMILY_MALLOC, &site));
}

EXPORT void *calloc(size_t count, size_t size) {
  ENTER("calloc", "88");
  size_t bytes;
  return or_out_of_memory(
      __builtin_mul_overflow(count, size, &bytes) ? NULL : heap_allocate_zeroed(bytes, 0, FAMILY_MALLOC, &site));
}

EXPORT void free(void *memory) {
  ENTER("free", "8");
  if (memory) heap_release(memory, (Routine){"free", FAMILY_MALLOC}, HEAP_ANY_SIZE, &site);
}

static void *resize(void *memory, size_t size, const Site *site) {
  if (!memory) return or_out_of_memory(heap_allocate(size, 0, FAMILY_MALLOC, site));
  Routine routine = {"realloc", FAMILY_MALLOC};
  if (size && UNLIKELY(is_foreign_block(memory))) return or_out_of_memory(foreign_resize(memory, size, site));
  if (size) return or_out_of_memory(heap_resize(memory, size, 0, routine, site));
  heap_release(memory, routine, HEAP_ANY_SIZE, site);
  return NULL;
}

EXPORT void *realloc(void *memory, size_t size) {
  ENTER("realloc", "88");
  return resize(memory, size, &site);
}

EXPORT void *reallocarray(void *memory, size_t count, size_t size) {
  ENTER("reallocarray", "888");
  size_t bytes;
  return __builtin_mul_overflow(count, size, &bytes) ? or_out_of_memory(NULL) : resize(memory, bytes, &site);
}

// Any alignment is rounded up to a power of two.
EXPORT void *memalign(size_t alignment, size_t size) {
  ENTER("memalign", "88");
  if (alignment > SIZE_MAX / 2 + 1) return errno = EINVAL, NULL;
  while (alignment & (alignment - 1)) alignment += alignment & -alignment;
  return or_out_of_memory(heap_allocate(size, alignment, FAMILY_MALLOC, &site));
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
  ENTER("posix_memalign", "888");
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
  void *memory = heap_allocate(size, alignment, FAMILY_MALLOC, &site);
  if (!memory) return ENOMEM;
  Range pointer = {(uintptr_t)result, sizeof *result};
  check_write(pointer, "posix_memalign", &site);
  *result = memory;
  rs_mark_defined(pointer);
  return 0;
}

EXPORT void *valloc(size_t size) {
  ENTER("valloc", "8");
  return or_out_of_memory(heap_allocate(size, PAGE_BYTES, FAMILY_MALLOC, &site));
}

EXPORT void *pvalloc(size_t size) {
  ENTER("pvalloc", "8");
  return or_out_of_memory(heap_allocate(max_size(round_up(size, PAGE_BYTES), size), PAGE_BYTES, FAMILY_MALLOC, &site));
}

// Exactly what was asked for, so that a program which uses all of it stays out of the red zone.
EXPORT size_t malloc_usable_size(void *memory) {
  return !ready ? 0 : is_foreign_block(memory) ? foreign_size(memory) : heap_size_of(memory);
}

#if !__GLIBC_PREREQ(2, 33) // the program may have a newer one
struct mallinfo2 {
  size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};
#endif

#define STATISTICS(name) \
  static void fill_##name(struct name *result) { \
    *result = (struct name){.arena = usage.peak, .uordblks = usage.bytes + unsettled_bytes}; \
    result->fordblks = result->arena - result->uordblks; \
    rs_mark_defined((Range){(uintptr_t)result, sizeof *result}); \
  } \
  EXPORT RETURNS_STRUCTURE(struct name, name, fill_##name)
STATISTICS(mallinfo)
STATISTICS(mallinfo2)

#define ALSO_NAMED(name, function) __asm__(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #function)
ALSO_NAMED(aligned_alloc, memalign);
ALSO_NAMED(cfree, free);
ALSO_NAMED(__libc_malloc, malloc);
ALSO_NAMED(__libc_calloc, calloc);
ALSO_NAMED(__libc_realloc, realloc);
ALSO_NAMED(__libc_free, free);
ALSO_NAMED(__libc_memalign, memalign);
ALSO_NAMED(__libc_valloc, valloc);
ALSO_NAMED(__libc_pvalloc, pvalloc);

void *rs_mpi_alloc(size_t size, size_t alignment, const Site *site) {
  return heap_allocate(size, alignment, FAMILY_MPI, site);
}

void rs_mpi_free(void *block, const Site *site) {
  if (block) heap_release(block, (Routine){"MPI_Free_mem", FAMILY_MPI}, HEAP_ANY_SIZE, site);
}

static void note_unchecked_heap(void) {
  if (!usage.peak) rs_incomplete("the program has a malloc of its own, so its heap was not checked");
}

void allocation_start(void) {
  process_start_memory();
  heap_observers = (HeapObservers){check_release, check_copy_definedness, foreign_release, race_check_free};
  ready = true;
  other_allocators_start();
  if (is_preempted("malloc")) rs_at_exit(note_unchecked_heap);
    // A library loaded with RTLD_DEEPBIND binds to libc's own.
#define REDIRECT(function) redirect(#function, function)
  REDIRECT(malloc), REDIRECT(calloc), REDIRECT(realloc), REDIRECT(free), REDIRECT(memalign), REDIRECT(aligned_alloc);
  REDIRECT(posix_memalign), REDIRECT(valloc), REDIRECT(pvalloc), REDIRECT(malloc_usable_size), REDIRECT(mallopt);
}
