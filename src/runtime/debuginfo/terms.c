#include "runtime/debuginfo/terms.h"
#include "runtime/findings/findings.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/shadow.h"

enum { MAX_VALUES = 8, MAX_DEPTH = 8, MAX_STEPS = 2000, ELEMENTS_SEARCHED = 64 };

static RegisterReader *read_register;

bool statement_names(const VariableAnswer *statement, const char *name) {
  for (const Variable *each = statement->variables; each < statement->variables + statement->count; each++)
    if (!strcmp(each->name, name)) return true;
  return false;
}

static bool locate(const Site *site, const Frame *frame, Location at, uintptr_t *address) {
  if (at.base != BASE_MODULE) return rs_address_of(site, frame, at, address);
  const Module *module = module_of_code(frame->code);
  *address = module ? module->load_bias + (uintptr_t)at.offset : 0;
  return module && !at.indirect;
}

static bool value_outside_memory(const Site *site, const Frame *frame, Location at, uintptr_t *value) {
  *value = 0;
  bool known = at.base == BASE_CONSTANT ||
               (at.base == BASE_REGISTER && frame->sp == site->sp && frame->code == code_ref_of(site->pc) &&
                read_register && read_register(site, at.argument, value));
  *value += (uintptr_t)at.offset;
  return known;
}

// ---- Values ----

static bool is_scalar(const TypeFacts *type) {
  if (type->kind == TYPE_REAL) return type->size == sizeof(float) || type->size == sizeof(double);
  return type->kind >= TYPE_SIGNED && type->kind <= TYPE_LOGICAL && type->size > 0 && type->size <= 8;
}

static bool add_value(Finding *finding, const Site *site, const Frame *frame, const Variable *variable) {
  const TypeFacts *type = &query_type(variable->type)->type;
  if (!is_scalar(type) || !is_nameable(variable)) return false;
  uintptr_t address, bits = 0;
  size_t size = (size_t)type->size;
  Related value = {.stack = rs_stack_intern(&frame->code, 1), .text = variable->name};
  if (locate(site, frame, variable->at, &address)) {
    if (copy_from_program(&bits, address, size) < size) return false;
    if (rs_defined_prefix((Range){address, size}) < size) value.label = LABEL_UNDEFINED_VALUE;
  } else if (type->kind == TYPE_REAL || !value_outside_memory(site, frame, variable->at, &bits)) {
    return false;
  }
  unsigned unused = 64 - 8 * (unsigned)size;
  value.number =
      type->kind == TYPE_UNSIGNED ? (int64_t)(bits << unused >> unused) : (int64_t)(bits << unused) >> unused;
  if (!value.label)
    value.label = type->kind == TYPE_UNSIGNED ? LABEL_UNSIGNED_VALUE
                  : type->kind != TYPE_REAL   ? LABEL_SIGNED_VALUE
                  : size == sizeof(float)     ? LABEL_FLOAT_VALUE
                                              : LABEL_DOUBLE_VALUE;
  rs_relate(finding, value);
  return true;
}

static void add_values(Finding *finding, const Site *site) {
  FrameSnapshot snapshot;
  rs_snapshot_take(&snapshot, site);
  if (!snapshot.count) return;
  const VariableAnswer *statement = query_statement(snapshot.frames->code);
  for (size_t i = 0, added = 0; i < statement->count && added < MAX_VALUES; i++)
    added += add_value(finding, site, snapshot.frames, &statement->variables[i]);
}

// ---- Arrays ----

typedef struct {
  const Site *site;
  const Frame *frame;
  const VariableAnswer *statement; // only the members that it names are searched; NULL for all
  Range object;
  uintptr_t address;
  int steps;
  Array array;
} Search;

// A pointer to the start is an array of as many elements as fit.
static bool search_pointer(Search *search, const TypeFacts *pointer, uintptr_t value, const char *name) {
  int64_t size = query_type(pointer->target)->type.size;
  if (!size || (size_t)size > search->object.size || !range_holds(search->object, value) ||
      pointer->language == LANGUAGE_FORTRAN)
    return false;
  int64_t extent = value == search->object.start ? (int64_t)search->object.size / size : UNKNOWN_EXTENT;
  search->array = (Array){name, pointer->language, value, size, 1, {{0, extent, size}}};
  return true;
}

