#include "mpi/collectives/hangs.h"

// Either no member can come, or all are in the call and may have picked algorithms that wait for each other.
// So a rank that is merely slow is never the reason why such a call takes long.
static bool may_hang(const ConsistencyCheck *check, const Call *call) {
  bool differ = check->reported || check->totals.flags & TOTALS_MISMATCH;
  return check->blocks_all || (differ && consistency_is_over(check) && errors_are_fatal(call->scope));
}

int call_real_unless_hung(const DataCheck *data_check, Call *call) {
  enum { LEAST_SECONDS = 5, RANKS_PER_SECOND = 50, BYTES_PER_SECOND = 10 << 20, REMEMBERED = 64 };
  static uint64_t survived[REMEMBERED]; // so that a loop does not ask the supervisor each time
  const ConsistencyCheck *check = &data_check->check;
  if (!may_hang(check, call)) return call_real(call);
  uint64_t fault = hash_mix(check->totals.balance + check->stack);
  if (__atomic_load_n(&survived[fault % REMEMBERED], __ATOMIC_RELAXED) == fault) return call_real(call);
  const CollectiveContext *context = &check->context;
  int64_t bytes = data_layout_largest_block(data_check->data, context) * context->size;
  int64_t seconds = LEAST_SECONDS + context->size / RANKS_PER_SECOND + bytes / BYTES_PER_SECOND;
  int code = call_real_within(call, (uint32_t)smaller(seconds, UINT32_MAX));
  __atomic_store_n(&survived[fault % REMEMBERED], fault, __ATOMIC_RELAXED);
  return code;
}
