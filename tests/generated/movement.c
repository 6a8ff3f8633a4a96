// movement.c: the collectives that move blocks of data unchanged, among all ranks or among neighbours.
#include "collective.h"

typedef enum { SAME, VARIED, TYPED } Counts; // the plain, the v and the w form

typedef struct {
  Step *step;
  const Type *sent, *received;
  int count;
  Counts counts;
  bool same_to_all; // a rank sends one block, to all that receive from it
  bool in_place;
} Movement;

// One side of the call on this rank.
typedef struct {
  char *start;
  int count; // of the first block
  MPI_Datatype type;
  int counts[MOST_RANKS], places[MOST_RANKS], offsets[MOST_RANKS];
  MPI_Aint wide_offsets[MOST_RANKS];
  MPI_Datatype types[MOST_RANKS];
  Buffer blocks[MOST_RANKS];
} Side;

#define PLAIN(side) (side)->start, (side)->count, (side)->type
#define V(side) (side)->start, (side)->counts, (side)->places, (side)->type
#define W(side, offsets) (side)->start, (side)->counts, (side)->offsets, (side)->types

static uint64_t block_key(const Movement *m, int from, int to) {
  return key_between(m->step, from, m->same_to_all ? 0 : to);
}

static int block_count(const Movement *m, int from, int to) {
  if (m->counts == SAME) return m->count;
  bool swap = m->in_place && !m->same_to_all && from > to; // in place, what goes and what comes have one size
  int count = (int)((swap ? block_key(m, to, from) : block_key(m, from, to)) % (m->count + 1));
  return DEFECT_EMPTY_BLOCK_IN_PLACE && m->in_place && !m->same_to_all && !count ? 1 : count;
}

static Side *lay_out(const Movement *m, bool sending, const int *peers, int count) {
  Step *step = m->step;
  const Type *type = sending ? m->sent : m->received;
  Side *side = step_alloc(step, sizeof *side);
  int me = step->comm.me, end = 0;
  bool backwards = m->counts != SAME && one_in(&step->own, 2);
  for (int n = 0; n < count; n++) {
    int i = backwards ? count - 1 - n : n;
    side->counts[i] = sending ? block_count(m, me, peers[i]) : block_count(m, peers[i], me);
    side->places[i] = end + (m->counts != SAME && count > 1 ? below(&step->own, 2) : 0);
    side->wide_offsets[i] = side->offsets[i] = side->places[i] * type->extent;
    side->types[i] = type->handle;
    end = side->places[i] + side->counts[i];
  }
  Buffer all = buffer_unset(step, type, end);
  side->start = all.start;
  side->count = count ? side->counts[0] : m->counts == SAME ? m->count : 0;
  side->type = type->handle;
  for (int i = 0; i < count; i++) {
    side->blocks[i] = part_of(all, side->places[i], side->counts[i]);
    if (peers[i] == NOBODY) continue;
    if (sending) fill(side->blocks[i], block_key(m, me, peers[i]));
    else expect(step, side->blocks[i], (Contents){.key = block_key(m, peers[i], me)});
  }
  return side;
}

static Movement draw_movement(Step *step, Counts most, bool same_to_all, bool may_be_in_place) {
  Movement m = {.step = step, .sent = type_draw(step), .same_to_all = same_to_all};
  m.received = type_like(step, m.sent);
  m.count = draw_count(step, m.sent, step->comm.size * step->comm.size);
  m.counts = between(&step->shared, SAME, most);
  m.in_place = may_be_in_place && !step->comm.second_group && one_in(&step->shared, 3);
  describe(step, "%d x %s, received as %s%s", m.count, m.sent->name, m.received->name, m.in_place ? ", in place" : "");
  return m;
}

static void broadcast(Step *step) {
  const Comm *comm = &step->comm;
  Movement m = draw_movement(step, SAME, true, false);
  int root = below(&step->shared, comm->size), blocks = comm->me == root || connected(comm, comm->me, root);
  m.count *= m.count > 8 ? comm->size : 1;
  Side *side = lay_out(&m, comm->me == root, &root, blocks);
  step->only_blocking = DEFECT_IBCAST_BETWEEN_GROUPS && comm->second_group;
  COLLECTIVE(step, Bcast, Ibcast, PLAIN(side), root_argument(comm, root), comm->handle);
}

static void gather(Step *step) {
  const Comm *comm = &step->comm;
  Movement m = draw_movement(step, VARIED, true, true);
  int peers[MOST_RANKS], count = list_peers(comm, peers), root = below(&step->shared, comm->size);
  Side *out = lay_out(&m, true, &root, connected(comm, comm->me, root));
  Side *in = lay_out(&m, false, peers, comm->me == root ? count : 0);
  if (m.in_place && comm->me == root) out->start = MPI_IN_PLACE, fill(in->blocks[root], block_key(&m, root, root));
  root = root_argument(comm, root);
  if (m.counts == SAME) COLLECTIVE(step, Gather, Igather, PLAIN(out), PLAIN(in), root, comm->handle);
  else COLLECTIVE(step, Gatherv, Igatherv, PLAIN(out), V(in), root, comm->handle);
}

static void scatter(Step *step) {
  const Comm *comm = &step->comm;
  Movement m = draw_movement(step, VARIED, false, true);
  int peers[MOST_RANKS], count = list_peers(comm, peers), root = below(&step->shared, comm->size);
  bool stays = m.in_place && comm->me == root;
  Side *out = lay_out(&m, true, peers, comm->me == root ? count : 0);
  Side *in = lay_out(&m, false, &root, connected(comm, comm->me, root) && !stays);
  if (stays) in->start = MPI_IN_PLACE;
  root = root_argument(comm, root);
  if (m.counts == SAME) COLLECTIVE(step, Scatter, Iscatter, PLAIN(out), PLAIN(in), root, comm->handle);
  else COLLECTIVE(step, Scatterv, Iscatterv, V(out), PLAIN(in), root, comm->handle);
}

