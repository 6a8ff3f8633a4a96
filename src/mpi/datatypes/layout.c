// Where a datatype's bytes lie.
#include "mpi/datatypes/nodes.h"
#include <stdlib.h>

Range datatype_span(const Datatype *type, int64_t count, uintptr_t base) {
  int64_t reach, size;
  if (count <= 0 || !type->size) return (Range){base, 0};
  if (__builtin_mul_overflow(count - 1, type->extent, &reach) ||
      __builtin_add_overflow(llabs(reach), type->data_end - type->data_start, &size))
    return (Range){base + (uintptr_t)type->data_start, INT64_MAX};
  return (Range){base + (uintptr_t)(type->data_start + smaller(reach, 0)), (size_t)size};
}

// A walk stops descending at a piece: `count` copies of a type that are one run and, if asked, of one basic type.
typedef struct Walk Walk;
struct Walk {
  bool by_element;
  bool (*piece)(Walk *walk, uintptr_t start, const Datatype *type, int64_t count);
  union {
    RunVisitor *visit_run;
    ElementVisitor *visit_elements;
  };
  void *context;
  Range pending; // grows while runs are adjacent
};

static bool walk_copies(Walk *walk, const Datatype *type, int64_t count, uintptr_t base) {
  if (count <= 0 || !type->size) return true;
  if (datatype_is_one_run(type, count) && (type->uniform || !walk->by_element))
    return walk->piece(walk, base + (uintptr_t)type->data_start, type, count);
  for (int64_t copy = 0; copy < count; copy++) {
    for (int64_t repeat = 0; repeat < type->repeats; repeat++) {
      uintptr_t start = base + (uintptr_t)(copy * type->extent + repeat * type->stride);
      for (const Member *member = type->members; member < type->members + type->member_count; member++)
        if (!walk_copies(walk, member->type, member->count, start + (uintptr_t)member->offset)) return false;
    }
  }
  return true;
}

static bool flush_run(Walk *walk) { return !walk->pending.size || walk->visit_run(walk->pending, walk->context); }

static bool extend_run(Walk *walk, uintptr_t start, const Datatype *type, int64_t count) {
  if (start != walk->pending.start + walk->pending.size) {
    if (!flush_run(walk)) return false;
    walk->pending = (Range){start, 0};
  }
  walk->pending.size += (size_t)count * (size_t)type->size;
  return true;
}

bool datatype_each_run(const Datatype *type, int64_t count, uintptr_t base, RunVisitor *visit, void *context) {
  if (count <= 0 || !type->size) return true;
  if (datatype_is_one_run(type, count)) return visit(datatype_span(type, count, base), context);
  Walk walk = {.piece = extend_run, .visit_run = visit, .context = context};
  return walk_copies(&walk, type, count, base) && flush_run(&walk);
}

static bool visit_elements(Walk *walk, uintptr_t start, const Datatype *type, int64_t count) {
  return walk->visit_elements(start, type->uniform, count * (type->size / type->uniform->size), walk->context);
}

bool datatype_each_element(const Datatype *type, int64_t count, uintptr_t base, ElementVisitor *visit, void *context) {
  Walk walk = {.by_element = true, .piece = visit_elements, .visit_elements = visit, .context = context};
  return walk_copies(&walk, type, count, base);
}

// ---- Overlap ----

typedef struct {
  Range *runs;
  size_t count, room;
  bool unordered;
} RunList;

static bool collect_run(Range run, void *context) {
  RunList *list = context;
  if (list->count == list->room) {
    list->room = 2 * list->room + 64;
    list->runs = rs_private_resize(list->runs, list->room * sizeof run);
  }
  list->unordered |= list->count && run.start < list->runs[list->count - 1].start;
  list->runs[list->count++] = run;
  return true;
}

static int compare_starts(const void *a, const void *b) {
  uintptr_t first = ((const Range *)a)->start, second = ((const Range *)b)->start;
  return (first > second) - (first < second);
}

static RunList sorted_runs(const Datatype *type, int64_t count, uintptr_t base) {
  RunList list = {0};
  datatype_each_run(type, count, base, collect_run, &list);
  if (list.unordered) qsort(list.runs, list.count, sizeof *list.runs, compare_starts);
  return list;
}

static bool ends_before(Range a, Range b) { return a.start + a.size <= b.start; }

static bool follows_previous(Range run, void *context) {
  bool follows = ends_before(*(Range *)context, run);
  *(Range *)context = run;
  return follows;
}

bool datatype_overlaps_itself(Datatype *type, int64_t count) {
  const uintptr_t base = (uintptr_t)1 << 62; // far enough from zero for negative displacements
  if (llabs(type->extent) >= type->data_end - type->data_start) count = smaller(count, 1);
  if (datatype_is_one_run(type, count) || count <= __atomic_load_n(&type->disjoint_count, __ATOMIC_RELAXED))
    return false;
  Range previous = {0};
  bool overlaps = false;
  if (!datatype_each_run(type, count, base, follows_previous, &previous)) {
    RunList list = sorted_runs(type, count, base);
    for (size_t i = 1; i < list.count && !overlaps; i++) overlaps = !ends_before(list.runs[i - 1], list.runs[i]);
    rs_private_free(list.runs);
  }
  if (!overlaps) __atomic_store_n(&type->disjoint_count, count, __ATOMIC_RELAXED);
  return overlaps;
}

bool datatypes_overlap(const Datatype *a, int64_t a_count, uintptr_t a_base, const Datatype *b, int64_t b_count,
                       uintptr_t b_base) {
  Range a_span = datatype_span(a, a_count, a_base), b_span = datatype_span(b, b_count, b_base);
  if (!a_span.size || !b_span.size || ends_before(a_span, b_span) || ends_before(b_span, a_span)) return false;
  if (datatype_is_one_run(a, a_count) && datatype_is_one_run(b, b_count)) return true;
  RunList first = sorted_runs(a, a_count, a_base), second = sorted_runs(b, b_count, b_base);
  size_t i = 0, j = 0;
  while (i < first.count && j < second.count) {
    if (ends_before(first.runs[i], second.runs[j])) i++;
    else if (ends_before(second.runs[j], first.runs[i])) j++;
    else break;
  }
  rs_private_free(first.runs);
  rs_private_free(second.runs);
  return i < first.count && j < second.count;
}
