// Routines that search or compare. Each lets libc do the work, and then checks the bytes that decided the result.
#include "runtime/process/interceptors/caller.h"
#include "runtime/process/interceptors/ranges.h"
#include <ctype.h>
#include <locale.h>

enum { WIDE = sizeof(wchar_t) };
#define NO_LIMIT SIZE_MAX

// clang-format off
#define SCANS(X) \
  X(strlen) X(strnlen) X(strchr) X(strchrnul) X(strrchr) X(rawmemchr) X(memchr) X(memrchr) X(strspn) X(strcspn) \
  X(strpbrk) X(strstr) X(memcmp) X(__memcmpeq) X(strcmp) X(strncmp) X(strcasecmp) X(strncasecmp) X(strcasecmp_l) \
  X(strncasecmp_l) X(wcslen) X(wcsnlen) X(wcschr) X(wcsrchr) X(wmemchr) X(wcscmp) X(wcsncmp) X(wmemcmp)
// clang-format on

// All take up to four integers or pointers, and return one.
typedef uintptr_t Scan(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth);
static struct {
#define X(name) Scan *name;
  SCANS(X)
#undef X
} real;

static size_t length_of(uintptr_t text) { return real.strlen(text, 0, 0, 0); }
static size_t wide_length_of(uintptr_t text) { return real.wcslen(text, 0, 0, 0); }

// Runs the real routine on the arguments `a` to `d`, then `checks`, which can use `result`.
#define INTERCEPTOR(name, widths, checks) \
  static uintptr_t checked_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) { \
    const char *routine = #name; \
    Site site = caller_checking(SITE_OF_CALLER(), routine, widths); \
    uintptr_t result = real.name(a, b, c, d); \
    checks; \
    return result; \
  }
#define READS_FIRST(bytes) examine((Range){a, bytes}, routine, "its first argument", site)
#define READS_SECOND(bytes) examine((Range){b, bytes}, routine, "its second argument", site)

// ---- Searches ----

INTERCEPTOR(strlen, "8", READS_FIRST(result + 1))
INTERCEPTOR(strnlen, "88", READS_FIRST(min_size(result + 1, b)))
INTERCEPTOR(strchr, "81", READS_FIRST((result ? result - a : length_of(a)) + 1))
INTERCEPTOR(strchrnul, "81", READS_FIRST(result - a + 1))
INTERCEPTOR(strrchr, "81", READS_FIRST(length_of(a) + 1))
INTERCEPTOR(rawmemchr, "81", READS_FIRST(result - a + 1))
INTERCEPTOR(memchr, "818", READS_FIRST(result ? result - a + 1 : c))
INTERCEPTOR(memrchr, "818", a = result ? (c -= result - a, result) : a; READS_FIRST(c))
INTERCEPTOR(strspn, "88", READS_SECOND(length_of(b) + 1); READS_FIRST(*(const char *)b ? result + 1 : 0))
INTERCEPTOR(strcspn, "88", READS_SECOND(length_of(b) + 1); READS_FIRST(result + 1))
INTERCEPTOR(strpbrk, "88", READS_SECOND(length_of(b) + 1); READS_FIRST((result ? result - a : length_of(a)) + 1))
INTERCEPTOR(strstr, "88", size_t needle = length_of(b); READS_SECOND(needle + 1);
            READS_FIRST(result ? result - a + needle : length_of(a) + 1))
INTERCEPTOR(wcslen, "8", READS_FIRST((result + 1) * WIDE))
INTERCEPTOR(wcsnlen, "88", READS_FIRST(min_size(result + 1, b) * WIDE))
INTERCEPTOR(wcschr, "84", READS_FIRST((result ? result - a : wide_length_of(a) * WIDE) + WIDE))
INTERCEPTOR(wcsrchr, "84", READS_FIRST((wide_length_of(a) + 1) * WIDE))
INTERCEPTOR(wmemchr, "848", READS_FIRST(result ? result - a + WIDE : c *WIDE))

// ---- Comparisons: each reads up to the first difference, and no further ----

static bool word_is_in_page(const uint8_t *at) { return (uintptr_t)at % SMALLEST_PAGE <= SMALLEST_PAGE - 8; }

static inline size_t compared_bytes(uintptr_t first, uintptr_t second, size_t limit, bool are_strings) {
  const uint8_t *a = (const uint8_t *)first, *b = (const uint8_t *)second;
  for (size_t at = 0; at < limit;) {
    if (LIKELY(word_is_in_page(a + at) && word_is_in_page(b + at))) {
      uint64_t word = load_word(a + at), stop = word ^ load_word(b + at);
      if (are_strings) stop |= (word - repeated(1)) & ~word & repeated(0x80);
      if (stop) return min_size(at + __builtin_ctzl(stop) / 8 + 1, limit);
      at += 8;
    } else if (at++, a[at - 1] != b[at - 1] || (are_strings && !a[at - 1])) {
      return at;
    }
  }
  return limit;
}

static size_t compared_wide(uintptr_t first, uintptr_t second, size_t limit, bool are_strings) {
  const UnalignedHalfWord *a = (const UnalignedHalfWord *)first, *b = (const UnalignedHalfWord *)second;
  size_t at = 0;
  while (at < limit && a[at] == b[at] && (a[at] || !are_strings)) at++;
  return min_size(at + 1, limit) * WIDE;
}

static size_t compared_ignoring_case(uintptr_t first, uintptr_t second, size_t limit, const int *lower) {
  const uint8_t *a = (const uint8_t *)first, *b = (const uint8_t *)second;
  size_t at = 0;
  while (at < limit && lower[a[at]] == lower[b[at]] && a[at]) at++;
  return min_size(at + 1, limit);
}

#define COMPARISON(name, widths, extent) \
  INTERCEPTOR(name, widths, size_t bytes = extent; (void)(READS_FIRST(bytes) && READS_SECOND(bytes)))
#define CASE_TABLE(locale) ((locale_t)(locale))->__ctype_tolower

COMPARISON(memcmp, "888", (int)result ? compared_bytes(a, b, c, false) : c)
COMPARISON(__memcmpeq, "888", (int)result ? compared_bytes(a, b, c, false) : c)
COMPARISON(strcmp, "88", compared_bytes(a, b, NO_LIMIT, true))
COMPARISON(strncmp, "888", compared_bytes(a, b, c, true))
COMPARISON(strcasecmp, "88", compared_ignoring_case(a, b, NO_LIMIT, *__ctype_tolower_loc()))
COMPARISON(strncasecmp, "888", compared_ignoring_case(a, b, c, *__ctype_tolower_loc()))
COMPARISON(strcasecmp_l, "888", compared_ignoring_case(a, b, NO_LIMIT, CASE_TABLE(c)))
COMPARISON(strncasecmp_l, "8888", compared_ignoring_case(a, b, c, CASE_TABLE(d)))
COMPARISON(wcscmp, "88", compared_wide(a, b, NO_LIMIT, true))
COMPARISON(wcsncmp, "888", compared_wide(a, b, c, true))
COMPARISON(wmemcmp, "888", compared_wide(a, b, c, false))

void scans_start(void) {
#define X(name) real.name = (Scan *)libc_function(#name), redirect(#name, checked_##name);
  SCANS(X)
#undef X
}