static void gather_to_all(Step *step) {
  const Comm *comm = &step->comm;
  Movement m = draw_movement(step, VARIED, true, true);
  int peers[MOST_RANKS], count = list_peers(comm, peers);
  Side *out = lay_out(&m, true, peers, 1), *in = lay_out(&m, false, peers, count);
  if (m.in_place) out->start = MPI_IN_PLACE, fill(in->blocks[comm->me], block_key(&m, comm->me, 0));
  if (m.counts == SAME) COLLECTIVE(step, Allgather, Iallgather, PLAIN(out), PLAIN(in), comm->handle);
  else COLLECTIVE(step, Allgatherv, Iallgatherv, PLAIN(out), V(in), comm->handle);
}

static void all_to_all(Step *step) {
  const Comm *comm = &step->comm;
  Movement m = draw_movement(step, TYPED, false, true);
  int peers[MOST_RANKS], count = list_peers(comm, peers);
  Side *out = lay_out(&m, true, peers, count), *in = lay_out(&m, false, peers, count);
  if (m.in_place) out->start = MPI_IN_PLACE;
  for (int i = 0; m.in_place && i < count; i++) fill(in->blocks[i], block_key(&m, comm->me, i));
  if (m.counts == SAME) COLLECTIVE(step, Alltoall, Ialltoall, PLAIN(out), PLAIN(in), comm->handle);
  else if (m.counts == VARIED) COLLECTIVE(step, Alltoallv, Ialltoallv, V(out), V(in), comm->handle);
  else COLLECTIVE(step, Alltoallw, Ialltoallw, W(out, offsets), W(in, offsets), comm->handle);
}

static void barrier(Step *step) { COLLECTIVE(step, Barrier, Ibarrier, step->comm.handle); }

void start_movement(Step *step) {
  static void (*const calls[])(Step *) = {barrier, broadcast,     broadcast,  gather,
                                          scatter, gather_to_all, all_to_all, all_to_all};
  calls[below(&step->shared, LENGTH(calls))](step);
}

typedef struct {
  int sources[MOST_RANKS], targets[MOST_RANKS], source_count, target_count;
} Neighbours;

static MPI_Comm make_grid(Step *step, Neighbours *n) {
  int dimensions = between(&step->shared, 1, 2), sizes[2] = {0}, periodic[2];
  for (int d = 0; d < dimensions; d++) periodic[d] = one_in(&step->shared, 2);
  MPI_Comm grid;
  MPI_Dims_create(step->comm.size, dimensions, sizes);
  MPI_Cart_create(step->comm.handle, dimensions, sizes, periodic, false, &grid);
  for (int d = 0; d < dimensions; d++) MPI_Cart_shift(grid, d, 1, &n->sources[2 * d], &n->sources[2 * d + 1]);
  n->source_count = n->target_count = 2 * dimensions;
  for (int i = 0; i < n->source_count; i++)
    n->targets[i] = n->sources[i] = n->sources[i] == MPI_PROC_NULL ? NOBODY : n->sources[i];
  return grid;
}

static MPI_Comm make_graph(Step *step, Neighbours *n) {
  for (int from = 0; from < step->comm.size; from++)
    for (int to = 0; to < step->comm.size; to++) {
      if (one_in(&step->shared, 3)) continue;
      if (from == step->comm.me) n->targets[n->target_count++] = to;
      if (to == step->comm.me) n->sources[n->source_count++] = from;
    }
  static const int weights[MOST_RANKS];
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(step->comm.handle, n->source_count, n->sources, weights, n->target_count, n->targets,
                                 weights, MPI_INFO_NULL, false, &graph);
  return graph;
}

void start_neighbours(Step *step) {
  Neighbours n = {0};
  bool is_grid = one_in(&step->shared, 2), gathers = one_in(&step->shared, 3);
  describe(step, "in a %s", is_grid ? "grid" : "graph");
  MPI_Comm comm = step_keep_comm(step, is_grid ? make_grid(step, &n) : make_graph(step, &n)).handle;
  Movement m = draw_movement(step, gathers || (DEFECT_UNEVEN_NEIGHBOURS && !is_grid) ? VARIED : TYPED, gathers, false);
  Side *out = gathers ? lay_out(&m, true, &step->comm.me, 1) : lay_out(&m, true, n.targets, n.target_count);
  Side *in = lay_out(&m, false, n.sources, n.source_count);
  if (gathers && m.counts == SAME)
    COLLECTIVE(step, Neighbor_allgather, Ineighbor_allgather, PLAIN(out), PLAIN(in), comm);
  else if (gathers) COLLECTIVE(step, Neighbor_allgatherv, Ineighbor_allgatherv, PLAIN(out), V(in), comm);
  else if (m.counts == SAME) COLLECTIVE(step, Neighbor_alltoall, Ineighbor_alltoall, PLAIN(out), PLAIN(in), comm);
  else if (m.counts == VARIED) COLLECTIVE(step, Neighbor_alltoallv, Ineighbor_alltoallv, V(out), V(in), comm);
  else COLLECTIVE(step, Neighbor_alltoallw, Ineighbor_alltoallw, W(out, wide_offsets), W(in, wide_offsets), comm);
}
