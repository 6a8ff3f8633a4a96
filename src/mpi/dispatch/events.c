// Who hears of each event, and in which order. lifecycle.c has the order of MPI_Init and MPI_Finalize.
#include "mpi/buffers/threads.h"
#include "mpi/chapters/files.h"
#include "mpi/chapters/quarantine.h"
#include "mpi/collectives/ahead.h"
#include "mpi/collectives/consistency.h"
#include "mpi/collectives/skipped_waits.h"
#include "mpi/datatypes/handles.h"
#include "mpi/deadlock/deadlock.h"
#include "mpi/deadlock/finalize_barrier.h"
#include "mpi/deadlock/finding.h"
#include "mpi/deadlock/polling_loop.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/dispatch/run.h"
#include "mpi/ordering/file_clock.h"
#include "mpi/p2p/matching.h"
#include "mpi/p2p/partitioned.h"
#include "mpi/p2p/probe.h"
#include "mpi/p2p/send.h"
#include "mpi/p2p/unreceived.h"
#include "mpi/requests/completion.h"
#include "mpi/requests/registry.h"
#include "mpi/rma/forwarding.h"
#include "mpi/rma/suspects.h"
#include "mpi/schedules/choices.h"
#include "mpi/typecheck/variables.h"

// ---- Handles ----

void on_handle_made(Call *call, Handle *handle) {
  catch_errors_of(handle);
  quarantine_note_made(call, handle);
  if (handle->kind == HANDLE_COMM) handle->communicator = communicator_new(call, handle);
  handle->collectives = context_new(call, handle);
}

void on_handle_adopted(Handle *handle) {
  if (handle->kind == HANDLE_DATATYPE) datatype_adopt(handle);
}

void on_handle_dropped(Handle *handle) {
  context_free(handle->collectives);
  communicator_free(handle->communicator);
  file_free(handle->file);
  datatype_drop(handle->type);
  handle->collectives = NULL, handle->communicator = NULL, handle->file = NULL, handle->type = NULL;
}

// ---- Calls and their memory ----

inline void on_call_entered(Call *call) {
  if (!call_is(call, TRAIT_NO_CODE) && !call_is(call, TRAIT_ANY_THREAD)) channel_serve_briefly(false);
  typecheck_call(call);
  release_buffers_of_freed_requests(call);
}

inline bool on_buffer_used(Call *call, const Buffer *buffer, Range span, bool written) {
  if (UNLIKELY(threads_overlap) && !written && !call_is(call, TRAIT_PERSISTENT))
    buffer_touch(buffer, buffer_bytes(buffer), ACCESS_READ);
  return typecheck_buffer(call, buffer, span, written) && watch_buffer_used(call, buffer, written);
}

bool on_array_used(Call *call, Name name, Range range, bool written) {
  return typecheck_array(call, name, range, written);
}

void on_buffer_received(const Buffer *buffer, int64_t bytes) {
  if (UNLIKELY(threads_overlap)) buffer_touch(buffer, bytes, ACCESS_WRITE);
  watch_buffer_received(buffer, bytes);
}

// ---- Waits and collectives ----

void on_idle(void) {
  matching_serve_held_senders();
  if (UNLIKELY(schedule.forcing)) schedule_watch();
}

void on_forced_deadlock(void) { schedule_is_stuck(); }

void on_long_wait(Time now, Time waited) { ahead_watch(now, waited); }

// Another rank may write a window while the loop's tests let the library work, so no loop is endless for sure then.
bool on_traced_call(Call *call) {
  if (call->reported || call->rejected || handles_live(HANDLE_WIN)) return false;
  return call_is(call, TRAIT_CONVERSION) || call_is(call, TRAIT_PURE) || trace_test(call) || trace_probe(call);
}

bool on_checkpoint_entered(Call *call, const CollectiveContext *context) {
  return windows_enter_checkpoint(call, context);
}

void on_checkpoint_passed(const CollectiveContext *context, bool settled) { windows_pass_checkpoint(context, settled); }

// ---- What other ranks post and ask ----

const TopicRow topics[TOPIC_COUNT] = {
    [TOPIC_STACK] = {take_shared_stack},
    [TOPIC_FINALIZE] = {take_barrier_signal},
    [TOPIC_HEADER] = {take_header},
    [TOPIC_ACK] = {take_ack},
    [TOPIC_RETRACTION] = {take_retraction},
    [TOPIC_UNRECEIVED] = {take_unreceived},
    [TOPIC_DEPENDENCY_QUERY] = {answer_dependency_query},
    [TOPIC_DEPENDENCY_ANSWER] = {take_dependency_answer},
    [TOPIC_EDGES_QUERY] = {answer_edges_query},
    [TOPIC_EDGES] = {take_edges},
    [TOPIC_RELEASE] = {take_release},
    [TOPIC_POSITION_QUERY] = {answer_position_query},
    [TOPIC_POSITION] = {take_position},
    [TOPIC_PRECONDITION] = {take_precondition},
    [TOPIC_ENDED_COUNT] = {take_ended_count},
    [TOPIC_CYCLE_PROBE] = {take_cycle_probe},
    [TOPIC_BEGUN_QUERY] = {answer_begun_query},
    [TOPIC_BEGUN_ANSWER] = {take_begun_answer},
    [TOPIC_FILE_CLOCK] = {take_file_clock},
    [TOPIC_CONSISTENCY] = {take_consistency_message, .unblocks = true},
    [TOPIC_RMA_ACCESSES] = {take_rma_accesses, .unblocks = true},
    [TOPIC_RMA_ACK] = {take_rma_ack, .unblocks = true},
    [TOPIC_RMA_NOTIFICATION] = {take_rma_notification, .unblocks = true},
    [TOPIC_RMA_SUSPECT] = {take_rma_suspect},
#if LIBRARY_HAS_SESSIONS
    [TOPIC_PARTITION_NANS] = {take_partition_nans},
#endif
};

Answerer *const answerers[QUESTION_COUNT] = {
    [QUESTION_RECEIVED] = may_be_received,
#if LIBRARY_HAS_SESSIONS // partitioned transfers came with them
    [QUESTION_PARTITIONS] = has_reached_round,
#endif
    [QUESTION_COLLECTIVES] = has_joined_check,
    [QUESTION_ONE_SIDED] = holds_no_conflicting_lock,
};
