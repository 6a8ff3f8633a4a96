// Routines that copy or fill. Each is checked first, so that the finding is out before the damage is done.
//
// The common ones are also exported. That lets --level=calls check them, and tells memcpy from memmove, which share
// one address in libc. libc's own calls reach only that address, and so are never taken for an overlap.
#include "runtime/check/report.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/heap.h"
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/interceptors.h"
#include "runtime/process/interceptors/ranges.h"

enum { WIDE = sizeof(wchar_t), HUGE_RANGE = 16 << 20 };
#define NO_LIMIT SIZE_MAX

// X(name, argument widths, what it does with the arguments `to`, `b` and `c`)
#define EXPORTED_COPIES(X) \
  X(memmove, "888", copy(to, b, c, MAY_OVERLAP, call)) \
  X(memset, "808", fill(to, c, true, call)) \
  X(mempcpy, "888", copy(to, b, c, MUST_NOT_OVERLAP, call)) \
  X(__memmove_chk, "888", copy(to, b, c, MAY_OVERLAP, call)) \
  X(__memset_chk, "808", fill(to, c, true, call)) \
  X(__mempcpy_chk, "888", copy(to, b, c, MUST_NOT_OVERLAP, call)) \
  X(strcpy, "88", copy_string(to, b, NO_LIMIT, 1, call)) \
  X(stpcpy, "88", copy_string(to, b, NO_LIMIT, 1, call)) \
  X(strncpy, "888", copy_string(to, b, c, 1, call)) \
  X(stpncpy, "888", copy_string(to, b, c, 1, call)) \
  X(strcat, "88", append_string(to, b, NO_LIMIT, 1, call)) \
  X(strncat, "888", append_string(to, b, c, 1, call))
#define ONLY_EXPORTED_COPIES(X) \
  X(memcpy, "888", copy(to, b, c, MUST_NOT_OVERLAP, call)) \
  X(__memcpy_chk, "888", copy(to, b, c, MUST_NOT_OVERLAP, call)) \
  X(__strcpy_chk, "88", copy_string(to, b, NO_LIMIT, 1, call)) \
  X(__stpcpy_chk, "88", copy_string(to, b, NO_LIMIT, 1, call)) \
  X(__strcat_chk, "88", append_string(to, b, NO_LIMIT, 1, call))
#define ONLY_REDIRECTED_COPIES(X) \
  X(wmemset, "848", fill(to, WIDE *c, false, call)) \
  X(__wmemset_chk, "848", fill(to, WIDE *c, false, call)) \
  X(wcscpy, "88", copy_string(to, b, NO_LIMIT, WIDE, call)) \
  X(wcpcpy, "88", copy_string(to, b, NO_LIMIT, WIDE, call)) \
  X(wcsncpy, "888", copy_string(to, b, c, WIDE, call)) \
  X(wcpncpy, "888", copy_string(to, b, c, WIDE, call)) \
  X(wcscat, "88", append_string(to, b, NO_LIMIT, WIDE, call)) \
  X(wcsncat, "888", append_string(to, b, c, WIDE, call))
#define ALL_COPIES(X) EXPORTED_COPIES(X) ONLY_EXPORTED_COPIES(X) ONLY_REDIRECTED_COPIES(X)

typedef uintptr_t Copy(uintptr_t to, uintptr_t second, uintptr_t third, uintptr_t fourth);
typedef size_t Measure(uintptr_t text, size_t limit);
static struct {
#define X(name, ...) Copy *name;
  ALL_COPIES(X)
#undef X
  Measure *strnlen, *wcsnlen;
} real;
static enum { NOT_STARTED, CHECKS_ALL_CALLERS, CHECKS_TRANSLATED_CALLERS } mode;
static bool library_is_native; // the MPI library packs a datatype with one call for each run

typedef struct {
  const char *routine;
  Site site;
} Call;
typedef enum { MAY_OVERLAP, MUST_NOT_OVERLAP } Overlap;

// Compilers call memcpy for a structure that is assigned to itself, so equal addresses pass.
static inline bool overlaps(Range to, Range from) {
  return to.start != from.start && to.size && from.size && ranges_overlap(to, from);
}

