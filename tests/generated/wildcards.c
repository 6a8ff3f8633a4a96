// wildcards.c: ranks race to send to one, which learns from each status whose message it took.
#include "data.h"

typedef enum { RECV, PROBE, MPROBE, IRECV, WAYS } Way;

typedef struct {
  const Type *type;
  int root, each, count;
} Race;

static void receive_all(Step *step) {
  const Race *race = step->state;
  if (step->comm.me != race->root) return;
  MPI_Comm comm = step->comm.handle;
  int peers[MOST_RANKS], next_tag[MOST_RANKS] = {0};
  int total = (list_peers(&step->comm, peers) - !step->comm.second_group) * race->each;
  Buffer all = buffer_unset(step, race->type, total * race->count);
  MPI_Request *requests = step_alloc(step, total * sizeof *requests);
  MPI_Status *statuses = step_alloc(step, total * sizeof *statuses);
  for (int i = 0; i < total; i++) {
    Buffer buffer = part_of(all, i * race->count, race->count);
    MPI_Status *status = &statuses[i];
    MPI_Message matched;
    requests[i] = MPI_REQUEST_NULL;
    switch (below(&step->own, WAYS)) {
    case RECV: MPI_Recv(DATA(buffer), MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status); break;
    case PROBE:
      MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status);
      MPI_Recv(DATA(buffer), status->MPI_SOURCE, status->MPI_TAG, comm, MPI_STATUS_IGNORE);
      break;
    case MPROBE:
      MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &matched, MPI_STATUS_IGNORE);
      MPI_Mrecv(DATA(buffer), &matched, status);
      break;
    default: MPI_Irecv(DATA(buffer), MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[i]);
    }
  }
  for (int i = total; i--;)
    if (requests[i] != MPI_REQUEST_NULL) MPI_Wait(&requests[i], &statuses[i]);
  for (int i = 0; i < total; i++) {
    int from = peers[statuses[i].MPI_SOURCE], tag = statuses[i].MPI_TAG;
    require(step, tag == next_tag[from]++, "message %d of member %d has overtaken another", tag, from);
    // Each sender sets another share of its messages, so a checker that pairs them wrongly sees unset values.
    verify(step, part_of(all, i * race->count, race->count / (1 + (from + tag) % 3)),
           (Contents){.key = key_between(step, from, tag)});
  }
}

void start_wildcards(Step *step) {
  step_use_private_comm(step);
  const Comm *comm = &step->comm;
  Race *race = step->state = step_alloc(step, sizeof *race);
  race->type = type_draw(step);
  race->root = below(&step->shared, comm->size);
  race->each = draw_size(&step->shared, 2000);
  race->count = draw_count(step, race->type, race->each * comm->size);
  bool late = one_in(&step->shared, 2), may_block = !late && race->each < 50;
  describe(step, "%d each of %d x %s to %d%s", race->each, race->count, race->type->name, race->root,
           late ? ", received late" : "");
  for (int tag = 0; tag < race->each && comm->me != race->root && connected(comm, comm->me, race->root); tag++) {
    Buffer buffer = buffer_unset(step, race->type, race->count);
    fill(part_of(buffer, 0, race->count / (1 + (comm->me + tag) % 3)), key_between(step, comm->me, tag));
    int root = rank_of(comm, race->root);
    if (may_block && one_in(&step->own, 2)) MPI_Send(DATA(buffer), root, tag, comm->handle);
    else MPI_Isend(DATA(buffer), root, tag, comm->handle, pending_request(step));
  }
  if (late) step->resume = receive_all;
  else receive_all(step);
}
