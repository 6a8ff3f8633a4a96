// windows.c: makes a window, and runs some epochs on it. The last may stay open until the step is due.
// A window has one slot for each origin, so only accumulates ever meet in the same bytes.
#include "data.h"

typedef enum { CREATED, ALLOCATED, SHARED, DYNAMIC, FLAVOURS } Flavour;
typedef enum { FENCE, POST_START, LOCK_ALL, LOCK, SYNCS } Sync;
// From ACCUMULATE on they need a basic type, and from FETCH_AND_ADD on they move one element a call.
typedef enum { PUT, GET, STORE, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_ADD, COMPARE_AND_SWAP, ACCESSES } Access;

typedef struct {
  MPI_Win handle;
  Flavour flavour;
  Buffer memory;
  const Type *origin_type;
  bool is_integer;
  int calls, each; // a slot is moved in `calls` pieces of `each` elements
  int unit;
  MPI_Aint bases[MOST_RANKS];
  MPI_Group group;
  // The present epoch:
  int epoch;
  Sync sync;
  Access access;
  bool by_request;
} Window;

static bool is_passive(const Window *w) { return w->sync >= LOCK_ALL; }
static bool adds(const Window *w) { return w->access == ACCUMULATE || w->access == FETCH_AND_ADD; }
static bool fetches(const Window *w) { return w->access != PUT && w->access != STORE && !adds(w); }
static int slot_size(const Window *w) { return w->calls * w->each; }
static Buffer slot(const Window *w, int origin) { return part_of(w->memory, origin * slot_size(w), slot_size(w)); }

// What `origin` writes to `target`. Sums go to slot 0, and what that held before counts as one more operand.
static uint64_t written_key(const Step *step, int origin, int target) {
  return key_between(step, ((Window *)step->state)->epoch, target) + origin;
}

static uint64_t initial_key(const Step *step, int origin, int target) {
  return written_key(step, step->comm.size + origin, target);
}

static void transfer(Step *step, int target, int first, Buffer out, Buffer in, Buffer old) {
  Window *w = step->state;
  MPI_Win win = w->handle;
  MPI_Datatype type = w->memory.type->handle;
  MPI_Aint at = w->bases[target] + (MPI_Aint)first * w->memory.type->extent / w->unit;
  int count = out.count;
  MPI_Request *request = w->by_request ? pending_request(step) : NULL;
  switch (w->access) {
  case PUT:
    if (request) MPI_Rput(DATA(out), target, at, count, type, win, request);
    else MPI_Put(DATA(out), target, at, count, type, win);
    break;
  case GET:
    if (request) MPI_Rget(DATA(in), target, at, count, type, win, request);
    else MPI_Get(DATA(in), target, at, count, type, win);
    break;
  case ACCUMULATE:
    if (request) MPI_Raccumulate(DATA(out), target, at, count, type, MPI_SUM, win, request);
    else MPI_Accumulate(DATA(out), target, at, count, type, MPI_SUM, win);
    break;
  case GET_ACCUMULATE:
    if (request) MPI_Rget_accumulate(DATA(out), DATA(in), target, at, count, type, MPI_REPLACE, win, request);
    else MPI_Get_accumulate(DATA(out), DATA(in), target, at, count, type, MPI_REPLACE, win);
    break;
  case FETCH_AND_ADD: MPI_Fetch_and_op(out.start, in.start, type, target, at, MPI_SUM, win); break;
  default: MPI_Compare_and_swap(out.start, old.start, in.start, type, target, at, win);
  }
}

static void store_directly(Step *step, int target) {
  const Window *w = step->state;
  Buffer theirs = w->memory;
  MPI_Aint size;
  int unit;
  MPI_Win_shared_query(w->handle, target, &size, &unit, &theirs.start);
  MPI_Win_sync(w->handle);
  fill(part_of(theirs, step->comm.me * slot_size(w), slot_size(w)), written_key(step, step->comm.me, target));
  MPI_Win_sync(w->handle);
}

