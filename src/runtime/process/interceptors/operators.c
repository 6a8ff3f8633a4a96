// C++'s operators new and delete.
//
// A program may replace any of them, and the rest must then call those as the standard says. So if it replaces one,
// all of ours pass their calls on to the C++ library, whose operators end in malloc and free.
#include "runtime/heap/allocator.h"
#include "runtime/modules/elf_image.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/interceptors.h"
#include <dlfcn.h>

// X(symbol, family, alignment): the alignment is the second argument or none. A nothrow_t comes last.
#define NEW_OPERATORS(X) \
  X(_Znwm, FAMILY_NEW, 0) \
  X(_ZnwmRKSt9nothrow_t, FAMILY_NEW, 0) \
  X(_ZnwmSt11align_val_t, FAMILY_NEW, second) \
  X(_ZnwmSt11align_val_tRKSt9nothrow_t, FAMILY_NEW, second) \
  X(_Znam, FAMILY_NEW_ARRAY, 0) \
  X(_ZnamRKSt9nothrow_t, FAMILY_NEW_ARRAY, 0) \
  X(_ZnamSt11align_val_t, FAMILY_NEW_ARRAY, second) \
  X(_ZnamSt11align_val_tRKSt9nothrow_t, FAMILY_NEW_ARRAY, second)

// X(symbol, name, family, size)
#define DELETE_OPERATORS(X) \
  X(_ZdlPv, "delete", FAMILY_NEW, HEAP_ANY_SIZE) \
  X(_ZdlPvm, "delete", FAMILY_NEW, second) \
  X(_ZdlPvRKSt9nothrow_t, "delete", FAMILY_NEW, HEAP_ANY_SIZE) \
  X(_ZdlPvSt11align_val_t, "delete", FAMILY_NEW, HEAP_ANY_SIZE) \
  X(_ZdlPvmSt11align_val_t, "delete", FAMILY_NEW, second) \
  X(_ZdlPvSt11align_val_tRKSt9nothrow_t, "delete", FAMILY_NEW, HEAP_ANY_SIZE) \
  X(_ZdaPv, "delete[]", FAMILY_NEW_ARRAY, HEAP_ANY_SIZE) \
  X(_ZdaPvm, "delete[]", FAMILY_NEW_ARRAY, second) \
  X(_ZdaPvRKSt9nothrow_t, "delete[]", FAMILY_NEW_ARRAY, HEAP_ANY_SIZE) \
  X(_ZdaPvSt11align_val_t, "delete[]", FAMILY_NEW_ARRAY, HEAP_ANY_SIZE) \
  X(_ZdaPvmSt11align_val_t, "delete[]", FAMILY_NEW_ARRAY, second) \
  X(_ZdaPvSt11align_val_tRKSt9nothrow_t, "delete[]", FAMILY_NEW_ARRAY, HEAP_ANY_SIZE)

typedef void *Operator(size_t first, size_t second, size_t third);
typedef struct {
  const char *symbol;
  Operator *next; // what the program would have called without ranksan
} Displaced;

static enum { NOT_YET_KNOWN, OURS, REPLACED } operators;

// A C++ library that was loaded with RTLD_LOCAL is found only among the caller's own dependencies.
static void *next_operator(const char *symbol, const Site *site) {
  void *next = real_function(symbol);
  const Module *caller = module_at(site->pc);
  void *handle = !next && caller ? dlopen(caller->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  return handle ? dlsym(handle, symbol) : next;
}

// The next operator runs the new_handler and throws std::bad_alloc, so it must run as the program's code does.
static void *pass_on(Displaced *displaced, size_t first, size_t second, size_t third, Site caller) {
  Site site = trampoline_caller(caller);
  if (!displaced->next) displaced->next = (Operator *)next_operator(displaced->symbol, &site);
  if (!displaced->next) rs_fail("operator new has failed, and there is no C++ library to throw std::bad_alloc");
  Operator *next = displaced->next;
  if (called_by_translated_code(&caller)) next = (Operator *)rs_checked_entry((void *)next, ENTRY_CALLBACK);
  return next(first, second, third);
}

static inline bool use_ours(void) {
  if (UNLIKELY(operators == NOT_YET_KNOWN)) interceptors_start();
  return operators == OURS;
}

static inline void *new_block(Displaced *displaced, Family family, size_t alignment, size_t size, size_t second,
                              size_t third, Site caller) {
  if (UNLIKELY(!use_ours())) return pass_on(displaced, size, second, third, caller);
  Site site = caller_checking(caller, family == FAMILY_NEW ? "new" : "new[]", "8");
  void *memory = heap_allocate(size, alignment, family, &site);
  if (LIKELY(memory)) return memory;
  memory = pass_on(displaced, size, second, third, caller);
  heap_relabel(memory, family);
  return memory;
}

#define X(symbol, family, alignment) \
  EXPORT void *symbol(size_t size, size_t second, size_t third) { \
    static Displaced displaced = {#symbol, NULL}; \
    return new_block(&displaced, family, alignment, size, second, third, SITE_OF_CALLER()); \
  }
NEW_OPERATORS(X)
#undef X

#define X(symbol, name, family, size) \
  EXPORT void symbol(void *memory, size_t second, size_t third) { \
    static Displaced displaced = {#symbol, NULL}; \
    Site site = caller_checking(SITE_OF_CALLER(), name, "8"); \
    if (UNLIKELY(!use_ours())) pass_on(&displaced, (size_t)memory, second, third, SITE_OF_CALLER()); \
    else if (memory) heap_release(memory, (Routine){name, family}, size, &site); \
  }
DELETE_OPERATORS(X)
#undef X

// Ours stand in for those of the C++ library, and of an allocator such as tcmalloc, which has a malloc too.
static bool is_replaced(const char *symbol) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    if (image_defines(map, symbol) && !image_defines(map, "malloc") && !image_defines(map, "_ZSt15get_new_handlerv"))
      return true;
  return is_preempted(symbol);
}

void operators_start(void) {
  bool replaced = is_preempted("malloc");
#define X(symbol, ...) replaced = replaced || is_replaced(#symbol);
  NEW_OPERATORS(X)
  DELETE_OPERATORS(X)
#undef X
  operators = replaced ? REPLACED : OURS;
}
