// Once all ranks are in MPI_Finalize, each tells the senders of the envelopes that it still has, and they report.
#include "mpi/messages/matching.h"
#include "mpi/waiting/farewell.h"

enum { UNRECEIVED_ORDER = 20 };

// All that one rank sent from one place.
typedef struct {
  Keyed by_sender_and_stack;
  Heading first;
  uint64_t count;
  StackId finalize;
} Leftover;

static Table leftovers;

static bool count_leftovers(const Envelope *first, const void *context) {
  // A wildcard receive that the program never completed may be taking it.
  if (matching_first(first->heading.address) != first || first->heading.flags & ENVELOPE_PARTITIONED) return false;
  for (const Envelope *envelope = first; envelope; envelope = envelope_after(envelope)) {
    Leftover *leftover = table_find(&leftovers, envelope->sender, envelope->heading.stack);
    if (!leftover) leftover = table_add_new(&leftovers, sizeof *leftover, envelope->sender, envelope->heading.stack);
    if (!leftover->count++ || envelope->heading.serial < leftover->first.serial) leftover->first = envelope->heading;
    leftover->finalize = *(const StackId *)context;
  }
  return false;
}

static void report_leftover(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Leftover *leftover = bytes;
  const Heading *heading = &leftover->first;
  Description contents = signature_describe(heading->signature);
  rs_raise(
      &(Finding){.fault = FAULT_MESSAGE_UNRECEIVED,
                 .stack = heading->stack,
                 .count = leftover->count,
                 .numbers = {from, heading->address.tag},
                 .texts = {function_names[heading->function], contents.text},
                 .related = {{LABEL_FINISHING, channel_stack_from(from, leftover->finalize), true, .rank = from}}});
}
LISTENER(TOPIC_UNRECEIVED, report_leftover)

static void find_unreceived(Call *call) {
  if (!channel_is_open()) return;
  farewell_gather(call);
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

static void stop_holding_senders(Call *call __attribute__((unused))) { matching_dismiss_senders(true); }

OBSERVER(dismissal, .order = FAREWELL_FIRST_ORDER - 1, .finishing = stop_holding_senders);
OBSERVER(unreceived, .order = UNRECEIVED_ORDER, .finishing = find_unreceived);
