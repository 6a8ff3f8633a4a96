// reductions.c: the collectives that combine data, by MPI's operators and by the program's own.
#include "collective.h"

typedef struct {
  const Type *type;
  MPI_Op op;
  Contents result; // of all the operands
  int count;
  bool in_place;
} Reduction;

static void add_records(void *left, void *right, int *count, MPI_Datatype *type) {
  (void)type;
  const Record *in = left;
  for (Record *out = right; out < (Record *)right + *count; in++, out++)
    out->small += in->small, out->real += in->real, out->whole += in->whole;
}

static void keep_left_records(void *left, void *right, int *count, MPI_Datatype *type) {
  (void)type;
  const Record *in = left;
  for (Record *out = right; out < (Record *)right + *count; in++, out++)
    out->small = in->small, out->real = in->real, out->whole = in->whole;
}

static void free_operator(Step *step) { MPI_Op_free(&((Reduction *)step->state)->op); }

static void draw_operator(Step *step, Reduction *r) {
  static const MPI_Op predefined[] = {[SUM] = MPI_SUM,
                                      [MAXIMUM] = MPI_MAX,
                                      [MINIMUM] = MPI_MIN,
                                      [EXCLUSIVE_OR] = MPI_BXOR,
                                      [MAXIMUM_AND_PLACE] = MPI_MAXLOC};
  Operator by = r->result.combined_by = between(&step->shared, SUM, MAXIMUM_AND_PLACE);
  if (by == LEFTMOST || (by == SUM && one_in(&step->shared, 2))) {
    r->type = type_record(step);
    MPI_Op_create(by == SUM ? add_records : keep_left_records, by == SUM, &r->op);
    step->finish = free_operator;
    return;
  }
  r->op = predefined[by];
  if (by == MAXIMUM_AND_PLACE) r->type = type_double_int(step);
  else r->type = type_basic(step, between(&step->shared, SHORT, by == EXCLUSIVE_OR ? LONG : DOUBLE));
}

// Sets up the two buffers of a rank that gives `given` elements and gets `got`.
static void *operands(Step *step, int given, int got, bool in_place, void **result) {
  const Reduction *r = step->state;
  Buffer out = buffer_filled(step, r->type, given, step->key + step->comm.me);
  Buffer in = in_place ? part_of(out, 0, got) : buffer_unset(step, r->type, got);
  expect(step, in, r->result);
  *result = in.start;
  return in_place ? MPI_IN_PLACE : out.start;
}

static void reduce(Step *step, Reduction *r) {
  const Comm *comm = &step->comm;
  int root = below(&step->shared, comm->size);
  if (DEFECT_REDUCE_IN_PLACE && r->in_place && r->count > 64) root = 0;
  void *in, *out = operands(step, r->count, comm->me == root ? r->count : 0, r->in_place && comm->me == root, &in);
  COLLECTIVE(step, Reduce, Ireduce, out, in, r->count, r->type->handle, r->op, root_argument(comm, root), comm->handle);
}

static void reduce_to_all(Step *step, Reduction *r) {
  void *in, *out = operands(step, r->count, r->count, r->in_place, &in);
  COLLECTIVE(step, Allreduce, Iallreduce, out, in, r->count, r->type->handle, r->op, step->comm.handle);
}

static void scan(Step *step, Reduction *r) {
  bool inclusive = one_in(&step->shared, 2);
  r->result.operands = step->comm.me + inclusive;
  void *in, *out = operands(step, r->count, r->count, r->in_place, &in);
  if (!r->result.operands) step->expected.count = 0; // the first rank's result is undefined
  if (inclusive) COLLECTIVE(step, Scan, Iscan, out, in, r->count, r->type->handle, r->op, step->comm.handle);
  else COLLECTIVE(step, Exscan, Iexscan, out, in, r->count, r->type->handle, r->op, step->comm.handle);
}

static void reduce_and_scatter(Step *step, Reduction *r) {
  const Comm *comm = &step->comm;
  bool varied = one_in(&step->shared, 2);
  int *counts = step_alloc(step, comm->size * sizeof *counts), total = 0, each = r->count / comm->size + 1;
  for (int i = 0; i < comm->size; total += counts[i++]) {
    counts[i] = varied ? between(&step->shared, 0, each) : each;
    if (i == comm->me) r->result.skipped = total;
  }
  void *in, *out = operands(step, total, counts[comm->me], r->in_place, &in);
  MPI_Datatype type = r->type->handle;
  if (varied) COLLECTIVE(step, Reduce_scatter, Ireduce_scatter, out, in, counts, type, r->op, comm->handle);
  else COLLECTIVE(step, Reduce_scatter_block, Ireduce_scatter_block, out, in, each, type, r->op, comm->handle);
}

void start_reduction(Step *step) {
  static void (*const calls[])(Step *, Reduction *) = {reduce, reduce_to_all, scan, reduce_and_scatter};
  Reduction *r = step->state = step_alloc(step, sizeof *r);
  int peers[MOST_RANKS], count = list_peers(&step->comm, peers);
  *r = (Reduction){.result = {.key = step->key, .first = peers[0], .operands = count}};
  draw_operator(step, r);
  r->count = draw_count(step, r->type, step->comm.size);
  r->in_place = !step->comm.second_group && one_in(&step->shared, 3);
  describe(step, "%d x %s by operator %d%s", r->count, r->type->name, r->result.combined_by,
           r->in_place ? ", in place" : "");
  bool scatters = !DEFECT_ORDERED_REDUCE_SCATTER || r->result.combined_by != LEFTMOST;
  calls[below(&step->shared, step->comm.second_group ? 2 : 3 + scatters)](step, r);
}
