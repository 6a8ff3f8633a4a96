// A datatype's bytes as a flat list, which is made at its first use and kept with it.
#include "base/table.h"
#include "mpi/datatypes/nodes.h"

enum { LONGEST_LIST = 1 << 16 }; // beyond the type's own members, so that a list never outgrows its type by much

typedef struct {
  FlatType *flat;
  size_t room, limit;
} Flattening;

static bool continues(StridedRun *last, Range run) {
  int64_t distance = (int64_t)run.start - last->offset;
  if (run.size != last->size || (last->count > 1 && distance != (int64_t)last->count * last->stride)) return false;
  if (last->count++ == 1) last->stride = distance;
  return true;
}

static bool add_run(Range run, void *context) {
  Flattening *flattening = context;
  FlatType *flat = flattening->flat;
  if (flat->length && continues(&flat->list[flat->length - 1], run)) return true;
  if (flat->length == flattening->limit) return false;
  if (flat->length == flattening->room) {
    flattening->room *= 2;
    flat = flattening->flat = rs_private_resize(flat, sizeof *flat + flattening->room * sizeof *flat->list);
  }
  flat->list[flat->length++] = (StridedRun){.offset = (int64_t)run.start, .size = run.size, .count = 1};
  return true;
}

__attribute__((noinline)) static const FlatType *flatten(Datatype *type) {
  Flattening flattening = {rs_private_alloc(sizeof(FlatType) + sizeof(StridedRun)), 1,
                           LONGEST_LIST + type->member_count};
  if (!datatype_each_run(type, 1, 0, add_run, &flattening)) {
    rs_private_free(flattening.flat);
    flattening.flat = NEW(FlatType, 1);
  }
  FlatType *earlier = NULL;
  if (__atomic_compare_exchange_n(&type->flat, &earlier, flattening.flat, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return flattening.flat;
  rs_private_free(flattening.flat);
  return earlier;
}

bool datatype_runs(Datatype *type, int64_t count, uintptr_t base, Runs *runs, StridedRun *room) {
  *runs = (Runs){base, room, 1, 1, 0};
  if (datatype_is_one_run(type, count)) {
    *room = (StridedRun){type->data_start, 0, (size_t)(count * type->size), 1};
    return true;
  }
  if (type->dense) {
    *room = (StridedRun){type->data_start, type->extent, (size_t)type->size, (size_t)count};
    return true;
  }
  const FlatType *flat = __atomic_load_n(&type->flat, __ATOMIC_ACQUIRE);
  if (UNLIKELY(!flat)) flat = flatten(type);
  *runs = (Runs){base, flat->list, flat->length, count, type->extent};
  return flat->length > 0;
}
