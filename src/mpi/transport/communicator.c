#include "mpi/transport/communicator.h"
#include "base/table.h"
#include "mpi/transport/connection.h"
#include <sched.h>
#include <string.h>

static const uint64_t NONZERO = 1ULL << 63;
static uint64_t ids_offered;

const Communicator *communicator_of(const Handle *comm) {
  static bool told;
  const Communicator *known = channel_is_open() ? comm->communicator : NULL;
  if (!known && !__atomic_exchange_n(&told, true, __ATOMIC_RELAXED))
    rs_incomplete("a communicator reaches processes outside MPI_COMM_WORLD, or was made where ranksan could not see "
                  "it; its messages and collectives were not matched across ranks");
  return known;
}

// ---- Members ----

bool members_of_group(MPI_Group group, Members *members) {
  *members = (Members){0};
  REAL(MPI_Group_size)(group, &members->count);
  if (!members->count) return true;
  int *ranks = NEW(int, members->count), *table = NEW(int, members->count);
  for (int i = 0; i < members->count; i++) ranks[i] = i;
  bool inside = REAL(MPI_Group_translate_ranks)(group, members->count, ranks, connection_group(), table) == MPI_SUCCESS;
  rs_private_free(ranks);
  members->first = table[0];
  members->stride = members->count > 1 ? table[1] - table[0] : 1;
  bool even = true;
  for (int i = 0; i < members->count; i++) {
    inside &= table[i] != MPI_UNDEFINED;
    even &= table[i] == members->first + (int64_t)i * members->stride;
  }
  if (inside && !even) members->table = table;
  else rs_private_free(table);
  return inside;
}

void members_free(Members *members) {
  rs_private_free(members->table);
  members->table = NULL;
}

static Members copy_members(Members members) {
  size_t size = members.count * sizeof(int);
  if (members.table) members.table = memcpy(rs_private_alloc(size), members.table, size);
  return members;
}

static bool read_members(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group *), Members *members) {
  MPI_Group group;
  get_group(comm, &group);
  bool inside = members_of_group(group, members);
  REAL(MPI_Group_free)(&group);
  return inside;
}

// ---- Ids ----

static uint64_t fresh_id(void) {
  return hash_words(world.rank, __atomic_add_fetch(&ids_offered, 1, __ATOMIC_RELAXED)) | NONZERO;
}

// Every member is inside the call that made the communicator, so this cannot take part in a deadlock.
static uint64_t largest_offer(MPI_Comm comm, uint64_t offer) {
  int64_t own = (int64_t)offer, largest; // signed, as some libraries compare unsigned values wrongly
  MPI_Request request;
  REAL(MPI_Iallreduce)(&own, &largest, 1, MPI_INT64_T, MPI_MAX, comm, &request);
  for (int done = 0; REAL(MPI_Test)(&request, &done, MPI_STATUS_IGNORE), !done; sched_yield()) channel_serve();
  return (uint64_t)largest;
}

// A reduction over an intercommunicator gives each group the other's result, so a second one gives it its own.
static uint64_t agree_on_id(const Handle *handle) {
  MPI_Comm comm = (MPI_Comm)handle->value;
  if (handle->size == 1 && !handle->is_inter) return fresh_id();
  uint64_t id = largest_offer(comm, fresh_id());
  return (handle->is_inter ? id + largest_offer(comm, id) : id) | NONZERO;
}

// ---- Life cycle ----

void communicator_free(Communicator *known) {
  if (!known) return;
  members_free(&known->local);
  members_free(&known->peers);
  rs_private_free(known);
}

static Communicator *with_members(uint64_t id, Members local, Members peers) {
  Communicator *known = NEW(Communicator, 1);
  *known = (Communicator){id, copy_members(local), copy_members(peers)};
  return known;
}

// All members duplicate a communicator in the same order, so this takes no message, which MPI_Comm_idup could not wait
// for.
static Communicator *identify_duplicate(Communicator *parent) {
  if (!parent) return NULL;
  return with_members(hash_words(parent->id, ++parent->duplicates) | NONZERO, parent->local, parent->peers);
}

static Communicator *identify_by_groups(const Handle *handle) {
  MPI_Comm comm = (MPI_Comm)handle->value;
  Communicator *made = NEW(Communicator, 1);
  bool inside = read_members(comm, REAL(MPI_Comm_group), &made->local);
  if (handle->is_inter) inside &= read_members(comm, REAL(MPI_Comm_remote_group), &made->peers);
  else made->peers = copy_members(made->local);
  if (!inside) {
    communicator_free(made);
    return NULL;
  }
  made->id = agree_on_id(handle);
  return made;
}

// A program that has only sessions has no MPI_COMM_WORLD; the first communicator of all its processes stands in.
static void connect_sessions(const Call *call, const Handle *handle) {
  if (channel_is_open() || handle->is_inter || handle->size != world.size || has_arg(call, ARG_request)) return;
  MPI_Comm everyone;
  REAL(MPI_Comm_split)((MPI_Comm)handle->value, 0, world.rank, &everyone);
  connection_open(everyone);
}

Communicator *communicator_new(Call *call, const Handle *handle) {
  Members everyone = {.count = world.size, .stride = 1}, alone = {.count = 1, .first = world.rank};
  if (handle->value == (Word)MPI_COMM_WORLD) return with_members(NONZERO, everyone, everyone);
  if (handle->value == (Word)MPI_COMM_SELF) return with_members(fresh_id(), alone, alone);
  connect_sessions(call, handle);
  if (!channel_is_open()) return NULL;
  if (call_is(call, TRAIT_DUPLICATES)) return identify_duplicate(call->scope ? call->scope->communicator : NULL);
  return identify_by_groups(handle);
}
