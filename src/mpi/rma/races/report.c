// report.c: turns what a search of a window's history finds into findings.
#include "mpi/core/handles.h"
#include "mpi/rma/races/regions.h"

typedef struct {
  WindowMemory *memory;
  Records concurrent; // remote accesses; noted only after the search, which needs to know what held before it
} Findings;

static const char *name_of(const Footprint *what) {
  if (what->function != NO_FUNCTION) return function_names[what->function];
  return what->flags & FOOTPRINT_WRITES ? "a store" : "a load";
}

// `b` is the remote one, if either is.
static Fault fault_of(Conflict conflict, const Footprint *a, const Footprint *b) {
  static const Fault of_atomics[] = {[CONFLICT_TYPES] = FAULT_RACE_ATOMIC_TYPES,
                                     [CONFLICT_MISALIGNED] = FAULT_RACE_ATOMIC_MISALIGNED,
                                     [CONFLICT_OPS] = FAULT_RACE_ATOMIC_OPS};
  if (conflict != CONFLICT_PLAIN) return of_atomics[conflict];
  if (!is_remote(b) && footprint_rank(a) != footprint_rank(b)) return FAULT_RACE_IN_SHARED_WINDOW;
  if (footprint_rank(a) == footprint_rank(b) && a->thread != b->thread) return FAULT_RACE_OF_THREADS;
  if (b->epoch == EPOCH_FENCE) return FAULT_RACE_IN_FENCE;
  if (b->epoch == EPOCH_PSCW) return FAULT_RACE_IN_EXPOSURE;
  return footprint_rank(a) == footprint_rank(b) ? FAULT_RACE_BEFORE_FLUSH : FAULT_RACE_UNDER_LOCK;
}

static void report(const WindowMemory *memory, const Race *race, const Footprint *a, const Footprint *b) {
  int other = footprint_rank(b);
  Finding finding = {.fault = fault_of(race->conflict, a, b),
                     .stack = a->stack,
                     .numbers = {footprint_rank(a), other, world.rank, race->overlap.size,
                                 race->overlap.start - (int64_t)memory->base},
                     .texts = {name_of(a), name_of(b)}};
  rs_relate(&finding, (Related){.label = LABEL_RACES_WITH,
                                .stack = b->stack,
                                .remote = other != world.rank,
                                .rank = other,
                                .number = other,
                                .text = name_of(b)});
  rs_relate(&finding, (Related){.label = LABEL_WINDOW_CREATED, .stack = memory->made});
  rs_raise(&finding);
}

// The owner's own access leads; of two remote ones, the same one always does, so that a race is one finding.
static bool leads(const Footprint *a, const Footprint *b) {
  if (a->accessor != b->accessor) return a->accessor < b->accessor;
  if (!is_remote(a) && (a->flags ^ b->flags) & FOOTPRINT_WRITES) return a->flags & FOOTPRINT_WRITES;
  if (a->function != b->function) return a->function < b->function;
  const CodeRef *x, *y;
  if (rs_stack_frames(a->stack, &x) && rs_stack_frames(b->stack, &y) && *x != *y) return *x > *y;
  return a->thread < b->thread;
}

static void visit_race(const Race *race, void *context) {
  Findings *findings = context;
  const Footprint *a = leads(race->a, race->b) ? race->a : race->b, *b = a == race->a ? race->b : race->a;
  if (a->accessor == BY_OWNER_ANYWHERE) {
    if (!granularity_is_fine(&findings->memory->granularity, &b->bytes))
      records_push(&findings->concurrent, &(Record){.what = *b});
  } else if (race->certain) {
    report(findings->memory, race, a, b);
  } else if (!(a->flags & FOOTPRINT_COARSE)) {
    rs_incomplete("a window's access history reached its bound, so some possible races could not be decided");
  } else if (is_remote(b) && !granularity_is_fine(&findings->memory->granularity, &b->bytes)) {
    rs_incomplete("another rank began to access bytes of a window whose loads and stores were no longer followed one "
                  "by one, so some possible races could not be decided");
  }
}

void window_memory_search(WindowMemory *memory) {
  Findings findings = {.memory = memory};
  history_search(&memory->history, visit_race, &findings);
  for (size_t i = 0; i < findings.concurrent.count; i++)
    granularity_keep_fine(&memory->granularity, &findings.concurrent.items[i].what.bytes);
  if (findings.concurrent.items) records_free(&findings.concurrent);
}
