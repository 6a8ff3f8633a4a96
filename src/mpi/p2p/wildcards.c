// A message is an alternative for an earlier wildcard if it fits, and if its sender had not yet heard of that match.
#include "mpi/p2p/wildcards.h"
#include "mpi/ordering/clock.h"
#include "mpi/p2p/receive.h"

enum { MOST_OPEN = 256, MOST_OFFERED = 8 };

struct Wildcard {
  Link in_open, in_forced;
  Choice choice;
  Envelope wanted;
  const PostedReceive *posting; // NULL once it has ended
  const Members *senders;
  uint64_t order; // of the first receive that is posted after it began
  bool is_test, is_open;
  int offers, offered[MOST_OFFERED + 1]; // with the source that it took
};

static List open, forced; // those that may get more alternatives, and forced ones that have not ended
static size_t open_count;

static bool fits(Envelope wanted, Envelope sent) {
  return wanted.context == sent.context && (wanted.tag == MPI_ANY_TAG || wanted.tag == sent.tag);
}

// ---- Alternatives ----

static void close_wildcard(Wildcard *wildcard) {
  if (wildcard->is_open) list_remove(&open, &wildcard->in_open), open_count--;
  wildcard->is_open = false;
  if (!wildcard->posting) rs_private_free(wildcard);
}

static bool add_source(Wildcard *wildcard, int source) {
  for (int i = 0; i < wildcard->offers; i++)
    if (wildcard->offered[i] == source) return false;
  if (wildcard->offers > MOST_OFFERED) return choice_drop_alternatives(), false;
  wildcard->offered[wildcard->offers++] = source;
  return true;
}

static bool offer(const ArrivedHeader *arrival, const void *context) {
  Wildcard *wildcard = (Wildcard *)context;
  if (!fits(wildcard->wanted, arrival->header.envelope)) return false;
  Range clock = arrival_clock(arrival);
  VectorClock *known = vector_clock_of((const void *)clock.start, clock.size / sizeof(Timestamp));
  int64_t heard = vector_clock_time(known, thread_id(world.rank, THREAD_ROOT));
  vector_clock_drop(known);
  if ((!wildcard->choice.made || heard < wildcard->choice.made) &&
      add_source(wildcard, arrival->header.envelope.source))
    choice_offer(&wildcard->choice, arrival->header.envelope.source);
  return false;
}

// ---- The order of matching ----

// Had it been a wildcard, an earlier forced receive would have taken this message, unless its own had come first.
static const Wildcard *overtaken_by(const ArrivedHeader *arrival, uint64_t order) {
  for (Link *link = forced.first; link; link = link->later) {
    const Wildcard *wildcard = RECORD_OF(link, Wildcard, in_forced);
    if (wildcard->order < order && wildcard->posting->queue && fits(wildcard->wanted, arrival->header.envelope))
      return wildcard;
  }
  return NULL;
}

typedef struct {
  Wait wait;
  const ArrivedHeader *arrival;
  uint64_t order;
} OrderWait;

static Progress poll_order(Wait *wait) {
  channel_lock();
  const Wildcard *earlier = overtaken_by(((OrderWait *)wait)->arrival, ((OrderWait *)wait)->order);
  channel_unlock();
  return earlier ? PROGRESS_BLOCKED : PROGRESS_OVER;
}

static void describe_order(Wait *wait, Dependencies *dependencies) {
  const Wildcard *earlier = overtaken_by(((OrderWait *)wait)->arrival, ((OrderWait *)wait)->order);
  if (earlier) receive_dependency(dependencies, earlier->posting->envelope, earlier->senders, earlier->choice.stack);
}

// ---- Beginning and ending ----

void wildcard_begin(Call *call, PostedReceive *posting, const Members *senders) {
  posting->order = matching_next_order();
  if (posting->envelope.source != MPI_ANY_SOURCE || !posting->envelope.context) return;
  Wildcard *wildcard = posting->wildcard = NEW(Wildcard, 1);
  bool is_test = has_arg(call, ARG_flag);
  channel_lock();
  *wildcard = (Wildcard){.choice = choice_begin(call, posting->envelope.tag, senders->count, is_test),
                         .wanted = posting->envelope,
                         .posting = posting,
                         .senders = senders,
                         .order = posting->order,
                         .is_test = is_test};
  if ((wildcard->is_open = choice_wants_alternatives(&wildcard->choice)))
    list_append(&open, &wildcard->in_open), open_count++;
  if (wildcard->choice.forced != NOT_FORCED) {
    posting->envelope.source = wildcard->choice.forced;
    if (has_arg(call, ARG_source)) set_arg(call, ARG_source, posting->envelope.source);
    list_append(&forced, &wildcard->in_forced);
    skipped_forget(); // it might have taken any message
  }
  channel_unlock();
}