static bool search_in(Search *search, TypeId id, uintptr_t at, const char *name, int depth);

static bool search_target(Search *search, const TypeFacts *pointer, uintptr_t value, const char *name, int depth) {
  return search_pointer(search, pointer, value, name) || search_in(search, pointer->target, value, name, depth + 1);
}

static bool search_array(Search *search, const Array *array, TypeId element, int depth) {
  // A dummy may be declared larger than its actual argument, or begin beyond it.
  const Dimension *slowest = &array->dimensions[array->rank - 1];
  bool covers = search->statement && slowest->extent > 0 &&
                search->address - array->start < (uint64_t)slowest->extent * (uint64_t)slowest->stride;
  if (covers || range_holds(search->object, array->start)) {
    search->array = *array;
    return true;
  }
  TypeKind kind = query_type(element)->type.kind;
  const Dimension *first = array->dimensions;
  for (int64_t i = 0; (kind == TYPE_STRUCT || kind == TYPE_POINTER) && i < smaller(first->extent, ELEMENTS_SEARCHED);
       i++)
    if (search_in(search, element, array->start + (uintptr_t)(i * first->stride), array->name, depth + 1)) return true;
  return false;
}

static bool search_in(Search *search, TypeId id, uintptr_t at, const char *name, int depth) {
  if (!id || depth == MAX_DEPTH || ++search->steps > MAX_STEPS) return false;
  Array array;
  const VariableAnswer *shape = query_dimensions(id, search->frame->code);
  if (array_at(search->site, search->frame, shape, at, &array)) {
    array.name = name;
    return search_array(search, &array, shape->type.target, depth);
  }
  const VariableAnswer *type = query_type(id);
  uintptr_t value;
  if (type->type.kind == TYPE_POINTER)
    return rs_load_word(search->site, at, &value) && value && search_target(search, &type->type, value, name, depth);
  for (const Variable *member = type->variables; member < type->variables + type->count; member++) {
    bool named = is_nameable(member);
    if ((!named || !search->statement || statement_names(search->statement, member->name)) &&
        search_in(search, member->type, at + (uintptr_t)member->at.offset, named ? member->name : name, depth + 1))
      return true;
  }
  return false;
}

static bool search_variable(Search *search, const Variable *variable) {
  uintptr_t word;
  if (!variable->type || !is_nameable(variable)) return false;
  if (locate(search->site, search->frame, variable->at, &word))
    return search_in(search, variable->type, word, variable->name, 0);
  const TypeFacts *type = &query_type(variable->type)->type;
  return type->kind == TYPE_POINTER && value_outside_memory(search->site, search->frame, variable->at, &word) &&
         search_target(search, type, word, variable->name, 0);
}

static bool search_list(Search *search, const VariableAnswer *list) {
  search->steps = 0;
  for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
    if (search_variable(search, variable)) return true;
  return false;
}

// gfortran takes the memory of an automatic array from the heap.
static bool is_automatic(const Site *site, const FrameSnapshot *snapshot, Range block) {
  for (const Frame *frame = snapshot->frames; frame < snapshot->frames + snapshot->count; frame++) {
    const VariableAnswer *list = query_variables(frame);
    uintptr_t start;
    for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
      if (variable->at.indirect && variable->unit && !(variable->flags & VARIABLE_DUMMY) &&
          rs_address_of(site, frame, variable->at, &start) && start == block.start)
        return true;
  }
  return false;
}

// The statement's own name for it is best. The optimiser may have lost that, and the source may be missing.
static bool find_array(Search *search, const FrameSnapshot *snapshot) {
  search->frame = snapshot->frames;
  search->statement = query_statement(search->frame->code);
  if (search_list(search, search->statement)) return true;
  if (!search->statement->yes) search->statement = NULL;
  for (; search->frame < snapshot->frames + snapshot->count; search->frame++, search->statement = NULL)
    if (search_list(search, query_variables(search->frame))) return true;
  CodeRef code = code_ref_of(search->object.start);
  search->frame = snapshot->frames;
  return code_module(code) == code_module(search->frame->code) &&
         search_list(search, rs_query_static(ASK_STATIC_QUICKLY, code));
}