static void access_target(Step *step, int target) {
  const Window *w = step->state;
  int me = step->comm.me, size = slot_size(w), first = adds(w) ? 0 : me * size;
  const Type *type = w->access >= ACCUMULATE ? w->memory.type : w->origin_type;
  Buffer out = buffer_filled(step, type, size, written_key(step, me, target)), in = buffer_unset(step, type, size);
  Buffer old = w->access == COMPARE_AND_SWAP ? buffer_filled(step, type, size, initial_key(step, me, target)) : in;
  if (fetches(w)) expect(step, in, (Contents){.key = initial_key(step, me, target)});
  for (int i = 0; i < size; i += w->each)
    transfer(step, target, first + i, part_of(out, i, w->each), part_of(in, i, w->each), part_of(old, i, w->each));
}

// Each of these completes the operations at the origin, so what they fetched can be read.
static void flush_sometimes(Step *step, int target) {
  const Window *w = step->state;
  int way = below(&step->own, DEFECT_EARLY_RGET && w->by_request && w->access == GET ? 4 : 6);
  if (way == 0) MPI_Win_flush(target, w->handle);
  if (way == 1) MPI_Win_flush_local(target, w->handle);
  if (way == 2) MPI_Win_flush_all(w->handle);
  if (way == 3) MPI_Win_flush_local_all(w->handle);
  if (way > 3 && !w->by_request) return;
  complete(&step, 1);
  if (!fetches(w)) return;
  const Expected *latest = &step->expected.items[--step->expected.count];
  verify(step, latest->buffer, latest->contents);
}

static void draw_epoch(Step *step, Window *w) {
  static const char *const syncs[] = {"fence", "post and start", "lock_all", "lock"};
  static const char *const accesses[] = {"put", "get", "store", "accumulate", "get_accumulate", "fetch_and_op", "swap"};
  w->epoch++;
  w->sync = below(&step->shared, SYNCS);
  w->access = below(&step->shared, !w->is_integer ? ACCUMULATE : w->each > 1 ? FETCH_AND_ADD : ACCESSES);
  if (w->access == STORE && (w->flavour != SHARED || w->sync != LOCK_ALL)) w->access = PUT;
  if (DEFECT_WIDE_SWAP && w->access == COMPARE_AND_SWAP && w->memory.type->extent == 8) w->access = FETCH_AND_ADD;
  w->by_request = is_passive(w) && w->access != STORE && w->access < FETCH_AND_ADD && one_in(&step->shared, 3);
  describe(step, "%s under %s%s", accesses[w->access], syncs[w->sync], w->by_request ? ", by request" : "");
}

static void open_epoch(Step *step) {
  Window *w = step->state;
  int me = step->comm.me, size = step->comm.size;
  draw_epoch(step, w);
  if (is_passive(w)) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, w->handle);
  for (int origin = 0; origin < size; origin++) fill(slot(w, origin), initial_key(step, origin, me));
  if (is_passive(w)) MPI_Win_unlock(me, w->handle), MPI_Barrier(step->comm.handle);
  bool asserts = one_in(&step->shared, 2);
  if (w->sync == FENCE) MPI_Win_fence(asserts ? MPI_MODE_NOPRECEDE : 0, w->handle);
  if (w->sync == POST_START) MPI_Win_post(w->group, 0, w->handle), MPI_Win_start(w->group, 0, w->handle);
  if (w->sync == LOCK_ALL) MPI_Win_lock_all(0, w->handle);
  for (int i = 1; i <= size; i++) {
    int target = (me + i) % size;
    if (w->sync == LOCK)
      MPI_Win_lock(one_in(&step->own, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, w->handle);
    if (w->access == STORE) store_directly(step, target);
    else access_target(step, target);
    if (is_passive(w)) flush_sometimes(step, target);
    if (w->sync == LOCK) MPI_Win_unlock(target, w->handle);
  }
}

