#include "mpi/collectives/hangs.h"

// Either no member can come, or all are in the call and may have picked algorithms that wait for each other.
// So a rank that is merely slow is never the reason why such a call takes long.
static bool may_hang(const Agreement *agreement, const Call *call) {
  bool differ = agreement->reported || agreement->tally.flags & TALLY_DISPUTED;
  return agreement->blocks_all || (differ && agreement_is_over(agreement) && errors_are_fatal(call->scope));
}

int call_real_unless_hung(const Exchange *exchange, Call *call) {
  enum { LEAST_SECONDS = 5, RANKS_PER_SECOND = 50, BYTES_PER_SECOND = 10 << 20, REMEMBERED = 64 };
  static uint64_t survived[REMEMBERED]; // so that a loop does not ask the supervisor each time
  const Agreement *agreement = &exchange->agreement;
  if (!may_hang(agreement, call)) return call_real(call);
  uint64_t fault = scramble(agreement->tally.balance + agreement->stack);
  if (__atomic_load_n(&survived[fault % REMEMBERED], __ATOMIC_RELAXED) == fault) return call_real(call);
  const Party *party = &agreement->party;
  int64_t bytes = plan_largest_block(exchange->plan, party) * party->size;
  int64_t seconds = LEAST_SECONDS + party->size / RANKS_PER_SECOND + bytes / BYTES_PER_SECOND;
  int code = call_real_within(call, (uint32_t)smaller(seconds, UINT32_MAX));
  __atomic_store_n(&survived[fault % REMEMBERED], fault, __ATOMIC_RELAXED);
  return code;
}
