#include "runtime/process/client_requests/client_requests.h"
#include "runtime/check/check.h"
#include "runtime/check/report.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/leaks.h"
#include "runtime/process/client_requests/pools.h"
#include <stdio.h>
#include <unistd.h>

// The numbers are part of Valgrind's binary interface.
typedef enum {
  RUNNING_ON_VALGRIND = 0x1001,
  COUNT_ERRORS = 0x1201,
  MALLOCLIKE_BLOCK = 0x1301,
  FREELIKE_BLOCK,
  CREATE_MEMPOOL,
  DESTROY_MEMPOOL,
  MEMPOOL_ALLOC,
  MEMPOOL_FREE,
  MEMPOOL_TRIM,
  MOVE_MEMPOOL,
  MEMPOOL_CHANGE,
  MEMPOOL_EXISTS,
  RESIZEINPLACE_BLOCK,
  PRINTF = 0x1403,
  PRINTF_BACKTRACE,
  CHANGE_ERR_DISABLEMENT = 0x1801,
  MAKE_MEM_NOACCESS = 'M' << 24 | 'C' << 16,
  MAKE_MEM_UNDEFINED,
  MAKE_MEM_DEFINED,
  CHECK_MEM_IS_ADDRESSABLE = MAKE_MEM_NOACCESS + 4,
  CHECK_MEM_IS_DEFINED,
  DO_LEAK_CHECK,
  COUNT_LEAKS,
  GET_VBITS,
  SET_VBITS,
  MAKE_MEM_DEFINED_IF_ADDRESSABLE = MAKE_MEM_NOACCESS + 11,
  COUNT_LEAK_BLOCKS,
} Request;

enum { BITS_COPIED = 1, BITS_NOT_ADDRESSABLE = 3 };
static const uintptr_t MEMORY_CHANGED = UINTPTR_MAX; // what Memcheck answers, and some programs use to recognise it

static LeakTotals last_search;

// Both checks return the first bad address, or 0.
static uintptr_t check_addressable(Range range, const char *request, const Site *site) {
  size_t valid = rs_addressable_prefix(range, false, site);
  if (valid == range.size) return 0;
  report_access((BadAccess){range, range.start + valid, false, request}, rs_stack_at(site), 0, site);
  return range.start + valid;
}

static uintptr_t check_values(Range range, const char *request, const Site *site) {
  uintptr_t bad = check_addressable(range, request, site);
  size_t defined = rs_defined_prefix(range);
  return bad || check_defined(range, request, "its argument", site) ? bad : range.start + defined;
}

static uintptr_t copy_bits(Range values, uintptr_t bits, bool to_shadow, const Site *site) {
  Range buffer = {bits, values.size};
  if (rs_addressable_prefix(values, false, site) < values.size ||
      rs_addressable_prefix(buffer, !to_shadow, site) < buffer.size)
    return BITS_NOT_ADDRESSABLE;
  if (to_shadow) {
    rs_write_undefined(values, (const uint8_t *)bits, origin_of_request(rs_stack_at(site)));
  } else {
    rs_read_undefined(values, (uint8_t *)bits, site);
    rs_mark_defined(buffer);
  }
  return BITS_COPIED;
}

// Lost, possibly lost and reachable; the fourth, for suppressed leaks, stays zero.
static void count_leaks(const uintptr_t results[3], bool in_blocks) {
  const Amount amounts[] = {{last_search.definite.bytes + last_search.indirect.bytes,
                             last_search.definite.blocks + last_search.indirect.blocks},
                            last_search.possible,
                            last_search.reachable};
  for (size_t i = 0; i < COUNT_OF(amounts); i++)
    *(uint64_t *)results[i] = in_blocks ? amounts[i].blocks : amounts[i].bytes;
}

typedef struct {
  const char *format;
  va_list *values;
  int length;
} Message;

static void print(void *argument) {
  Message *message = argument;
  message->length = vdprintf(STDERR_FILENO, message->format, *message->values);
}

uintptr_t client_request(const uintptr_t args[6], uintptr_t fallback, const Site *site) {
  // Most of the MPI library runs natively, where its requests vanish. Honouring only the rest would confuse it.
  if (scope_of(site) != SCOPE_ALL) return fallback;
  Range range = {args[1], args[2]}, later_range = {args[2], args[3]};
  switch ((Request)args[0]) {
  case RUNNING_ON_VALGRIND: return 1; // allocators ask before they declare their blocks
  case COUNT_ERRORS: return findings_count();
  case CHANGE_ERR_DISABLEMENT: findings_muted += (int)args[1] > 0 ? 1 : -(findings_muted > 0); return 0;
  case MAKE_MEM_NOACCESS: shadow_set_forbidden(range); return MEMORY_CHANGED;
  case MAKE_MEM_UNDEFINED: declare_undefined(range, site); return MEMORY_CHANGED;
  case MAKE_MEM_DEFINED: declare_defined(range); return MEMORY_CHANGED;
  case MAKE_MEM_DEFINED_IF_ADDRESSABLE: rs_mark_defined(range); return MEMORY_CHANGED;
  case CHECK_MEM_IS_ADDRESSABLE: return check_addressable(range, "VALGRIND_CHECK_MEM_IS_ADDRESSABLE", site);
  case CHECK_MEM_IS_DEFINED: return check_values(range, "VALGRIND_CHECK_MEM_IS_DEFINED", site);
  case GET_VBITS:
  case SET_VBITS: return copy_bits((Range){args[1], args[3]}, args[2], args[0] == SET_VBITS, site);
  case DO_LEAK_CHECK: last_search = leaks_search(args[1] ? SEARCH_SILENTLY : SEARCH_AND_REPORT, site); return 0;
  case COUNT_LEAKS:
  case COUNT_LEAK_BLOCKS: count_leaks(args + 1, args[0] == COUNT_LEAK_BLOCKS); return 0;
  case MALLOCLIKE_BLOCK: block_declare(range, args[3], args[4], NO_POOL, site); return 0;
  case FREELIKE_BLOCK: block_withdraw(args[1], NO_POOL, site); return 0;
  case RESIZEINPLACE_BLOCK: block_resize(args[1], args[3], args[4], site); return 0;
  case CREATE_MEMPOOL: pool_create(args[1], args[2], args[3], args[4]); return 0;
  case DESTROY_MEMPOOL: pool_destroy(args[1], site); return 0;
  case MEMPOOL_ALLOC: pool_allocate(args[1], later_range, site); return 0;
  case MEMPOOL_FREE: pool_free(args[1], args[2], site); return 0;
  case MEMPOOL_TRIM: pool_trim(args[1], later_range, site); return 0;
  case MOVE_MEMPOOL: pool_move(args[1], args[2]); return 0;
  case MEMPOOL_CHANGE: pool_change(args[1], args[2], (Range){args[3], args[4]}); return 0;
  case MEMPOOL_EXISTS: return pool_exists(args[1]);
  case PRINTF:
  case PRINTF_BACKTRACE: {
    Message message = {(const char *)args[1], (va_list *)args[2], 0};
    rs_with_vectors_saved(print, &message);
    return message.length;
  }
  }
  return fallback;
}
