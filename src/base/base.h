// base.h: what the runtime and the MPI layers both stand on. Any thread may call, from any instruction.
// This folder uses no library. The runtime supplies the few functions that are marked SHARED.
#pragma once
#include "arch_machine.h"
#include "record/hash.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
// One copy, in libranksan.so, serves the layers too. The prefix keeps it apart from the program's names.
#define SHARED(name) __asm__("rs_" #name) EXPORT
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
// Runs a statement for the number of each bit that is set.
#define FOR_EACH_BIT(bit, set) \
  for (uint64_t rest_ = (set), bit; rest_ && (bit = (uint64_t)__builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

// ---- Numbers and ranges ----

typedef struct {
  uintptr_t start;
  size_t size;
} Range;

static inline uintptr_t round_down(uintptr_t value, uintptr_t unit) { return value & ~(unit - 1); }
static inline uintptr_t round_up(uintptr_t value, uintptr_t unit) { return round_down(value + unit - 1, unit); }
static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline Range range_at(const void *start, size_t size) { return (Range){(uintptr_t)start, size}; }
static inline uintptr_t range_end(Range range) { return range.start + range.size; }
static inline Range whole_pages_in(Range range) {
  uintptr_t first = round_up(range.start, PAGE_BYTES), last = round_down(range.start + range.size, PAGE_BYTES);
  return (Range){first, last > first ? last - first : 0};
}
static inline bool range_holds(Range range, uintptr_t address) { return address - range.start < range.size; }
static inline bool range_contains(Range outer, Range inner) {
  return range_holds(outer, inner.start) && inner.size <= range_end(outer) - inner.start;
}
static inline bool ranges_overlap(Range a, Range b) { return a.start < range_end(b) && b.start < range_end(a); }
static inline Range range_hull(Range a, Range b) {
  uintptr_t start = min_size(a.start, b.start);
  return (Range){start, max_size(range_end(a), range_end(b)) - start};
}

// ---- System calls ----

#define RAW_SYSCALL_(n, a, b, c, d, e, f, ...) \
  raw_syscall6(n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define RAW_SYSCALL(...) RAW_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
static inline bool syscall_failed(long result) { return (unsigned long)result > -4096UL; }

// ---- Memory ----

// Zeroed memory for the checker itself: no red zones, in no total, never a root of the leak scan.
EXPORT void *rs_private_alloc(size_t size);
EXPORT void *rs_private_resize(void *memory, size_t size);
EXPORT void rs_private_free(void *memory);
#define NEW(type, count) ((type *)rs_private_alloc((count) * sizeof(type)))

// ---- Finding our own bugs ----

// Names the guest address and our line, marks the report incomplete and exits with 125.
_Noreturn void check_failed(uintptr_t pc, const char *condition, const char *file, int line) SHARED(check_failed);
#define CHECK_AT(pc, condition) (LIKELY(condition) ? (void)0 : check_failed(pc, #condition, __FILE__, __LINE__))
#define CHECK(condition) CHECK_AT(0, condition)

// RANKSAN_DEBUG is a list of `name` and `name:value`, separated by commas. Returns the value, "" or NULL.
const char *debug_switch(const char *name) SHARED(debug_switch);
// To standard error. Knows %s, %d, %u, %x and their `l` forms.
__attribute__((format(printf, 1, 2))) void debug_print(const char *format, ...) SHARED(debug_print);
