#include "runtime/bounds/function.h"
#include "base/table.h"

typedef struct {
  Keyed key; // the module, and where a part of the function begins
  Function *function;
} KnownPart;

THREAD_LOCAL Cell *thread_cells;
bool has_described_code;
ENROLLED_LOCK(lock, ORDER_INTERNED)
static Table parts;

static KnownPart *find_part(const Module *module, uintptr_t start) {
  lock_acquire(&lock);
  KnownPart *part = table_find(&parts, (uintptr_t)module, start);
  lock_release(&lock);
  return part;
}

static Function *add_part(const Module *module, uintptr_t start, Function *function) {
  lock_acquire(&lock);
  ((KnownPart *)table_add_new(&parts, sizeof(KnownPart), (uintptr_t)module, start))->function = function;
  lock_release(&lock);
  return function;
}

const Function *function_find(uintptr_t pc) {
  const KnownPart *part = find_part(module_at(pc), function_around(pc).start);
  return part ? part->function : NULL;
}

static bool is_checked(const Module *module) {
  static const Module *latest;
  static bool answer;
  if (module != latest)
    answer = module && module->kind != LIBRARY_LANGUAGE_RUNTIME && rs_has_debuginfo(code_ref_of(module->span.start));
  latest = module;
  return answer;
}

// Debug information may be damaged, or describe another build.
static bool has_valid_code(const Module *module, const VariableAnswer *facts) {
  EACH_VARIABLE(part, facts) {
    Range code = {module->load_bias + (uintptr_t)part->at.offset, (size_t)part->size};
    if (part->flags & VARIABLE_CODE &&
        (!range_contains(module->code, code) || function_around(code.start).start != code.start))
      return false;
  }
  return facts->yes && facts->count && facts->variables->flags & VARIABLE_CODE;
}

const Function *function_for(uintptr_t pc, void (*analyse)(Function *), Range *same) {
  const Module *module = rs_settings()->bounds ? module_at(pc) : NULL;
  *same = module ? module->span : (Range){0, rs_settings()->bounds ? 0 : SIZE_MAX};
  if (!is_checked(module) || !(*same = function_around(pc)).size) return NULL;
  uintptr_t start = same->start;
  const KnownPart *part = find_part(module, start);
  if (part) return part->function;

  const VariableAnswer *facts = rs_query((VariableQuestion){.topic = ASK_FUNCTION, .code = code_ref_of(start)});
  if (!has_valid_code(module, facts)) return add_part(module, start, NULL);
  uintptr_t entry = module->load_bias + (uintptr_t)facts->variables->at.offset;
  if ((part = find_part(module, entry))) return add_part(module, start, part->function);
  Function *function = NEW(Function, 1);
  *function = (Function){.module = module,
                         .facts = facts,
                         .entry = code_ref_of(entry),
                         .is_optimised = facts->yes != FUNCTION_UNOPTIMISED};
  analyse(function);
  has_described_code = true;
  if (entry != start) add_part(module, entry, function);
  return add_part(module, start, function);
}

uint32_t cell_new(void) {
  static uint32_t next = FIRST_FREE_CELL;
  static bool told;
  if (next < MAX_CELLS) return next++;
  if (!told) rs_incomplete("ran so much code that the array bounds of the rest were not checked");
  told = true;
  return 0;
}

// ---- Failed tests ----

// A test that fails all the time with no fault, as when a short routine is called for one array after another, costs
// too much. It is retired, unless the thread does much else between such failures.
static bool has_used_its_budget(CheckState *state) {
  enum { MISSES = 500, PROBES = 16, RARE_CYCLES = 30000 };
  static THREAD_LOCAL uint64_t last_miss;
  uint64_t now = cycle_count();
  state->misses += state->is_probe || now - last_miss < RARE_CYCLES;
  last_miss = now;
  return state->misses >= (state->is_probe ? PROBES : MISSES);
}

static bool check_string(const BoundsCheck *check, const Site *site, const Cell *failed) {
  Range range = {failed->start, failed->size * check->accesses->size};
  return !bounds_check_range(range, check->accesses->writes, NULL, *site);
}

Range bounds_test_failed(BoundsCheck *check, const Site *site) {
  CheckState *state = check->state;
  if (state->is_retired) return state->code;
  const Cell *failed = &thread_cells[FAILED_ACCESS_CELL];
  bool had_left_heap = state->left_heap;
  bool found = check->kind == CHECK_OBJECT   ? check_objects(check, site, failed->start)
               : check->kind == CHECK_STRING ? check_string(check, site, failed)
                                             : check_subscripts(check, site, failed->start);
  if (!found && has_used_its_budget(state)) state->is_retired = true;
  return state->is_retired || state->left_heap != had_left_heap ? state->code : (Range){0};
}
