// communicators.c: makes a communicator, which later steps use until this one is due.
#include "script.h"

Comm comm_from(MPI_Comm handle) {
  Comm comm = {.handle = handle};
  MPI_Comm_rank(handle, &comm.me);
  MPI_Comm_size(handle, &comm.size);
  return comm;
}

int rank_of(const Comm *comm, int member) { return member < comm->second_group ? member : member - comm->second_group; }

bool connected(const Comm *comm, int from, int to) {
  return !comm->second_group || (from < comm->second_group) != (to < comm->second_group);
}

int list_peers(const Comm *comm, int *members) {
  int count = 0;
  for (int member = 0; member < comm->size; member++)
    if (connected(comm, comm->me, member)) members[count++] = member;
  return count;
}

static void make_intercommunicator(Step *step) {
  Comm comm = step->comm;
  int second = between(&step->shared, 1, comm.size - 1);
  MPI_Comm local, both;
  MPI_Comm_split(comm.handle, comm.me >= second, 0, &local);
  MPI_Intercomm_create(local, 0, comm.handle, comm.me < second ? second : 0, step_tag(step, TAG_CONTROL, 0), &both);
  MPI_Comm_free(&local);
  step->made = comm;
  step->made.handle = *APPEND(step->comms) = both;
  step->made.second_group = second;
}

static MPI_Comm make_from_group(Step *step, bool members_only) {
  int ranks[MOST_RANKS], count = 0, left_out = below(&step->shared, step->comm.size + 1);
  for (int rank = step->comm.size; rank--;)
    if (rank != left_out) ranks[count++] = rank;
  MPI_Group all, some;
  MPI_Comm made = MPI_COMM_NULL;
  if (!count) return made;
  MPI_Comm_group(step->comm.handle, &all);
  MPI_Group_incl(all, count, ranks, &some);
  if (!members_only) MPI_Comm_create(step->comm.handle, some, &made);
  else if (step->comm.me != left_out)
    MPI_Comm_create_group(step->comm.handle, some, step_tag(step, TAG_CONTROL, 0), &made);
  MPI_Group_free(&some);
  MPI_Group_free(&all);
  return made;
}

void start_communicator(Step *step) {
  static const char *const names[] = {"dup", "idup", "split", "split_type", "create", "create_group", "intercomm"};
  enum { DUP, IDUP, SPLIT, SPLIT_TYPE, CREATE, CREATE_GROUP, INTER } way = below(&step->shared, INTER + 2);
  if (way >= INTER) way = step->comm.size > 1 ? INTER : DUP;
  if (DEFECT_SUBGROUPS_IN_THREADS && step->script->thread && way > IDUP) way = SPLIT_TYPE;
  describe(step, "by %s", names[way]);
  MPI_Comm parent = step->comm.handle, made;
  switch (way) {
  case DUP: MPI_Comm_dup(parent, &made); break;
  case IDUP:
    if (one_in(&step->shared, 3) && !DEFECT_PENDING_IDUP) { // left pending, while later steps use the parent
      MPI_Comm_idup(parent, APPEND(step->comms), pending_request(step));
      step->made = step->comm;
      return;
    }
    MPI_Comm_idup(parent, &made, pending_request(step));
    complete(&step, 1);
    break;
  case SPLIT:
    MPI_Comm_split(parent, one_in(&step->own, 8) ? MPI_UNDEFINED : one_in(&step->own, 3), below(&step->own, 3), &made);
    break;
  case SPLIT_TYPE: MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, below(&step->own, 3), MPI_INFO_NULL, &made); break;
  case INTER: make_intercommunicator(step); return;
  default: made = make_from_group(step, way == CREATE_GROUP);
  }
  step->made = step_keep_comm(step, made);
}
