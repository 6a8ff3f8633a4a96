#include "mpi/p2p/unreceived.h"
#include "mpi/deadlock/finalize_barrier.h"
#include "mpi/p2p/matching.h"

// All that one rank sent from one place.
typedef struct {
  Keyed by_sender_and_stack;
  Header first;
  uint64_t count;
  StackId finalize;
} Leftover;

static Table leftovers;

static bool count_leftovers(const ArrivedHeader *first, const void *context) {
  // A wildcard receive that the program never completed may be taking it.
  if (matching_first(first->header.envelope) != first || first->header.flags & HEADER_PARTITIONED) return false;
  for (const ArrivedHeader *arrival = first; arrival; arrival = arrival_after(arrival)) {
    Leftover *leftover = table_find(&leftovers, arrival->sender, arrival->header.stack);
    if (!leftover) leftover = table_add_new(&leftovers, sizeof *leftover, arrival->sender, arrival->header.stack);
    if (!leftover->count++ || arrival->header.serial < leftover->first.serial) leftover->first = arrival->header;
    leftover->finalize = *(const StackId *)context;
  }
  return false;
}

void take_unreceived(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Leftover *leftover = bytes;
  const Header *header = &leftover->first;
  Description contents = signature_describe(header->signature);
  rs_raise(
      &(Finding){.fault = FAULT_MESSAGE_UNRECEIVED,
                 .stack = header->stack,
                 .count = leftover->count,
                 .numbers = {from, header->envelope.tag},
                 .texts = {function_names[header->function], contents.text},
                 .related = {{LABEL_FINISHING, channel_stack_from(from, leftover->finalize), true, .rank = from}}});
}

void report_unreceived_messages(Call *call) {
  if (!channel_is_open()) return;
  finalize_barrier(call);
  StackId finalize = call_stack(call);
  channel_lock();
  matching_is_settled();
  matching_find(count_leftovers, &finalize);
  EACH_IN_TABLE(Leftover, leftover, &leftovers) {
    int sender = (int)leftover->by_sender_and_stack.major;
    channel_share_stack(sender, finalize);
    channel_post(sender, TOPIC_UNRECEIVED, leftover, sizeof *leftover);
  }
  table_free(&leftovers);
  matching_dismiss_senders(false); // another session may follow
  channel_unlock();
}