static void report_overlap(Range to, Range from, Call call) {
  StackId stack = rs_stack_at(&call.site);
  if (scope_of(&call.site) != SCOPE_ALL || finding_repeated(FAULT_OVERLAP, stack, call.routine, NULL)) return;
  uintptr_t first = max_size(to.start, from.start), end = min_size(range_end(to), range_end(from));
  Finding finding = {
      .fault = FAULT_OVERLAP, .stack = stack, .numbers = {from.size, end - first}, .texts = {call.routine}};
  rs_locate(&finding, first, &call.site);
  rs_raise(&finding);
}

// At --level=calls a long range is judged by its ends and its block, since its shadow would double the work.
__attribute__((noinline)) static bool is_long_range_fine(Range range) {
  HeapBlock block;
  if (range.size <= 4 * SHORT_RANGE) return is_plain(range);
  return is_plain((Range){range.start, 8}) && is_plain((Range){range_end(range) - 8, 8}) &&
         (!heap_block_near(range.start, &block) || (block.live && range_holds(block.range, range_end(range) - 1)));
}

__attribute__((always_inline)) static inline bool is_fine_natively(Range range) {
  return LIKELY(range.size <= SHORT_RANGE) ? is_plain(range) : is_long_range_fine(range);
}

static inline bool is_fine_to_read(Range range) {
  return mode == CHECKS_ALL_CALLERS ? is_fine_natively(range) : range.size < HUGE_RANGE && is_plain(range);
}

static inline bool is_fine_to_write(Range range, Call call) {
  if (mode == CHECKS_ALL_CALLERS) return is_fine_natively(range);
  return (range.size <= SHORT_RANGE && is_plain(range)) ||
         (range.size < HUGE_RANGE && define_if_writable(range, call.site.sp));
}

// One wrong length is one fault, though it may overrun both ranges and make them overlap.
__attribute__((noinline)) static bool copy_slowly(Range to, Range from, Call call) {
  bool valid = check_read(from, call.routine, &call.site) && check_write(to, call.routine, &call.site);
  if (!valid) rs_expect_overrun(to.start);
  if (valid || to.size < HUGE_RANGE) check_copy_definedness(to.start, from.start, from.size, &call.site);
  return valid;
}

__attribute__((always_inline)) static inline void copy(uintptr_t to, uintptr_t from, size_t size, Overlap overlap,
                                                       Call call) {
  Range target = {to, size}, source = {from, size};
  bool valid = bounds_check_range(source, false, call.routine, call.site) &&
               bounds_check_range(target, true, call.routine, call.site);
  valid &= LIKELY(is_fine_to_read(source) && is_fine_to_write(target, call)) || copy_slowly(target, source, call);
  if (thread_is_tested() && valid) {
    race_check_range(source, false, call.routine, (Site[]){call.site});
    race_check_range(target, true, call.routine, (Site[]){call.site});
  }
  if (overlap == MUST_NOT_OVERLAP && UNLIKELY(overlaps(target, source)) && valid) report_overlap(target, source, call);
}

__attribute__((noinline)) static bool write_slowly(Range range, Call call) {
  bool valid = check_write(range, call.routine, &call.site);
  if (valid || range.size < HUGE_RANGE) rs_mark_defined(range);
  return valid;
}

static inline bool write_defined(Range range, Call call) {
  bool is_inside = bounds_check_range(range, true, call.routine, call.site);
  bool valid = (LIKELY(is_fine_to_write(range, call)) || write_slowly(range, call)) && is_inside;
  if (thread_is_tested() && valid) race_check_range(range, true, call.routine, (Site[]){call.site});
  return valid;
}

static inline void fill(uintptr_t to, size_t size, bool with_byte, Call call) {
  OriginId origin;
  write_defined((Range){to, size}, call);
  if (with_byte && mode != CHECKS_ALL_CALLERS && UNLIKELY(has_undefined_arguments()) && size < HUGE_RANGE &&
      rs_argument_undefined(1, 1, &origin))
    rs_write_undefined((Range){to, size}, NULL, origin);
}

static size_t length_of(uintptr_t text, size_t limit, size_t unit) {
  return (unit == 1 ? real.strnlen : real.wcsnlen)(text, min_size(limit, PTRDIFF_MAX / WIDE));
}

// With a limit, the rest of the destination is filled with zeroes.
static void copy_string(uintptr_t to, uintptr_t from, size_t limit, size_t unit, Call call) {
  size_t read = min_size(length_of(from, limit, unit) + 1, limit);
  Range source = {from, read * unit}, target = {to, (limit == NO_LIMIT ? read : limit) * unit};
  if (!examine(source, call.routine, "its source", call.site)) {
    rs_mark_defined((Range){to, source.size});
    return;
  }
  if (write_defined(target, call) && UNLIKELY(overlaps((Range){to, source.size}, source)))
    report_overlap(target, source, call);
}

