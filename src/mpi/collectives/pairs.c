// Each rank has a value that it tells each other rank, and one that it expects from it. The balance checks all pairs
// at once; only if that is not zero do the values themselves travel, to find a pair to show.
#include "mpi/collectives/pairs.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  ConsistencyCheck check;
  Fault fault;
  unsigned flags;
  struct {
    uint64_t told, expected;
  } with[]; // by flat rank
} Pairs;

typedef struct {
  int32_t sender; // a flat rank
  StackId stack;
  uint64_t told;
} PairValue;

// ---- What each call states ----

static void state_to_own_group(Pairs *pairs, uint64_t value) {
  const CollectiveContext *context = &pairs->check.context;
  int count = context->members->local.count, rank = context->flat_rank - context->local_first;
  pairs->with[context->local_first + (rank + 1) % count].told = value;
  pairs->with[context->local_first + (rank + count - 1) % count].expected = value;
}

static void state_edges(Pairs *pairs, const Call *call) {
  for (size_t i = 0; i < (size_t)arg(call, ARG_outdegree); i++)
    pairs->with[arg_element(call, ARG_destinations, i)].told++;
  for (size_t i = 0; i < (size_t)arg(call, ARG_indegree); i++)
    pairs->with[arg_element(call, ARG_sources, i)].expected++;
}

// Ranks may pass different groups, so long as all members of a group pass that very group.
static void state_group(Pairs *pairs, const Call *call) {
  const Handle *chosen = arg_handle(call, ARG_group);
  if (chosen->rank == MPI_UNDEFINED || !chosen->size) return;
  int *ranks = NEW(int, 2 * (size_t)chosen->size), *in_comm = ranks + chosen->size;
  for (int i = 0; i < chosen->size; i++) ranks[i] = i;
  MPI_Group all;
  REAL(MPI_Comm_group)(ARG_AS(MPI_Comm, call, ARG_comm), &all);
  REAL(MPI_Group_translate_ranks)((MPI_Group)chosen->value, chosen->size, ranks, all, in_comm);
  REAL(MPI_Group_free)(&all);
  uint64_t hash = 0;
  for (int i = 0; i < chosen->size; i++) hash = hash_mix(hash + (uint64_t)in_comm[i] + 1);
  for (int i = 0; i < chosen->size; i++) {
    int flat_rank = pairs->check.context.local_first + in_comm[i];
    pairs->with[flat_rank].told = pairs->with[flat_rank].expected = hash;
  }
  rs_private_free(ranks);
}

// Folders may be mounted or spelt differently from rank to rank, and "ufs:" may lead, so only the last name counts.
static void state_file(Pairs *pairs, const Call *call) {
  char resolved[PATH_MAX];
  const char *path = arg_pointer(call, ARG_filename), *colon = strchr(path, ':');
  if (colon) path = colon + 1;
  if (realpath(path, resolved)) path = resolved;
  uint64_t hash = 0;
  for (; *path; path++) hash = *path == '/' || *path == ':' ? 0 : hash_mix(hash + (uint8_t)*path);
  state_to_own_group(pairs, hash);
}

static void state_side(Pairs *pairs, const Call *call) { state_to_own_group(pairs, arg(call, ARG_high) != 0); }

static const struct {
  FunctionId function;
  void (*state)(Pairs *pairs, const Call *call);
  Fault fault;
  unsigned flags; // the job ends if the library could hang in the call
} rules[] = {
    {ID_MPI_Dist_graph_create_adjacent, state_edges, FAULT_EDGES_DIFFER, 0},
    {ID_MPI_Comm_create, state_group, FAULT_GROUPS_DIFFER, FINDING_ENDS_JOB},
    {ID_MPI_File_open, state_file, FAULT_FILES_DIFFER, 0},
    {ID_MPI_Intercomm_merge, state_side, FAULT_SIDES_DIFFER, FINDING_ENDS_JOB},
};

// ---- Comparing ----

static uint64_t term(int from, int to, uint64_t value) {
  return value ? hash_mix(hash_mix((uint64_t)from << 32 | (uint32_t)to) + value) : 0;
}

static int send_values(ConsistencyCheck *check) {
  const CollectiveContext *context = &check->context;
  if (!check->totals.balance) return 0;
  for (int flat_rank = 0; flat_rank < context->size; flat_rank++) {
    PairValue pair = {context->flat_rank, check->stack, ((Pairs *)check)->with[flat_rank].told};
    channel_share_stack(context_world_rank(context, flat_rank), check->stack);
    consistency_send(check, flat_rank, range_at(&pair, sizeof pair), (Range){0});
  }
  return context->size;
}

static void compare_value(ConsistencyCheck *check, int from, const void *bytes, size_t size __attribute__((unused))) {
  const Pairs *pairs = (Pairs *)check;
  const PairValue *pair = bytes;
  uint64_t expected = pairs->with[pair->sender].expected;
  // Of a member and a rank that left it out of its group, the member reports.
  if (pair->told == expected || (pairs->fault == FAULT_GROUPS_DIFFER && !expected)) return;
  Finding finding = {.fault = pairs->fault, .flags = pairs->flags};
  if (pairs->fault == FAULT_EDGES_DIFFER)
    finding.numbers[1] = (int64_t)expected, finding.numbers[2] = (int64_t)pair->told;
  consistency_raise(check, &finding, from, from == world.rank ? 0 : channel_stack_from(from, pair->stack));
}

ConsistencyCheck *pairs_check_new(Call *call, const CollectiveContext *context) {
  static const ConsistencyKind kind = {.counted = send_values, .receive = compare_value};
  size_t row = 0;
  while (row < COUNT_OF(rules) && rules[row].function != call->contract->id) row++;
  if (row == COUNT_OF(rules)) return consistency_new(call, context, NULL, sizeof(ConsistencyCheck));
  Pairs *pairs =
      (Pairs *)consistency_new(call, context, &kind, sizeof *pairs + (size_t)context->size * sizeof *pairs->with);
  pairs->fault = rules[row].fault;
  pairs->flags = rules[row].flags;
  rules[row].state(pairs, call);
  for (int other = 0; other < context->size; other++)
    pairs->check.totals.balance += term(context->flat_rank, other, pairs->with[other].told) -
                                   term(other, context->flat_rank, pairs->with[other].expected);
  return &pairs->check;
}
