// setup_calls.c: the consistency check of the collective calls that move none of the program's data through a
// communicator: those that make and free communicators, windows and files, collective file access, and MPI_Finalize.
#include "mpi/collectives/setup_calls.h"
#include "mpi/collectives/pairs.h"

typedef enum { UNUSED, NUMBER, TRUTH } Meaning;

// The arguments that the standard wants identical on every rank.
static const struct {
  FunctionId function;
  const char *names;
  struct {
    Meaning meaning;
    Name name, length; // `length` is `name` itself for a single value
  } arguments[3];
} identical[] = {
    {ID_MPI_Cart_create,
     "dims, periods or reorder",
     {{NUMBER, ARG_dims, ARG_ndims}, {TRUTH, ARG_periods, ARG_ndims}, {TRUTH, ARG_reorder, ARG_reorder}}},
    {ID_MPI_Graph_create, "nnodes or index", {{NUMBER, ARG_index, ARG_nnodes}}},
    {ID_MPI_Intercomm_create, "local_leader", {{NUMBER, ARG_local_leader, ARG_local_leader}}},
    {ID_MPI_File_open, "amode", {{NUMBER, ARG_amode, ARG_amode}}},
    {ID_MPI_File_set_size, "size", {{NUMBER, ARG_size, ARG_size}}},
    {ID_MPI_File_preallocate, "size", {{NUMBER, ARG_size, ARG_size}}},
    {ID_MPI_File_set_atomicity, "flag", {{TRUTH, ARG_flag, ARG_flag}}},
    {ID_MPI_File_seek_shared, "offset or whence", {{NUMBER, ARG_offset, ARG_offset}, {NUMBER, ARG_whence, ARG_whence}}},
};

static uint64_t hash_argument(const Call *call, Meaning meaning, Name name, Name length, uint64_t hash) {
  for (Word i = 0; meaning != UNUSED && i < (name == length ? 1 : arg(call, length)); i++) {
    Word value = name == length ? arg(call, name) : arg_element(call, name, (size_t)i);
    hash = hash_mix(hash + (uint64_t)(meaning == TRUTH ? value != 0 : value) + 1);
  }
  return hash;
}

static void state_arguments(ConsistencyCheck *check, const Call *call) {
  if (has_arg(call, ARG_root)) check->common.root = (int32_t)arg(call, ARG_root);
  for (size_t row = 0; row < COUNT_OF(identical); row++) {
    if (identical[row].function != call->contract->id) continue;
    check->detail_name = identical[row].names;
    for (size_t i = 0; i < COUNT_OF(identical[row].arguments); i++)
      check->common.detail = hash_argument(call, identical[row].arguments[i].meaning, identical[row].arguments[i].name,
                                           identical[row].arguments[i].length, check->common.detail);
    // A file call compares these itself, and returns an error; the others may hang.
    check->detail_ends_job = !has_arg(call, ARG_fh) && errors_are_fatal(call->scope);
  }
}

void check_setup_call(Call *call) {
  CollectiveContext *context = context_of(call->scope);
  if (!context) return;
  ConsistencyCheck *check = pairs_check_new(call, context);
  state_arguments(check, call);
  if (has_arg(call, ARG_request)) consistency_begin(check, context);
  else consistency_reach(check, context, call, false, false);
  context->made_edges_differ = call->contract->id == ID_MPI_Dist_graph_create_adjacent
                                   ? check->totals.balance != 0
                                   : context->edges_differ && call_is(call, TRAIT_DUPLICATES);
  consistency_drop(check);
}

static void meet(Call *call, CollectiveContext *context) {
  ConsistencyCheck *check = consistency_new(call, context, NULL, sizeof *check);
  consistency_reach(check, context, call, false, false);
  consistency_drop(check);
}

// A context for this call alone. The next may have the same id: the library lets none return before all have left this.
static void meet_among(Call *call, const CollectiveContext *parent, Members members, int flat_rank) {
  uint64_t id = hash_mix(hash_mix(parent->id + call->contract->id) + (uint64_t)arg(call, ARG_tag));
  for (int i = 0; i < members.count; i++) id = hash_mix(id + (uint64_t)member_at(&members, i) + 1);
  Communicator among = {id, members, members};
  meet(call, &(CollectiveContext){
                 .id = id, .comm = call->scope, .members = &among, .size = members.count, .flat_rank = flat_rank});
}

int create_among_group(Call *call) {
  const Handle *group = arg_handle(call, ARG_group);
  const CollectiveContext *parent = context_of(call->scope);
  Members members = {0};
  if (parent && group->size > 1 && group->rank != MPI_UNDEFINED && members_of_group((MPI_Group)group->value, &members))
    meet_among(call, parent, members, group->rank);
  members_free(&members);
  return call_real(call);
}

// The others wait for their leader here and not in the library, where no deadlock through them could be proved.
int create_between_leaders(Call *call) {
  const CollectiveContext *bridge = context_of(arg_handle(call, ARG_peer_comm));
  int other = bridge ? member_at(&bridge->members->peers, (int)arg(call, ARG_remote_leader)) : world.rank;
  int first = (int)smaller(world.rank, other), last = (int)larger(world.rank, other);
  if (first != last)
    meet_among(call, bridge, (Members){.count = 2, .first = first, .stride = last - first}, world.rank == last);
  if (context_of(call->scope)) meet(call, context_of(call->scope));
  return call_real(call);
}

void check_finalize_call(Call *call) {
  CollectiveContext *context =
      call->contract->id == ID_MPI_Finalize ? context_of(handle_find(HANDLE_COMM, (Word)MPI_COMM_WORLD)) : NULL;
  if (!context) return;
  ConsistencyCheck *check = consistency_new(call, context, NULL, sizeof *check);
  consistency_reach(check, context, call, false, true);
  consistency_drop(check);
}
