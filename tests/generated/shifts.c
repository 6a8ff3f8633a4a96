// shifts.c: every rank sends to the rank some way to its right: at once, by persistent requests, or in partitions.
#include "data.h"

typedef struct {
  int left, right, tag;
  Buffer out, in;
} Shift;

// The buffers hold a multiple of `parts` elements.
static Shift draw_shift(Step *step, const Type *type, const Type *received, int parts, int rounds) {
  int me = step->comm.me, size = step->comm.size, distance = size > 1 ? between(&step->shared, 1, size - 1) : 0;
  int count = parts * draw_count(step, type, parts * rounds * size);
  describe(step, "%d rounds of %d x %s", rounds, count, type->name);
  return (Shift){(me + size - distance) % size, (me + distance) % size, step_tag(step, TAG_DATA, 0),
                 buffer_unset(step, type, count), buffer_unset(step, received, count)};
}

static void begin_round(Step *step, const Shift *shift, int round) {
  fill(shift->out, key_between(step, step->comm.me, round));
  if (shift->left != MPI_PROC_NULL) expect(step, shift->in, (Contents){.key = key_between(step, shift->left, round)});
}

static void end_round(Step *step) {
  complete(&step, 1);
  verify_expected(step);
}

// The program may free a datatype or a communicator that pending operations still use.
static void shift_by_freed_handles(Step *step, const Shift *shift) {
  MPI_Datatype type;
  MPI_Comm comm;
  MPI_Type_dup(shift->in.type->handle, &type);
  MPI_Comm_dup(step->comm.handle, &comm);
  MPI_Irecv(shift->in.start, shift->in.count, type, shift->left, shift->tag, comm, pending_request(step));
  MPI_Isend(DATA(shift->out), shift->right, shift->tag, comm, pending_request(step));
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
}

static void shift_packed(Step *step, const Shift *shift) {
  MPI_Comm comm = step->comm.handle;
  int size, packed = 0, unpacked = 0;
  MPI_Pack_size(shift->out.count, shift->out.type->handle, comm, &size);
  void *out = step_alloc(step, size), *in = step_alloc(step, size);
  MPI_Pack(DATA(shift->out), out, size, &packed, comm);
  MPI_Sendrecv(out, packed, MPI_PACKED, shift->right, shift->tag, in, size, MPI_PACKED, shift->left, shift->tag, comm,
               MPI_STATUS_IGNORE);
  if (shift->left != MPI_PROC_NULL) MPI_Unpack(in, size, &unpacked, DATA(shift->in), comm);
}

void start_shift(Step *step) {
  enum { SENDRECV, REPLACE, PACKED, FREED_HANDLES, WAYS } way = below(&step->shared, WAYS - step->script->shares_comm);
  const Type *type = type_draw(step);
  Shift shift = draw_shift(step, type, way == REPLACE ? type : type_like(step, type), 1, 1);
  describe(step, "by %s", (const char *[]){"MPI_Sendrecv", "MPI_Sendrecv_replace", "MPI_Pack", "freed handles"}[way]);
  if (one_in(&step->shared, 3)) { // a line in place of a ring
    if (shift.left >= step->comm.me) shift.left = MPI_PROC_NULL;
    if (shift.right <= step->comm.me) shift.right = MPI_PROC_NULL;
  }
  if (way == REPLACE) shift.in = shift.out;
  begin_round(step, &shift, 0);
  MPI_Comm comm = step->comm.handle;
  int tag = shift.tag;
  switch (way) {
  case SENDRECV:
    MPI_Sendrecv(DATA(shift.out), shift.right, tag, DATA(shift.in), shift.left, tag, comm, MPI_STATUS_IGNORE);
    break;
  case REPLACE: MPI_Sendrecv_replace(DATA(shift.in), shift.right, tag, shift.left, tag, comm, MPI_STATUS_IGNORE); break;
  case PACKED: shift_packed(step, &shift); break;
  default: shift_by_freed_handles(step, &shift);
  }
}

// The last round is left pending, and its completion frees the requests.
static void start_round(Step *step, MPI_Request requests[2], bool is_last) {
  MPI_Startall(2, requests);
  for (int i = 0; i < 2; i++) *APPEND(step->pending) = (Pending){.request = requests[i], .kept = !is_last};
}

void start_persistent(Step *step) {
  const Type *type = type_draw(step);
  int rounds = draw_size(&step->shared, 300);
  Shift shift = draw_shift(step, type, type_like(step, type), 1, rounds);
  MPI_Request requests[2];
  MPI_Recv_init(DATA(shift.in), shift.left, shift.tag, step->comm.handle, &requests[0]);
  (one_in(&step->own, 3) ? MPI_Ssend_init : MPI_Send_init)(DATA(shift.out), shift.right, shift.tag, step->comm.handle,
                                                           &requests[1]);
  for (int round = 0; round < rounds; round++) {
    if (round) end_round(step);
    begin_round(step, &shift, round);
    start_round(step, requests, round == rounds - 1);
  }
}

#if MPI_VERSION >= 4
void start_partitioned(Step *step) {
  const Type *type = type_draw(step);
  int rounds = between(&step->shared, 1, 3), parts = draw_size(&step->shared, 1000);
  Shift shift = draw_shift(step, type, type, parts, rounds);
  if (DEFECT_PERSISTENT_IN_LISTS) step->unusable = 1 << TESTALL;
  int each = shift.out.count / parts;
  MPI_Comm comm = step->comm.handle;
  MPI_Request requests[2];
  MPI_Precv_init(shift.in.start, parts, each, type->handle, shift.left, shift.tag, comm, MPI_INFO_NULL, &requests[0]);
  MPI_Psend_init(shift.out.start, parts, each, type->handle, shift.right, shift.tag, comm, MPI_INFO_NULL, &requests[1]);
  for (int round = 0; round < rounds; round++) {
    if (round) end_round(step);
    begin_round(step, &shift, round);
    start_round(step, requests, round == rounds - 1);
    int singly = between(&step->own, 0, parts);
    if (singly < parts) MPI_Pready_range(singly, parts - 1, requests[1]);
    while (singly--) MPI_Pready(singly, requests[1]);
    if (!one_in(&step->shared, 2)) continue;
    for (int arrived; MPI_Parrived(requests[0], 0, &arrived), !arrived;) pause_polling(step, DEFECT_IDLE_PARRIVED);
    verify(step, part_of(shift.in, 0, each), (Contents){.key = key_between(step, shift.left, round)});
  }
}
#else
void start_partitioned(Step *step) { start_persistent(step); }
#endif
