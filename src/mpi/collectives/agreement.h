// agreement.h: before each collective call, the ranks of its party compare what they are about to do.
//
// They pass ballots along a butterfly, in log2(size) rounds whose pattern depends on nothing that the program chose.
// Every rank ends with the same tally. Parcels from rank to rank may follow, when the tally shows a need.
// It runs in the channel's handlers, so it goes on in whatever call waits, and may outlive its own.
#pragma once
#include "mpi/collectives/party.h"
#include "mpi/waiting/wait.h"

enum { NO_ROOT = -1 };

// What must be the same on every rank.
typedef struct {
  uint16_t function; // a FunctionId
  uint16_t op;       // an Operator
  int32_t root;      // a position; NO_ROOT agrees with any
  uint64_t detail;
} Terms;

typedef enum {
  TALLY_DISPUTED = 1,  // terms differ, and that has been reported
  TALLY_ROOTED = 2,    // the root takes itself for the root
  TALLY_UNDEFINED = 4, // undefined bytes are on their way
  TALLY_UNSETTLED = 8, // see Checkpoint
} TallyFlag;

typedef struct __attribute__((packed, aligned(4))) {
  uint64_t balance; // summed
  uint32_t flags;   // joined with or
} Tally;

typedef struct Agreement Agreement;

// Every callback may be NULL. They run with the channel's lock.
typedef struct {
  int (*counted)(Agreement *agreement); // the tally is final; sends parcels, and returns how many to expect
  void (*receive)(Agreement *agreement, int from, const void *parcel, size_t size);
  void (*destroy)(Agreement *agreement);
} AgreementKind;

struct Agreement {
  const AgreementKind *kind;
  Party party; // a copy
  StackId stack;
  Terms terms;
  Tally tally;
  bool informs, learns;    // whether its clock goes into the join, and whether it takes the result
  Fault detail_fault;      // for a difference in terms.detail
  const char *detail_name; // that fault's texts[2]
  bool detail_ends_job;
  bool reported;
  bool blocks_all; // it was released from a hidden deadlock, and no other member can come before it returns
  // Private to agreement.c.
  int references, round, parcels_due;
  bool sent, awaited, doomed, called_off, over;
  void *clock;
  size_t clock_size;
  Agreement *next;
};

// `size` zeroed bytes that begin with an Agreement, on nothing but the function, and ordering every rank after all.
Agreement *agreement_new(Call *call, const Party *party, const AgreementKind *kind, size_t size);
void agreement_begin(Agreement *agreement, Party *party);
static inline bool agreement_is_over(const Agreement *agreement) {
  return __atomic_load_n(&agreement->over, __ATOMIC_ACQUIRE);
}
// `optional`: the library would probably let this rank go on alone, so a deadlock here is a hidden one.
void agreement_await(Agreement *agreement, Call *call, bool optional);
void agreement_describe(const Agreement *agreement, Needs *needs, bool added); // for a wait on its request
void agreement_describe_call(uint64_t party, uint64_t sequence, Needs *needs); // likewise, if it still runs
void agreement_conclude(Agreement *agreement, Call *call); // for the call that completes the operation
void agreement_drop(Agreement *agreement);

// For AgreementKind's callbacks.
void agreement_send(Agreement *agreement, int position, Range head, Range tail);
// Fills in the stacks, and texts[0]. Does not return from a finding with FINDING_ENDS_JOB.
void agreement_raise(Agreement *agreement, Finding *finding, int other, StackId other_stack);

// A blocking call that orders every rank of its party after all of them lets a module forget the past.
typedef struct {
  bool (*entering)(Call *call, const Party *party); // whether this rank has left nothing unsettled
  void (*passed)(const Party *party, bool settled); // `settled`: no rank has
} Checkpoint;
void agreement_set_checkpoint(const Checkpoint *checkpoint);
// Begins, awaits and concludes it, as a checkpoint if `orders_all`.
void agreement_reach(Agreement *agreement, Party *party, Call *call, bool optional, bool orders_all);
