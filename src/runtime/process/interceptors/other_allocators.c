#include "runtime/process/interceptors/other_allocators.h"
#include "runtime/base/thread.h"
#include "runtime/check/check.h"
#include "runtime/heap/allocator.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/exports.h"
#include "runtime/process/interceptors/caller.h"
#include <malloc.h>
#include <stdlib.h>

#define ENTER(routine, widths) Site site = caller_checking(SITE_OF_CALLER(), routine, widths)

typedef void *Original(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth);

// It may copy or allocate, so it runs as its caller does.
static Original *entry_of(void *original, Site caller) {
  return called_by_translated_code(&caller) ? rs_checked_entry(original, ENTRY_CALLBACK) : original;
}
#define ORIGINAL(name, a, b, c, d) \
  entry_of(original_##name, SITE_OF_CALLER())((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d))

static void *cleared_from(void *memory, size_t offset, size_t size) {
  if (!memory || offset >= size) return memory;
  memset((char *)memory + offset, 0, size - offset);
  rs_mark_defined(range_at((char *)memory + offset, size - offset));
  return memory;
}

static void *allocate(size_t size, size_t alignment, bool zeroed, Family family, const Site *site) {
  return (zeroed ? heap_allocate_zeroed : heap_allocate)(size, alignment, family, site);
}

// ---- Any allocator that has a malloc ----

static void *original_free, *original_usable_size;

bool is_foreign_block(const void *memory) {
  uintptr_t address = (uintptr_t)memory;
  return original_free && !range_holds(HEAP_SPACE, address) && !range_holds(this_thread.stack, address) &&
         !module_at(address) && page_is_readable(address);
}

bool foreign_release(void *memory) {
  static THREAD_LOCAL bool releasing; // a library that only wraps free passes the call back
  if (releasing || !is_foreign_block(memory)) return false;
  releasing = true;
  ((__typeof__(free) *)original_free)(memory);
  releasing = false;
  return true;
}

size_t foreign_size(const void *memory) {
  return original_usable_size ? ((size_t(*)(const void *))original_usable_size)(memory) : 0;
}

void *foreign_resize(void *memory, size_t size, const Site *site) {
  void *moved = heap_allocate(size, 0, FAMILY_MALLOC, site);
  if (!moved) return NULL;
  size_t kept = min_size(size, foreign_size(memory));
  memcpy(moved, memory, kept);
  check_copy_definedness((uintptr_t)moved, (uintptr_t)memory, kept, site);
  foreign_release(memory);
  return moved;
}

// These allocators have one function for free and every delete, under many names.
static void release_any(void *memory) {
  ENTER("free", "8");
  if (memory) heap_release(memory, (Routine){"free", FAMILY_ANY}, HEAP_ANY_SIZE, &site);
}

static size_t size_by_method(void *object, void *memory) { return (void)object, malloc_usable_size(memory); }

// A caller may use all that nallocx promises, so that is just what it asked for.
static size_t size_for_request(size_t size) { return size; }

// ---- tcmalloc ----

static void *original_tc_malloc;

// Its constructor sets it up by a call of this.
static void *allocate_for_tcmalloc(size_t size) {
  static bool is_set_up;
  ENTER("tc_malloc", "8");
  if (!__atomic_test_and_set(&is_set_up, __ATOMIC_RELAXED)) foreign_release(ORIGINAL(tc_malloc, 1, 0, 0, 0));
  return heap_allocate(size, 0, FAMILY_MALLOC, &site);
}

// ---- jemalloc ----

static void *original_mallocx, *original_rallocx, *original_xallocx;

enum { LOG_ALIGNMENT = 0x3f, ZEROED = 0x40, ARENA_SHIFT = 20 };

// An arena of the caller's choice may have special memory, and can be freed as a whole.
static void *allocate_with_flags(size_t size, unsigned flags) {
  ENTER("mallocx", "84");
  if (flags >> ARENA_SHIFT) return ORIGINAL(mallocx, size, flags, 0, 0);
  return allocate(size, 1UL << (flags & LOG_ALIGNMENT), flags & ZEROED, FAMILY_MALLOC, &site);
}

static void *resize_with_flags(void *memory, size_t size, unsigned flags) {
  ENTER("rallocx", "884");
  if (is_foreign_block(memory)) return ORIGINAL(rallocx, memory, size, flags, 0);
  size_t old_size = heap_size_of(memory);
  void *moved = heap_resize(memory, size, 1UL << (flags & LOG_ALIGNMENT), (Routine){"rallocx", FAMILY_MALLOC}, &site);
  return flags & ZEROED ? cleared_from(moved, old_size, size) : moved;
}

// The caller learns from the result that the block has stayed as it was.
static size_t resize_in_place(void *memory, size_t size, size_t extra, unsigned flags) {
  return is_foreign_block(memory) ? (size_t)ORIGINAL(xallocx, memory, size, extra, flags) : heap_size_of(memory);
}

// ---- MKL, whose own blocks lie inside larger ones from malloc ----

static void *original_mkl_free, *original_mkl_realloc;

enum { MKL_ALIGNMENT = 64 };

static bool is_made_by_mkl(const void *memory) {
  HeapBlock block;
  if (!heap_block_near((uintptr_t)memory, &block)) return !range_holds(HEAP_SPACE, (uintptr_t)memory);
  return block.live && block.family != FAMILY_MKL && block.range.start != (uintptr_t)memory;
}

static void *allocate_for_mkl(size_t count, size_t size, unsigned alignment, bool zeroed, const Site *site) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || !bytes) return NULL;
  return allocate(bytes, alignment & (alignment - 1) ? MKL_ALIGNMENT : max_size(alignment, MKL_ALIGNMENT), zeroed,
                  FAMILY_MKL, site);
}

