// consistency.h: before each collective call, the ranks of its context compare what they are about to do.
//
// They exchange messages along a butterfly, in log2(size) rounds whose pattern depends on nothing that the program
// chose. Every rank ends with the same totals. If those show a need, details follow from rank to rank. A check runs in
// the channel's handlers, so it goes on in whatever call waits, and may outlive its own call.
#pragma once
#include "mpi/collectives/context.h"
#include "mpi/deadlock/wait.h"
#include "mpi/ordering/joined_clock.h"

enum { NO_ROOT = -1 };

// What must be the same on every rank.
typedef struct {
  uint16_t function; // a FunctionId
  uint16_t op;       // an Operator
  int32_t root;      // a flat rank; NO_ROOT agrees with any
  uint64_t detail;
} CommonArguments;

typedef enum {
  // The lowest bits are a ClockUse.
  TOTALS_MISMATCH = 4,      // common arguments differ, and that has been reported
  TOTALS_ROOTED = 8,        // the root takes itself for the root
  TOTALS_UNDEFINED = 16,    // undefined bytes are on their way
  TOTALS_UNSETTLED = 32,    // see on_checkpoint_entered
  TOTALS_PRECONDITION = 64, // a rank has begun it behind a skipped wait
} TotalsFlag;

typedef struct __attribute__((packed, aligned(4))) {
  uint64_t balance; // summed
  uint32_t flags;   // joined with or
} Totals;

typedef struct ConsistencyCheck ConsistencyCheck;

// Every callback may be NULL. They run with the channel's lock.
typedef struct {
  int (*counted)(ConsistencyCheck *check); // the totals are final; sends details, and returns how many to expect
  void (*receive)(ConsistencyCheck *check, int from, const void *detail, size_t size);
  void (*destroy)(ConsistencyCheck *check);
} ConsistencyKind;

struct ConsistencyCheck {
  const ConsistencyKind *kind;
  CollectiveContext context; // a copy
  StackId stack;
  CommonArguments common;
  Totals totals;
  bool informs, learns;    // whether its clock goes into the join, and whether it takes the result
  bool is_world_barrier;   // it blocks, and orders every rank of the world after all
  Fault detail_fault;      // for a difference in common.detail
  const char *detail_name; // that fault's texts[2]
  bool detail_ends_job;
  bool reported;
  bool blocks_all; // it was released from a hidden deadlock, and no other member can come before it returns
  // Private to consistency.c.
  int references, round, details_due;
  bool sent, awaited, ends_job_soon, called_off, over, is_in_library, is_blocking;
  JoinedClock clock;
  ConsistencyCheck *next;
};

// `size` zeroed bytes that begin with a ConsistencyCheck, which compares nothing but the function, and orders every
// rank after all.
ConsistencyCheck *consistency_new(Call *call, const CollectiveContext *context, const ConsistencyKind *kind,
                                  size_t size);
void consistency_begin(ConsistencyCheck *check, CollectiveContext *context);
static inline bool consistency_is_over(const ConsistencyCheck *check) {
  return __atomic_load_n(&check->over, __ATOMIC_ACQUIRE);
}
// `optional`: the library would probably let this rank go on alone, so a deadlock here is a hidden one.
void consistency_await(ConsistencyCheck *check, Call *call, bool optional);
// For a wait on its request. The second adds nothing if that call's check is over.
void consistency_describe(const ConsistencyCheck *check, Dependencies *dependencies, bool added);
void consistency_describe_call(uint64_t context, uint64_t sequence, Dependencies *dependencies);
void consistency_conclude(ConsistencyCheck *check, Call *call); // for the call that completes the operation
// Likewise, if that call has waited for it and for nothing else instead. `optional` is as above.
void consistency_note_waited(ConsistencyCheck *check, Call *call, bool optional);
void consistency_note_returned(ConsistencyCheck *check); // after the library's blocking call
void consistency_drop(ConsistencyCheck *check);

// For ConsistencyKind's callbacks.
void consistency_send(ConsistencyCheck *check, int flat_rank, Range head, Range tail);
// Fills in the stacks, and texts[0]. Does not return from a finding with FINDING_ENDS_JOB.
void consistency_raise(ConsistencyCheck *check, Finding *finding, int other, StackId other_stack);

// A blocking call that orders every rank of its context after all of them lets the RMA checks forget the past.
// These two are in dispatch/events.c. The first returns whether this rank has left nothing unsettled.
bool on_checkpoint_entered(Call *call, const CollectiveContext *context);
void on_checkpoint_passed(const CollectiveContext *context, bool settled); // `settled`: no rank has
// Begins, awaits and concludes it, as a checkpoint if `orders_all`.
void consistency_reach(ConsistencyCheck *check, CollectiveContext *context, Call *call, bool optional, bool orders_all);

Handler take_consistency_message;
Answerer has_joined_check;