static void conclude(Wildcard *wildcard, const ArrivedHeader *arrival) {
  if (wildcard->choice.forced != NOT_FORCED) list_remove(&forced, &wildcard->in_forced);
  wildcard->posting = NULL;
  if (arrival) {
    choice_make(&wildcard->choice, arrival->header.envelope.source, false);
    add_source(wildcard, arrival->header.envelope.source);
    if (wildcard->is_open) matching_find(offer, wildcard);
  } else {
    choice_abandon(&wildcard->choice, wildcard->is_test);
  }
  if (!arrival || !wildcard->is_open) close_wildcard(wildcard);
  for (; open_count > MOST_OPEN; choice_drop_alternatives()) close_wildcard(RECORD_OF(open.first, Wildcard, in_open));
}

void wildcard_end(Call *call, PostedReceive *posting, const ArrivedHeader *arrival, bool may_wait) {
  if (arrival && may_wait && __atomic_load_n(&forced.first, __ATOMIC_RELAXED))
    wait_for(
        &(OrderWait){{.call = call, .poll = poll_order, .describe = describe_order}, arrival, posting->order}.wait);
  channel_lock();
  for (Link *link = arrival ? open.first : NULL; link; link = link->later) {
    Wildcard *earlier = RECORD_OF(link, Wildcard, in_open);
    if (earlier != posting->wildcard && earlier->order <= posting->order) offer(arrival, earlier);
  }
  if (posting->wildcard) conclude(posting->wildcard, arrival);
  posting->wildcard = NULL;
  channel_unlock();
}

// ---- Persistent receives ----

// A request's source is fixed when it is made, so a forced start is given to the library as another request.
struct PersistentWildcard {
  int (*init)(const void *, ...);
  void *address;
  Word count;
  MPI_Datatype type;   // a copy, since the program may free its own
  MPI_Request as_made; // while another stands in for it
};

PersistentWildcard *wildcard_keep(Call *call) {
  PersistentWildcard *kept = NEW(PersistentWildcard, 1);
  *kept = (PersistentWildcard){REAL_LIKE(call, MPI_Recv_init), arg_pointer(call, ARG_buf), arg(call, ARG_count),
                               MPI_BYTE, MPI_REQUEST_NULL};
  if (!kept->count) return kept;
  REAL(MPI_Type_contiguous)(1, ARG_AS(MPI_Datatype, call, ARG_datatype), &kept->type); // a dup would call the program
  REAL(MPI_Type_commit)(&kept->type);
  return kept;
}

void wildcard_restart(Call *call, PostedReceive *posting, const Members *senders, PersistentWildcard *kept) {
  Request *request = &posting->request;
  if (kept->as_made != MPI_REQUEST_NULL) {
    REAL(MPI_Request_free)(&request->handle);
    request->handle = kept->as_made;
    kept->as_made = MPI_REQUEST_NULL;
  }
  posting->envelope.source = MPI_ANY_SOURCE;
  if (request->scope->is_freed) {
    rs_incomplete("a persistent receive from MPI_ANY_SOURCE outlives its communicator, and matches as messages come");
    return;
  }
  wildcard_begin(call, posting, senders);
  posting->wildcard->choice.function = request->made_by;
  if (posting->envelope.source == MPI_ANY_SOURCE) return;
  kept->as_made = request->handle;
  if (kept->init(kept->address, kept->count, kept->type, posting->envelope.source, posting->envelope.tag,
                 (MPI_Comm)request->scope->value, &request->handle) != MPI_SUCCESS)
    rs_fail("the MPI library refuses a persistent receive that the schedule needs");
}

void wildcard_free(PersistentWildcard *kept) {
  if (kept->as_made != MPI_REQUEST_NULL) REAL(MPI_Request_free)(&kept->as_made);
  if (kept->count) REAL(MPI_Type_free)(&kept->type);
  rs_private_free(kept);
}
