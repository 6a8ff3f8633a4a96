// A message may keep its space until it is received, though a library often frees it sooner. So when the unreceived
// messages outgrow the buffer, MPI_Bsend is held until enough have gone. If they cannot go before it returns, the
// program works only by the library's grace.
#include "mpi/p2p/buffered.h"
#include "base/table.h"
#include "mpi/buffers/ownership.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/p2p/unconfirmed.h"

// Owning the start is enough to see the buffer freed or go out of scope; owning all of it would touch all its shadow.
enum { OWNED_BYTES = 64 << 10 };
enum { EAGER_BYTES = 4096 }; // a larger message may well stay in the buffer until it is received

typedef struct {
  Keyed by_serial;
  int receiver;
  Question question;
  int64_t space;
} Occupant;

static Table occupants;
static int64_t capacity, occupied;
static size_t large_occupants;
static StackId attached; // 0 while there is no buffer
static bool has_other_space;
static Owned *owned;
static int last_receiver; // of the messages whose receive had a precondition
static Precondition last_precondition;

void buffered_check_space(Call *call, const Buffer *message, const Handle *comm) {
  int64_t bytes = buffer_bytes(message), needed = bytes + MPI_BSEND_OVERHEAD;
  if (has_other_space || (attached && needed <= capacity)) return;
  call_raise(call, &(Finding){.fault = attached ? FAULT_BUFFER_TOO_SMALL_TO_SEND : FAULT_NO_BUFFER_ATTACHED,
                              .flags = errors_are_fatal(comm) ? 0 : FINDING_AS_WARNING,
                              .numbers = {needed, bytes, MPI_BSEND_OVERHEAD, capacity},
                              .related = {{attached ? LABEL_BUFFER_ATTACHED : LABEL_NONE, attached}}});
}

// ---- Messages that are on their way ----

static bool is_large(const Occupant *occupant) { return occupant->space - MPI_BSEND_OVERHEAD > EAGER_BYTES; }

bool buffered_occupy(Dependency receiver, const Buffer *message) {
  int64_t space = buffer_bytes(message) + MPI_BSEND_OVERHEAD;
  if (has_other_space || !attached || space > capacity) return false;
  Occupant *occupant = table_add_new(&occupants, sizeof *occupant, serial_in(&receiver.question), 0);
  *occupant = (Occupant){occupant->by_serial, receiver.rank, receiver.question, space};
  occupied += space;
  large_occupants += is_large(occupant);
  return true;
}

void buffered_ack(const Ack *ack) {
  Occupant *occupant = table_find(&occupants, ack->serial, 0);
  if (!occupant || (!ack->received && is_large(occupant))) return;
  if (skipped_announced(occupant->receiver))
    last_receiver = occupant->receiver, last_precondition = skipped_announced(occupant->receiver);
  large_occupants -= is_large(occupant);
  occupied -= occupant->space;
  table_remove(&occupants, &occupant->by_serial);
  rs_private_free(occupant);
}

static Progress poll_space(Wait *wait __attribute__((unused))) {
  return __atomic_load_n(&occupied, __ATOMIC_RELAXED) > capacity ? PROGRESS_HELD : PROGRESS_OVER;
}

static Dependency dependency_of(const Occupant *occupant, bool added) {
  return (Dependency){.rank = occupant->receiver,
                      .added = added,
                      .question = occupant->question,
                      .what = "to receive a buffered message",
                      .if_finished = FAULT_SEND_STRANDED};
}

static void describe_space(Wait *wait __attribute__((unused)), Dependencies *dependencies) {
  dependencies_any(dependencies);
  EACH_IN_TABLE(Occupant, occupant, &occupants) {
    Dependency dependency = dependency_of(occupant, true);
    dependencies_add(dependencies, &dependency);
  }
}

static void report_overfull(Wait *wait, const Dependency *dependency __attribute__((unused)),
                            HiddenDeadlock *deadlock) {
  hidden_deadlock_drop(deadlock);
  RAISE(wait->call, BUFFER_OVERFULL, .numbers = {(int64_t)occupants.count, occupied, capacity},
        .related = {{LABEL_BUFFER_ATTACHED, attached}});
}

