#include "mpi/chapters/communicators.h"
#include "mpi/chapters/elements.h"
#include "mpi/collectives/consistency.h"
#include "mpi/core/errors.h"
#include "mpi/core/events.h"
#include "mpi/requests/request.h"
#include <stdio.h>

void reject_communicator(Call *call, const char *why) {
  Finding finding = {.fault = FAULT_UNSUITABLE_ARGUMENT,
                     .texts = {[1] = call->scope->constant ? call->scope->constant : "the communicator", why}};
  handle_relate(&finding, call->scope);
  call_raise_recoverable(call, &finding);
}

void require_intercommunicator(Call *call) {
  if (!call->scope->is_inter) reject_communicator(call, "is no intercommunicator");
}

void require_intracommunicator(Call *call) {
  if (call->scope->is_inter) reject_communicator(call, "is an intercommunicator");
}

static void reject_rank(Call *call, Name array, Word index, Word limit) {
  char why[MAX_TEXT];
  snprintf(why, sizeof why, "is not from 0 to %lld", (long long)limit - 1);
  reject_element(call, array, index, why);
}

bool check_ranks_below(Call *call, Name array, Word length, Word limit) {
  for (Word i = 0; i < length && !call->rejected; i++) {
    Word rank = arg_element(call, array, i);
    if (rank < 0 || rank >= limit) reject_rank(call, array, i, limit);
  }
  return !call->rejected;
}

void check_chosen_ranks(Call *call) {
  if (!check_ranks_below(call, ARG_ranks, arg(call, ARG_n), call->scope->size)) return;
  bool *chosen = NEW(bool, call->scope->size + 1);
  for (Word i = 0; i < arg(call, ARG_n) && !call->rejected; i++) {
    Word rank = arg_element(call, ARG_ranks, i);
    if (chosen[rank]) reject_element(call, ARG_ranks, i, "is listed twice");
    chosen[rank] = true;
  }
  rs_private_free(chosen);
}

void check_translated_ranks(Call *call) {
  for (Word i = 0; i < arg(call, ARG_n) && !call->rejected; i++) {
    Word rank = arg_element(call, ARG_ranks1, i);
    if (rank != MPI_PROC_NULL && (rank < 0 || rank >= call->scope->size))
      reject_rank(call, ARG_ranks1, i, call->scope->size);
  }
}

void check_subgroup(Call *call) {
  MPI_Group members, outsiders;
  int count = 0;
  if (REAL(MPI_Comm_group)(ARG_AS(MPI_Comm, call, ARG_comm), &members) != MPI_SUCCESS) return;
  if (REAL(MPI_Group_difference)(ARG_AS(MPI_Group, call, ARG_group), members, &outsiders) == MPI_SUCCESS) {
    REAL(MPI_Group_size)(outsiders, &count);
    if (outsiders != MPI_GROUP_EMPTY) REAL(MPI_Group_free)(&outsiders);
  }
  REAL(MPI_Group_free)(&members);
  if (count) reject_communicator(call, "lacks some ranks of the group");
}

typedef struct {
  Request request;
  uint64_t context, sequence; // of its check
} Duplication;

static void describe_duplication(Request *request, Dependencies *dependencies, bool added __attribute__((unused))) {
  const Duplication *duplication = (Duplication *)request;
  consistency_describe_call(duplication->context, duplication->sequence, dependencies);
}

static void stop_duplicating(Request *request __attribute__((unused))) { wait_count_duplications(-1); }

int start_duplicating(Call *call) {
  static const RequestKind duplicating = {.describe = describe_duplication, .destroy = stop_duplicating};
  Duplication *duplication = (Duplication *)request_new(call, &duplicating, sizeof *duplication);
  const CollectiveContext *context = context_of(call->scope);
  if (context) duplication->context = context->id, duplication->sequence = context->calls - 1;
  wait_count_duplications(1);
  return request_issue(call, &duplication->request, call_real(call));
}

void mark_spawn_codes(Call *call) {
  const Handle *children = arg_handle(call, ARG_newcomm);
  const int *codes = arg_pointer(call, ARG_errcodes);
  if (children && codes != MPI_ERRCODES_IGNORE)
    rs_mark_defined(range_at(codes, (size_t)children->peers * sizeof *codes));
}

// The parent is there from the start, so the program need not free it.
void adopt_parent(Call *call) {
  MPI_Comm parent = *(MPI_Comm *)arg_pointer(call, ARG_parent);
  if (parent == MPI_COMM_NULL || handle_find(HANDLE_COMM, (Word)parent)) return;
  Handle *handle = handle_adopt(HANDLE_COMM, (Word)parent, NULL);
  catch_fatal_errors(parent);
  on_handle_made(call, handle);
}