static void *resize_for_mkl(void *memory, size_t size, Site caller) {
  Site site = trampoline_caller(caller);
  uintptr_t address = (uintptr_t)memory;
  if (!memory) return allocate_for_mkl(1, size, 0, false, &site);
  if (is_made_by_mkl(memory)) return entry_of(original_mkl_realloc, caller)(address, size, 0, 0);
  return heap_resize(memory, size, min_size(address & -address, PAGE_BYTES), (Routine){"mkl_realloc", FAMILY_MKL},
                     &site);
}

static void release_for_mkl(void *memory, Site caller) {
  Site site = trampoline_caller(caller);
  if (!memory) return;
  if (is_made_by_mkl(memory)) entry_of(original_mkl_free, caller)((uintptr_t)memory, 0, 0, 0);
  else heap_release(memory, (Routine){"mkl_free", FAMILY_MKL}, HEAP_ANY_SIZE, &site);
}

static void *c_malloc(size_t size, unsigned alignment) {
  ENTER("mkl_malloc", "84");
  return allocate_for_mkl(1, size, alignment, false, &site);
}

static void *c_calloc(size_t count, size_t size, unsigned alignment) {
  ENTER("mkl_calloc", "884");
  return allocate_for_mkl(count, size, alignment, true, &site);
}

static void *fortran_malloc(const size_t *size, const unsigned *alignment) {
  ENTER("mkl_malloc", "88");
  return allocate_for_mkl(1, *size, *alignment, false, &site);
}

static void *fortran_calloc(const size_t *count, const size_t *size, const unsigned *alignment) {
  ENTER("mkl_calloc", "888");
  return allocate_for_mkl(*count, *size, *alignment, true, &site);
}

static void *c_realloc(void *memory, size_t size) { return resize_for_mkl(memory, size, SITE_OF_CALLER()); }
static void *fortran_realloc(void **memory, const size_t *size) {
  return resize_for_mkl(*memory, *size, SITE_OF_CALLER());
}
static void c_free(void *memory) { release_for_mkl(memory, SITE_OF_CALLER()); }
static void fortran_free(void **memory) { release_for_mkl(*memory, SITE_OF_CALLER()); }

// ---- Which function gives way to which ----

// A row holds for every name of its function, as tc_free and mi_free are names of free.
static const Replacement of_displaced_allocator[] = {
    {"free", release_any, &original_free},
    {"malloc_usable_size", malloc_usable_size, &original_usable_size},
    {"realloc", realloc, NULL},
    {"_ZdlPv", release_any, NULL},
    {"_ZdlPvm", release_any, NULL},
    {"_ZdlPvRKSt9nothrow_t", release_any, NULL},
    {"_ZdlPvSt11align_val_t", release_any, NULL},
    {"_ZdlPvmSt11align_val_t", release_any, NULL},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", release_any, NULL},
    {"mallocx", allocate_with_flags, &original_mallocx},
    {"rallocx", resize_with_flags, &original_rallocx},
    {"xallocx", resize_in_place, &original_xallocx},
    {"sallocx", malloc_usable_size, NULL},
    {"dallocx", release_any, NULL},
    {"sdallocx", release_any, NULL},
    {"nallocx", size_for_request, NULL},
    {"tc_malloc", allocate_for_tcmalloc, &original_tc_malloc},
    {"tc_malloc_skip_new_handler", malloc, NULL},
    {"tc_calloc", calloc, NULL},
    {"tc_memalign", memalign, NULL},
    {"tc_posix_memalign", posix_memalign, NULL},
    {"tc_valloc", valloc, NULL},
    {"tc_pvalloc", pvalloc, NULL},
    {"_ZN22TCMallocImplementation16GetAllocatedSizeEPKv", size_by_method, NULL},
};

static const Replacement of_mkl[] = {
    {"MKL_free", c_free, &original_mkl_free}, {"MKL_realloc", c_realloc, &original_mkl_realloc},
    {"MKL_malloc", c_malloc, NULL},           {"MKL_calloc", c_calloc, NULL},
    {"mkl_free_", fortran_free, NULL},        {"mkl_realloc_", fortran_realloc, NULL},
    {"mkl_malloc_", fortran_malloc, NULL},    {"mkl_calloc_", fortran_calloc, NULL},
};

static void replace_if_mkl(const struct link_map *map) {
  if (map->l_prev && image_defines(map, of_mkl[0].name)) exports_replace(map, of_mkl, COUNT_OF(of_mkl));
}

// An allocator that comes after libc, or is loaded later, has displaced nothing natively either.
void other_allocators_start(void) {
  bool displacing = !is_preempted("malloc");
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) {
    replace_if_mkl(map);
    if (!displacing || map->l_ld == _DYNAMIC || !image_defines(map, "malloc")) continue;
    displacing = false;
    if (!image_defines(map, "gnu_get_libc_version"))
      exports_replace(map, of_displaced_allocator, COUNT_OF(of_displaced_allocator));
  }
  modules_on_loading(replace_if_mkl);
}