void terms_add_array(Finding *finding, const Site *site, Range object, uintptr_t address, ArrayTexts *texts) {
  FrameSnapshot snapshot;
  rs_snapshot_take(&snapshot, site);
  Search search = {.site = site, .object = object, .address = address};
  if (!snapshot.count || !find_array(&search, &snapshot)) return;
  int64_t subscripts[MAX_RANK];
  array_subscripts(&search.array, address, subscripts);
  array_relate(finding, &search.array, subscripts, texts);
  if (range_holds(HEAP_SPACE, object.start) && is_automatic(site, &snapshot, object))
    rs_relate(finding, (Related){.label = LABEL_AUTOMATIC_ARRAY});
}

// ---- Findings ----

static bool has_array(const Finding *finding) {
  for (size_t i = 0; i < FINDING_RELATED; i++)
    if (finding->related[i].label == LABEL_ARRAY) return true;
  return false;
}

// These are judged by their address alone.
static bool is_read(Fault fault) {
  return fault == FAULT_INVALID_READ || fault == FAULT_READ_PAST_BLOCK || fault == FAULT_READ_BEFORE_BLOCK ||
         fault == FAULT_READ_FREED;
}

static bool is_write(Fault fault) {
  return fault == FAULT_INVALID_WRITE || fault == FAULT_WRITE_PAST_BLOCK || fault == FAULT_WRITE_BEFORE_BLOCK ||
         fault == FAULT_WRITE_FREED;
}

// Where the optimiser has lost the shapes, the sizes of the statement's array arguments still help.
static void relate_arguments(Finding *finding, const Search *search) {
  const VariableAnswer *statement = search->statement;
  for (const Variable *each = statement->variables; each < statement->variables + statement->count; each++) {
    Finding memory = {0};
    uintptr_t start;
    if (!(each->flags & VARIABLE_DUMMY) || !query_dimensions(each->type, search->frame->code)->yes ||
        !locate(search->site, search->frame, each->at, &start))
      continue;
    rs_locate(&memory, start, search->site);
    if (memory.place.kind == PLACE_HEAP && memory.related->label == LABEL_ALLOCATED)
      rs_relate(finding, (Related){LABEL_PASSED_AS, memory.related->stack, .number = (int64_t)memory.place.size,
                                   .text = each->name});
  }
}

// An access may lie within a dummy's declared shape, and yet far beyond the heap block that was passed for it.
static void blame_small_argument(Finding *finding) {
  const Site *site = &finding->site;
  FrameSnapshot snapshot;
  rs_snapshot_take(&snapshot, site);
  if (!snapshot.count) return;
  uintptr_t address = finding->place.address;
  Search search = {site, snapshot.frames, query_statement(snapshot.frames->code), .address = address};
  Finding meant = *finding;
  if (!search_list(&search, search.statement)) {
    if (finding->place.kind != PLACE_HEAP && finding->place.kind != PLACE_FREED) relate_arguments(finding, &search);
    return;
  }
  memset(meant.related, 0, sizeof meant.related);
  rs_locate(&meant, search.array.start, site);
  if (meant.place.kind != PLACE_HEAP || address - meant.place.start < meant.place.size) return;
  meant.place.address = address;
  meant.fault = is_read(finding->fault) ? FAULT_READ_PAST_ARGUMENT : FAULT_WRITE_PAST_ARGUMENT;
  *finding = meant;
}

static void add_terms(Finding *finding, void *room) {
  const Place *place = &finding->place;
  if (finding->stack != rs_stack_at(&finding->site)) return;
  if (is_read(finding->fault) || is_write(finding->fault)) blame_small_argument(finding);
  if ((place->kind == PLACE_HEAP || place->kind == PLACE_FREED) && !has_array(finding))
    terms_add_array(finding, &finding->site, (Range){place->start, place->size}, place->address, room);
  add_values(finding, &finding->site);
}

void terms_start(RegisterReader *reader) {
  read_register = reader;
  add_user_terms = add_terms;
}
