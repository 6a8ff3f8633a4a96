#include "mpi/collectives/hangs.h"
#include "mpi/peers/time.h"

static int call_in_time(const Exchange *exchange, Call *call, int64_t least_seconds) {
  enum { RANKS_PER_SECOND = 50, BYTES_PER_SECOND = 10 << 20 };
  const Party *party = &exchange->agreement.party;
  int64_t block = plan_largest_block(exchange->plan, party);
  int64_t seconds = least_seconds + party->size / RANKS_PER_SECOND + block * party->size / BYTES_PER_SECOND;
  return call_real_within(call, (uint32_t)smaller(seconds, UINT32_MAX));
}

int call_real_unless_hung(const Exchange *exchange, Call *call) {
  enum { AFTER_MISMATCH = 5, AFTER_DEADLOCK = 10, REMEMBERED = 64 };
  static uint64_t survived[REMEMBERED];
  const Agreement *agreement = &exchange->agreement;
  // That the library lets this rank go on alone was a guess. It may also be waiting for a third rank that is only slow.
  if (agreement->was_deadlocked) return call_in_time(exchange, call, AFTER_DEADLOCK + 2 * time_worked() / SECOND);
  bool differ = agreement->reported || agreement->tally.flags & TALLY_DISPUTED;
  if (!differ || !agreement_is_over(agreement) || !errors_are_fatal(call->scope)) return call_real(call);
  // Ranks that differ may pick different algorithms, which wait for each other for ever. All are in the call by now.
  uint64_t difference = scramble(agreement->tally.balance + agreement->stack);
  if (__atomic_load_n(&survived[difference % REMEMBERED], __ATOMIC_RELAXED) == difference) return call_real(call);
  int code = call_in_time(exchange, call, AFTER_MISMATCH);
  __atomic_store_n(&survived[difference % REMEMBERED], difference, __ATOMIC_RELAXED);
  return code;
}