void buffered_await_space(Call *call) {
  channel_lock();
  bool holds = occupied > capacity && wait_may_hold(call_stack(call));
  channel_unlock();
  if (holds) wait_for(&(Wait){call, poll_space, describe_space, .defer = report_overfull});
}

// ---- Attaching and detaching ----

void buffer_attached(Call *call) {
#ifdef MPI_BUFFER_AUTOMATIC
  if (arg_pointer(call, ARG_buffer) == MPI_BUFFER_AUTOMATIC) {
    has_other_space = true;
    return;
  }
#endif
  channel_lock();
  capacity = arg(call, ARG_size);
  attached = call_stack(call);
  Buffer space = buffer_of_bytes(ARG_buffer, arg_pointer(call, ARG_buffer), (size_t)larger(capacity, 0));
  if (space.count > 0 && buffer_check(call, &space, ACCESS_WRITE)) {
    space.count = smaller(space.count, OWNED_BYTES);
    ownership_take(&owned, call, &space, ACCESS_WRITE);
  }
  channel_unlock();
}

static Progress poll_emptying(Wait *wait __attribute__((unused))) {
  if (__atomic_load_n(&large_occupants, __ATOMIC_RELAXED)) return PROGRESS_BLOCKED;
  return __atomic_load_n(&occupants.count, __ATOMIC_RELAXED) ? PROGRESS_HELD : PROGRESS_OVER;
}

static void describe_emptying(Wait *wait __attribute__((unused)), Dependencies *dependencies) {
  EACH_IN_TABLE(Occupant, occupant, &occupants) {
    Dependency dependency = dependency_of(occupant, !is_large(occupant));
    dependencies_add(dependencies, &dependency);
  }
}

static void forget_buffer(Call *call) {
  channel_lock();
  attached = 0;
  occupied = 0;
  last_precondition = 0;
  table_free(&occupants);
  if (owned) ownership_release(&owned, call);
  channel_unlock();
}

static void await_confirmation(Wait *wait __attribute__((unused)), const Dependency *dependency,
                               HiddenDeadlock *deadlock) {
  uint64_t serial = serial_in(&dependency->question);
  if (table_find(&occupants, serial, 0)) unconfirmed_keep(deadlock, dependency->rank, serial);
  else hidden_deadlock_raise(deadlock);
}

static void record_skipped_waits(Call *call) {
  SkippedWait wait = {dependency_of(&(Occupant){.receiver = last_receiver}, true), last_precondition,
                      .site = call_stack(call)};
  channel_lock();
  if (last_precondition && budget_may_skip(wait.site, 1)) skipped_record(call, &wait);
  EACH_IN_TABLE(Occupant, occupant, &occupants) {
    if (!budget_may_skip(wait.site, 1)) break;
    skipped_record(call,
                   &(SkippedWait){dependency_of(occupant, true), 0, serial_in(&occupant->question), wait.site, false});
  }
  channel_unlock();
}

int detach_buffer(Call *call) {
  channel_lock();
  bool may_hold = occupants.count && wait_may_hold(call_stack(call));
  channel_unlock();
  wait_for(&(Wait){call, poll_emptying, describe_emptying, .defer = await_confirmation, .released = !may_hold});
  record_skipped_waits(call);
  int code = call_real(call);
  if (code == MPI_SUCCESS) forget_buffer(call);
  return code;
}

// By now the message has been reported as never received, and the library would wait for it for ever.
void detach_buffer_at_finalize(Call *call) {
  if (large_occupants) job_end();
  forget_buffer(call);
}

void other_buffer_attached(Call *call __attribute__((unused))) { has_other_space = true; }

static Range address_output(const Call *call) { return range_at(arg_pointer(call, ARG_buffer_addr), sizeof(void *)); }
void check_address_output(Call *call) { call_check_output(call, ARG_buffer_addr, address_output(call)); }
void mark_address_output(Call *call) { rs_mark_defined(address_output(call)); }
