#include "runtime/bounds/function.h"
#include "base/table.h"

typedef struct {
  Keyed key; // the module, and where a part of the function begins
  Function *function;
} KnownPart;

typedef struct {
  Keyed key; // the module, and the region's entry
  Host host;
} KnownHost;

typedef struct {
  Keyed key; // the function and the type
  const VariableAnswer *shape;
} KnownShape;

THREAD_LOCAL Cell *thread_cells;
bool has_described_code;
ENROLLED_LOCK(lock, ORDER_INTERNED)
static Table parts;
static Table hosts, shapes; // under the translator's lock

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
  return facts->count && facts->variables->flags & VARIABLE_CODE;
}

const Function *function_for(uintptr_t pc, void (*analyse)(Function *), Range *same) {
  const Module *module = rs_settings()->bounds ? module_at(pc) : NULL;
  *same = module ? module->span : (Range){0, rs_settings()->bounds ? 0 : SIZE_MAX};
  if (!is_checked(module) || !(*same = function_around(pc)).size) return NULL;
  uintptr_t start = same->start;
  const KnownPart *part = find_part(module, start);
  if (part) return part->function;

  const VariableAnswer *facts = rs_query((VariableQuestion){.topic = ASK_FUNCTION, .code = code_ref_of(start)});
  if (!facts->yes) return add_part(module, start, NULL);
  if (!has_valid_code(module, facts)) {
    remark_on_dropped_tests(facts, DROPPED_FOR_MISMATCH);
    return add_part(module, start, NULL);
  }
  uintptr_t entry = module->load_bias + (uintptr_t)facts->variables->at.offset;
  if ((part = find_part(module, entry))) return add_part(module, start, part->function);
  Function *function = NEW(Function, 1);
  *function = (Function){.module = module,
                         .facts = facts,
                         .entry = code_ref_of(entry),
                         .is_optimised = facts->yes != FUNCTION_UNOPTIMISED};
  const KnownHost *known = table_find(&hosts, (uintptr_t)module, entry);
  function->host = known ? &known->host : NULL;
  analyse(function);
  has_described_code = true;
  if (entry != start) add_part(module, entry, function);
  return add_part(module, start, function);
}

void function_note_host(const Function *host, uintptr_t region, int64_t record) {
  if (table_find(&hosts, (uintptr_t)host->module, region)) return;
  KnownHost *known = table_add_new(&hosts, sizeof *known, (uintptr_t)host->module, region);
  known->host = (Host){code_offset(host->entry), record};
}

// A region's only parameter is the address of its record.
static const VariableAnswer *restated(const Function *function, const VariableAnswer *shape) {
  const Variable *parameter = function->facts->variables, *end = parameter + function->facts->count;
  while (parameter < end && parameter->flags & VARIABLE_CODE) parameter++;
  if (parameter == end || parameter->at.base != BASE_CFA || !(parameter->flags & VARIABLE_ARTIFICIAL)) return shape;
  size_t size = sizeof *shape + shape->count * sizeof(Variable);
  VariableAnswer *own = memcpy(rs_private_alloc(size), shape, size);
  for (Variable *dimension = own->variables; dimension < own->variables + own->count; dimension++)
    for (Location *bound = dimension->bounds; bound < dimension->bounds + 2; bound++)
      if (bound->base == BASE_HOST_CFA && dimension->scope_start == function->host->entry)
        *bound = (Location){.base = BASE_CFA,
                            .has_field = true,
                            .field = (int32_t)(bound->offset - function->host->record),
                            .offset = parameter->at.offset};
  return own;
}

const VariableAnswer *shape_in(const Function *function, TypeId type) {
  const VariableAnswer *shape = query_dimensions(type, function->entry);
  if (!function->host || !shape->yes) return shape;
  KnownShape *known = table_find(&shapes, (uintptr_t)function, type);
  if (known) return known->shape;
  known = table_add_new(&shapes, sizeof *known, (uintptr_t)function, type);
  return known->shape = restated(function, shape);
}

uint32_t cell_new(void) {
  static uint32_t next = FIRST_FREE_CELL;
  static bool told;
  if (next < MAX_CELLS) return next++;
  if (!told) rs_incomplete("ran so much code that the array bounds of the rest were not checked");
  told = true;
  return 0;
}