static void verify_window(Step *step) {
  const Window *w = step->state;
  int me = step->comm.me, size = step->comm.size;
  if (adds(w)) verify(step, slot(w, 0), (Contents){written_key(step, 0, me), .operands = size + 1, .combined_by = SUM});
  for (int origin = 0; origin < size && !adds(w); origin++)
    verify(step, slot(w, origin), (Contents){.key = (w->access == GET ? initial_key : written_key)(step, origin, me)});
}

static void close_epoch(Step *step) {
  const Window *w = step->state;
  if (w->sync == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, w->handle);
  if (w->sync == POST_START) {
    MPI_Win_complete(w->handle);
    if (one_in(&step->own, 2)) MPI_Win_wait(w->handle);
    else
      for (int done; MPI_Win_test(w->handle, &done), !done;) pause_polling(step, DEFECT_IDLE_WINDOW_TEST);
  }
  if (w->sync == LOCK_ALL) MPI_Win_unlock_all(w->handle);
  if (is_passive(w)) MPI_Barrier(step->comm.handle), MPI_Win_lock(MPI_LOCK_SHARED, step->comm.me, 0, w->handle);
  verify_window(step);
  if (is_passive(w)) MPI_Win_unlock(step->comm.me, w->handle);
  verify_expected(step);
}

static void make_window(Step *step, Window *w) {
  MPI_Comm comm = step->comm.handle;
  MPI_Aint size = (MPI_Aint)w->memory.count * w->memory.type->extent, base;
  if (DEFECT_ODD_WINDOW_SIZE && w->flavour == ALLOCATED) size = (size + 15) / 16 * 16;
  char **start = &w->memory.start;
  if (w->flavour == CREATED || w->flavour == DYNAMIC) *start = step_alloc(step, size);
  switch (w->flavour) {
  case CREATED: MPI_Win_create(*start, size, w->unit, MPI_INFO_NULL, comm, &w->handle); break;
  case ALLOCATED: MPI_Win_allocate(size, w->unit, MPI_INFO_NULL, comm, start, &w->handle); break;
  case SHARED: MPI_Win_allocate_shared(size, w->unit, MPI_INFO_NULL, comm, start, &w->handle); break;
  default:
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &w->handle);
    MPI_Win_attach(w->handle, *start, size);
    MPI_Get_address(*start, &base);
    MPI_Allgather(&base, 1, MPI_AINT, w->bases, 1, MPI_AINT, comm);
  }
  MPI_Win_get_group(w->handle, &w->group);
}

static void free_window(Step *step) {
  Window *w = step->state;
  if (w->flavour == DYNAMIC) MPI_Win_detach(w->handle, w->memory.start);
  MPI_Group_free(&w->group);
  MPI_Win_free(&w->handle);
}

void start_window(Step *step) {
  static const char *const flavours[] = {"created", "allocated", "shared", "dynamic"};
  Window *w = step->state = step_alloc(step, sizeof *w);
  int size = step->comm.size;
  *w = (Window){.flavour = below(&step->shared, FLAVOURS), .is_integer = one_in(&step->shared, 2)};
  if (DEFECT_WINDOW_OF_ONE && size == 1 && w->flavour != SHARED) w->flavour = ALLOCATED;
  const Type *type = w->is_integer ? type_basic(step, between(&step->shared, INT, LONG)) : type_draw(step);
  w->origin_type = type_like(step, type);
  w->calls = draw_size(&step->shared, 60000 / size / size / type->count);
  w->each = one_in(&step->shared, 2) ? 1 : draw_count(step, type, 2 * w->calls * size * size);
  w->unit = w->flavour == DYNAMIC || one_in(&step->shared, 2) ? 1 : type->extent;
  w->memory = (Buffer){NULL, type, size * slot_size(w)};
  describe(step, "%s, %d calls of %d x %s", flavours[w->flavour], w->calls, w->each, type->name);
  make_window(step, w);
  for (int more = below(&step->shared, 3); more--;) open_epoch(step), close_epoch(step);
  open_epoch(step);
  step->resume = close_epoch;
  step->finish = free_window;
}