static void append_string(uintptr_t to, uintptr_t from, size_t limit, size_t unit, Call call) {
  size_t kept = length_of(to, NO_LIMIT, unit) * unit, added = length_of(from, limit, unit);
  Range source = {from, min_size(added + 1, limit) * unit}, target = {to + kept, (added + 1) * unit};
  if (!examine((Range){to, kept + unit}, call.routine, "its destination", call.site) ||
      !examine(source, call.routine, "its source", call.site)) {
    rs_mark_defined(target);
    return;
  }
  if (write_defined(target, call) && UNLIKELY(source.size && ranges_overlap(target, source)))
    report_overlap(target, source, call);
}

static inline bool is_checked(const Site *caller) {
  if (UNLIKELY(mode == NOT_STARTED)) interceptors_start();
  return mode == CHECKS_ALL_CALLERS ? !library_is_running() : called_by_translated_code(caller);
}

// Most calls are short copies between plain bytes, for which the work of setting up a check would exceed the copy.
#define IS_QUICK(start, size) \
  (is_short_and_plain((Range){start, size}) && \
   is_known_inside((Range){start, size}, trampoline_caller(SITE_OF_CALLER())))
#define QUICK_copy(to, from, size, overlap, call) \
  (IS_QUICK(from, size) && IS_QUICK(to, size) && \
   ((overlap) == MAY_OVERLAP || !overlaps((Range){to, size}, (Range){from, size})))
#define QUICK_fill(to, size, ...) IS_QUICK(to, size)
#define QUICK_copy_string(...) false
#define QUICK_append_string(...) false

// The threads of a library that MPI loaded run natively, and may work for the program, as a device's runtime does.
static inline void define_for_native_thread(Range written) {
  if (UNLIKELY(this_thread.of_library)) rs_mark_defined(written);
}
#define NATIVE_copy(to, from, size, ...) define_for_native_thread((Range){to, size})
#define NATIVE_fill(to, size, ...) define_for_native_thread((Range){to, size})
#define NATIVE_copy_string(...)
#define NATIVE_append_string(...)

#define DEFINE(name, widths, effect) \
  __attribute__((noinline)) static uintptr_t slow_##name(uintptr_t to, uintptr_t b, uintptr_t c, uintptr_t d, \
                                                         const Site *caller) { \
    if (is_checked(caller)) { \
      Call call = {#name, caller_checking(*caller, #name, widths)}; \
      effect; \
    } else { \
      NATIVE_##effect; \
    } \
    return real.name(to, b, c, d); \
  } \
  uintptr_t checked_##name(uintptr_t to, uintptr_t b, uintptr_t c, uintptr_t d) { \
    if (UNLIKELY(this_thread.mpi_call) && library_is_native) return real.name(to, b, c, d); \
    if (mode != NOT_STARTED && !has_undefined_arguments() && !thread_is_tested() && QUICK_##effect) \
      return real.name(to, b, c, d); \
    return slow_##name(to, b, c, d, &SITE_OF_CALLER()); \
  }
#define X(name, ...) \
  EXPORT Copy checked_##name __asm__(#name); \
  DEFINE(name, __VA_ARGS__)
EXPORTED_COPIES(X)
ONLY_EXPORTED_COPIES(X)
#undef X
#define X(name, ...) \
  static Copy checked_##name; \
  DEFINE(name, __VA_ARGS__)
ONLY_REDIRECTED_COPIES(X)
#undef X

void copies_start(void) {
#define X(name, ...) real.name = (Copy *)libc_function(#name);
  ALL_COPIES(X)
#undef X
  real.strnlen = (Measure *)libc_function("strnlen");
  real.wcsnlen = (Measure *)libc_function("wcsnlen");
#define X(name, ...) redirect(#name, checked_##name);
  EXPORTED_COPIES(X)
  ONLY_REDIRECTED_COPIES(X)
#undef X
  if (real.memcpy != real.memmove) redirect("memcpy", checked_memmove);
  if (real.__memcpy_chk != real.__memmove_chk) redirect("__memcpy_chk", checked___memmove_chk);
  library_is_native = !rs_settings()->mpi_internals;
  mode = rs_settings()->level == LEVEL_CALLS ? CHECKS_ALL_CALLERS : CHECKS_TRANSLATED_CALLERS;
}
