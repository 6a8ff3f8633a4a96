// Matches the terms of an address with the dimensions of declared arrays. An address that fits no declaration, or
// several, is left alone.
#include "runtime/bounds/affine.h"

enum { MAX_PATH = 4, MAX_DEPTH = 12, MAX_STEPS = 4000 };

typedef struct {
  ArrayReference reference;
  Symbol *subscripts[MAX_RANK], *descriptor;
  int64_t strides[MAX_RANK], extents[MAX_RANK]; // STORAGE_FIXED
  bool is_open_ended;
} PathArray;

// One way down through arrays and members.
typedef struct {
  PathArray arrays[MAX_PATH];
  size_t count;
  uint32_t unused; // a bit for each subscript term that has no dimension yet
  int64_t offset;
  int64_t period; // the size of the element that a pointer leads to, or 0
  Declaration leaf;
} Path;

typedef struct {
  Matcher *matcher;
  const Affine *address;
  bool is_fortran;
  int steps, fits;
  Path fit;
} Search;

static int64_t modulo(int64_t value, int64_t period) { return period > 0 ? (value % period + period) % period : value; }

static const VariableAnswer *shape_of(const Search *search, TypeId type) {
  return shape_in(search->matcher->function, type);
}

static bool constant_extent(const Variable *dimension, int64_t *extent) {
  *extent = dimension->bounds[1].offset - dimension->bounds[0].offset + 1;
  return dimension->bounds[0].base == BASE_CONSTANT && dimension->bounds[1].base == BASE_CONSTANT && *extent > 0 &&
         *extent <= INT32_MAX;
}

// Takes the one unused term with that constant stride.
static Symbol *take_term(const Search *search, Path *path, int64_t stride) {
  const Term *terms = search->address->terms, *found = NULL;
  for (const Term *term = terms; term < terms + search->address->count; term++) {
    if (!(path->unused >> (term - terms) & 1) || term->multiplier || term->coefficient != stride) continue;
    if (found) return NULL;
    found = term;
  }
  if (found) path->unused &= ~(1U << (found - terms));
  return found ? found->symbol : NULL;
}

static PathArray *add_array(Path *path, const Declaration *declared, const VariableAnswer *shape) {
  if (path->count == MAX_PATH || shape->count > MAX_RANK) return NULL;
  PathArray *array = &path->arrays[path->count++];
  *array = (PathArray){.reference = {.name = declared->name, .shape = shape, .is_member = declared->is_member}};
  return array;
}

// ---- Arrays and members whose layout is fixed ----

// What is left of the constant must be constant subscripts, and a place inside the leaf.
static bool solve(Path *path, int64_t leaf_size) {
  int64_t rest = modulo(path->offset, path->period);
  for (PathArray *array = path->arrays; array < path->arrays + path->count && rest >= 0; array++) {
    for (size_t i = array->reference.shape->count; array->reference.storage == STORAGE_FIXED && i-- > 0;) {
      int64_t index = rest / array->strides[i];
      if (index >= (array->subscripts[i] ? 1 : array->extents[i])) return false;
      array->reference.indices[i] = (int32_t)index;
      rest %= array->strides[i];
    }
  }
  path->offset = rest;
  return !path->unused && rest >= 0 && rest < leaf_size;
}

static void descend(Search *search, Path path, Declaration declared, int64_t enclosing, int depth);

static void descend_array(Search *search, Path *path, const Declaration *declared, const VariableAnswer *shape,
                          bool is_last_member, int depth) {
  PathArray *array = add_array(path, declared, shape);
  if (!array) return;
  array->is_open_ended = is_last_member && path->period && !search->is_fortran;
  int64_t stride = shape->type.size;
  for (size_t i = 0; i < shape->count; i++) {
    if (!constant_extent(&shape->variables[i], &array->extents[i])) return;
    array->strides[i] = stride;
    // A dimension of one element has the stride of the next, so their subscripts cannot be told apart.
    if (array->extents[i] > 1 && (array->subscripts[i] = take_term(search, path, stride)))
      path->offset += shape->variables[i].bounds[0].offset * stride;
    if (__builtin_mul_overflow(stride, array->extents[i], &stride)) return;
  }
  descend(search, *path, (Declaration){declared->name, shape->type.target, declared->is_member, NULL}, shape->type.size,
          depth + 1);
}

static void descend_into(Search *search, Path *path, const Declaration *declared, int64_t enclosing,
                         bool is_last_member, int depth) {
  if (!declared->type || depth >= MAX_DEPTH || ++search->steps > MAX_STEPS) return;
  const VariableAnswer *type = query_type(declared->type);
  TypeKind kind = type->type.kind;
  const VariableAnswer *shape = kind == TYPE_ARRAY || kind == TYPE_OPAQUE ? shape_of(search, declared->type) : NULL;
  if (shape && shape->yes) {
    descend_array(search, path, declared, shape, is_last_member, depth);
  } else if (kind == TYPE_STRUCT) {
    // Lower bounds other than 0 move the constant out of the member that it belongs to.
    bool is_biased = search->is_fortran && path->unused;
    EACH_VARIABLE(member, type) {
      int64_t within = modulo(path->offset - member->at.offset, enclosing);
      if (!is_biased && (within < 0 || within >= member->size)) continue;
      Path inner = *path;
      inner.offset -= member->at.offset;
      Declaration part = {is_nameable(member) ? member->name : declared->name, member->type, true, NULL};
      descend_into(search, &inner, &part, enclosing, member + 1 == type->variables + type->count, depth + 1);
    }
  } else if (solve(path, type->type.size)) {
    path->leaf = *declared;
    search->fit = *path;
    search->fits++;
  }
}

static void descend(Search *search, Path path, Declaration declared, int64_t enclosing, int depth) {
  descend_into(search, &path, &declared, enclosing, false, depth);
}

// ---- Addresses that begin with a variable ----

static void try_variable(Search *search, const Path *start, const Variable *variable, int64_t place) {
  const Affine *address = search->address;
  int64_t offset = address->constant - place;
  if (variable->at.indirect) {
    if (address->count > variable->at.has_field || offset) return;
    search->fit = (Path){.leaf = {variable->name, variable->type, false, variable}};
    search->fits++;
    return;
  }
  bool is_biased = search->is_fortran && start->unused;
  if (!is_biased && (offset < 0 || offset >= variable->size)) return;
  if (!search->is_fortran && address->has_anchor && (uint64_t)(address->anchor - place) >= (uint64_t)variable->size)
    return;
  if (is_biased && query_type(variable->type)->type.kind < TYPE_ARRAY && !shape_of(search, variable->type)->yes) return;
  Path path = *start;
  path.offset = offset;
  descend(search, path, (Declaration){variable->name, variable->type, false, NULL}, 0, 0);
}

static void search_variables(Search *search, const Path *start) {
  const Function *function = search->matcher->function;
  const Affine *address = search->address;
  uintptr_t bias = function->module->load_bias, here = search->matcher->pc - bias;
  EACH_VARIABLE(variable, function->facts) {
    int64_t place = (int64_t)bias + variable->at.offset;
    bool has_base =
        address->base == FROM_CFA ? offset_from_cfa(variable->at, &place) : variable->at.base == BASE_MODULE;
    if (has_base && here >= variable->scope_start && here < variable->scope_end)
      try_variable(search, start, variable, place);
  }
  if (search->fits || address->base != FROM_STATIC || !range_holds(function->module->span, (uintptr_t)address->anchor))
    return;
  const VariableAnswer *global = rs_query_static(ASK_STATIC_QUICKLY, code_ref_of((uintptr_t)address->anchor));
  if (global->yes && query_type(global->variables->type)->type.kind != TYPE_COMMON)
    try_variable(search, start, global->variables, (int64_t)bias + global->variables->at.offset);
}

// It is described as a plain indirection.
static void try_first_field(Search *search, Path path, const Variable *variable) {
  path.offset = search->address->constant;
  descend(search, path, (Declaration){variable->name, variable->type, false, NULL}, 0, 0);
}

// The variables of a host, or those that an OpenMP region shares.
static void search_fields(Search *search, const Path *start, const Symbol *pointer) {
  const Function *function = search->matcher->function;
  if (pointer->address->base != FROM_CFA || pointer->address->count) return;
  EACH_VARIABLE(variable, function->facts) {
    if (variable->at.base != BASE_CFA || variable->at.offset != pointer->address->constant) continue;
    if (variable->at.has_field) try_variable(search, start, variable, variable->at.field);
    else if (variable->at.indirect && function->host) try_first_field(search, *start, variable);
  }
}

// ---- Addresses that begin with a loaded pointer ----

static void search_address(Search *search);

static const Declaration *declaration_of(Matcher *matcher, Symbol *loaded) {
  if (loaded->is_resolved) return &loaded->declaration;
  loaded->is_resolved = true;
  Search search = {.matcher = matcher, .address = loaded->address};
  search_address(&search);
  if (search.fits == 1 && !search.fit.offset) loaded->declaration = search.fit.leaf;
  return &loaded->declaration;
}

// Where all other terms are accounted for, what is left are constant subscripts times their strides.
static void bind_constants(const Search *search, PathArray *array, const Symbol *root) {
  const Affine *address = search->address;
  const VariableAnswer *shape = array->reference.shape;
  int64_t size = shape->type.size, constants[MAX_RANK] = {(address->constant - modulo(address->constant, size)) / size};
  size_t others = 0;
  for (const Term *term = address->terms; term < address->terms + address->count; term++) {
    if (term->symbol == root || term->symbol->kind == SYMBOL_SUBSCRIPT) continue;
    size_t i = 1;
    while (i < shape->count && !is_field_of(term->symbol, root, offsetof(ArrayDescriptor, dimensions[i]))) i++;
    if (term->coefficient % size) return;
    if (array->descriptor && i < shape->count) constants[i] = term->coefficient / size;
    else others += term->coefficient == size ? 1 : 2; // one is the offset that makes up for the lower bounds
  }
  // Without a descriptor a stride may be a constant too, and the constants of two dimensions cannot be told apart.
  for (size_t i = 1; i < shape->count; i++)
    if (!array->descriptor && !array->subscripts[i]) return;
  for (size_t i = 0; others == 1 && i < (array->descriptor ? shape->count : 1); i++)
    if (!array->subscripts[i] && constants[i] == (int32_t)constants[i])
      array->reference.subscripts[i] = (Source){SOURCE_NUMBER, 0, constants[i]};
}

static void bind_descriptor(Search *search, Path *path, PathArray *array, Symbol *root) {
  const Term *terms = search->address->terms;
  array->reference.storage = STORAGE_DESCRIPTOR;
  array->descriptor = root;
  for (size_t i = 0; i < array->reference.shape->count; i++) {
    for (size_t t = 0; t < search->address->count; t++) {
      if (!terms[t].multiplier || !is_field_of(terms[t].multiplier, root, offsetof(ArrayDescriptor, dimensions[i])))
        continue;
      array->subscripts[i] = terms[t].symbol;
      path->unused &= ~(1U << t);
    }
  }
  if (!array->subscripts[0]) array->subscripts[0] = take_term(search, path, array->reference.shape->type.size);
}

// gfortran works out each dimension's stride after it has stored the upper bound of the one before, and before its own.
static bool may_be_stride_of(Matcher *matcher, const VariableAnswer *shape, size_t wanted, const Symbol *stride) {
  for (size_t i = 0; i < shape->count; i++) {
    int64_t slot;
    uint32_t stored =
        offset_from_cfa(shape->variables[i].bounds[1], &slot) ? matcher->position_of_store(matcher, slot) : 0;
    if (stored && (stored < stride->position) != (i < wanted)) return false;
  }
  return true;
}

// A region loads its strides in no set order, but every routine evaluates the last subscript first.
static int64_t order_of(const Search *search, const Term *term) {
  return search->matcher->function->host ? -(int64_t)term->symbol->position : term->multiplier->position;
}

static const Term *earliest_stride(const Search *search, const Path *path) {
  const Term *terms = search->address->terms, *found = NULL;
  for (const Term *term = terms; term < terms + search->address->count; term++)
    if (path->unused >> (term - terms) & 1 && term->multiplier &&
        (!found || order_of(search, term) < order_of(search, found)))
      found = term;
  return found;
}

static void bind_frame_bounds(Search *search, Path *path, PathArray *array) {
  const VariableAnswer *shape = array->reference.shape;
  bool has_all = (size_t)__builtin_popcount(path->unused) == shape->count;
  size_t varying = 0; // the first dimension whose stride may not be a constant
  for (int64_t stride = shape->type.size, extent; varying < shape->count; stride *= extent) {
    bool is_constant = constant_extent(&shape->variables[varying], &extent);
    if (!is_constant || extent > 1) array->subscripts[varying] = take_term(search, path, stride);
    if (!array->subscripts[varying] && !array->reference.name[0]) break;
    varying++;
    if (!is_constant || stride > INT32_MAX) break;
  }
  for (const Term *term; (term = earliest_stride(search, path));) {
    path->unused &= ~(1U << (term - search->address->terms));
    size_t first = 0, count = 0;
    for (size_t i = shape->count; search->is_fortran && i-- > varying;)
      if (!array->subscripts[i] && may_be_stride_of(search->matcher, shape, i, term->multiplier)) first = i, count++;
    if (count == 1 || (count && has_all)) array->subscripts[first] = term->symbol;
  }
}

// The elements of the outermost array are reached in steps that the constant says nothing of.
static void search_elements(Search *search, Path *path, const Declaration *array, TypeId element, int64_t size) {
  path->period = size;
  descend(search, *path, (Declaration){array->name, element, false, NULL}, size, 0);
  if (search->fits == 1 || !path->count) return;
  search->fit = *path;
  search->fit.offset = -1; // no leaf is known
  search->fits = 1;
}

static void search_from(Search *search, Path path, Symbol *root, bool has_other_terms) {
  Declaration declared = *declaration_of(search->matcher, root);
  if (!declared.type) return;
  const TypeFacts *type = &query_type(declared.type)->type;
  const VariableAnswer *shape = shape_of(search, declared.type);
  bool is_descriptor = shape->yes && shape->type.kind == TYPE_POINTER;
  // So an OpenMP region sees a dummy. An assumed-shape one is indexed through such a pointer too, which has no name.
  bool points_to_array = search->is_fortran && !declared.indirect && !shape->yes && type->kind == TYPE_POINTER &&
                         shape_of(search, type->target)->type.kind == TYPE_ARRAY;
  if (points_to_array) shape = shape_of(search, declared.type = type->target);
  path.offset = search->address->constant;
  if (shape->yes && (is_descriptor ? !declared.indirect : declared.indirect || points_to_array)) {
    PathArray *array = add_array(&path, &declared, shape);
    if (!array || (!is_descriptor && !location_of_word(root, &array->reference.pointer))) return;
    array->reference.storage = STORAGE_POINTER_IN_FRAME;
    if (is_descriptor) bind_descriptor(search, &path, array, root);
    else bind_frame_bounds(search, &path, array);
    if (search->is_fortran && !path.unused && declared.name[0]) bind_constants(search, array, root);
    search_elements(search, &path, &declared, shape->type.target, shape->type.size);
  } else if (declared.indirect && !has_other_terms) {
    descend(search, path, (Declaration){declared.name, declared.type, false, NULL}, 0, 0);
  } else if (!declared.indirect && type->kind == TYPE_POINTER && type->target) {
    int64_t size = query_type(type->target)->type.size;
    const Term *terms = search->address->terms;
    for (size_t i = 0; size && i < search->address->count; i++) {
      if (terms[i].symbol == root) continue;
      if (terms[i].coefficient % size == 0) path.unused &= ~(1U << i);
      else if (terms[i].symbol->kind != SYMBOL_SUBSCRIPT) return;
    }
    if (size) search_elements(search, &path, &declared, type->target, size);
  }
}

static void search_address(Search *search) {
  const Affine *address = search->address;
  search->is_fortran = search->matcher->function->facts->type.language == LANGUAGE_FORTRAN;
  Path start = {0};
  size_t others = 0;
  for (size_t i = 0; i < address->count; i++) {
    if (address->terms[i].symbol->kind == SYMBOL_SUBSCRIPT) start.unused |= 1U << i;
    else others++;
  }
  if (address->base && !others) search_variables(search, &start);
  for (const Term *term = address->terms; !address->base && term < address->terms + address->count; term++) {
    if (term->coefficient != 1 || term->symbol->kind != SYMBOL_LOADED) continue;
    if (!search->fits && others == 1) search_fields(search, &start, term->symbol);
    if (!search->fits) search_from(search, start, term->symbol, others > 1);
  }
}

// ---- The result ----

static bool is_known(Location bound) {
  int64_t offset;
  return bound.base == BASE_CONSTANT || bound.has_field || offset_from_cfa(bound, &offset);
}

// Returns whether all of its subscripts are tested.
static bool plan_tests(Matcher *matcher, PathArray *array) {
  ArrayReference *reference = &array->reference;
  size_t rank = reference->shape->count;
  bool is_complete = true;
  for (size_t i = 0; i < rank; i++) {
    const Variable *dimension = &reference->shape->variables[i];
    Source *source = &reference->subscripts[i];
    int64_t extent;
    // A last extent of 1 is how old code spells "*", with any first bound.
    bool means_any = i + 1 == rank && constant_extent(dimension, &extent) && extent == 1;
    if (means_any || !(array->descriptor || is_known(dimension->bounds[0]))) *source = (Source){0};
    else if (array->subscripts[i]) *source = matcher->source_of(matcher, array->subscripts[i]);
    if (source->kind && (array->descriptor || is_known(dimension->bounds[1]))) reference->tested_ends |= 1U << i;
    else is_complete &= reference->storage == STORAGE_FIXED && !array->subscripts[i];
  }
  return is_complete;
}

size_t match_arrays(Matcher *matcher, const Affine *address, ArrayReference found[MAX_REFERENCES], bool *is_complete) {
  Search search = {.matcher = matcher, .address = address};
  search_address(&search);
  size_t count = 0;
  *is_complete = search.fits == 1 && (address->base || (search.fit.count && search.fit.arrays->descriptor));
  for (PathArray *array = search.fit.arrays; search.fits == 1 && array < search.fit.arrays + search.fit.count;
       array++) {
    ArrayReference *reference = &array->reference;
    *is_complete &= !array->is_open_ended && count < MAX_REFERENCES && plan_tests(matcher, array);
    bool has_tests = false;
    for (size_t i = 0; i < MAX_RANK; i++) has_tests |= reference->subscripts[i].kind != SOURCE_NONE;
    if (has_tests && array->descriptor) reference->descriptor = matcher->source_of(matcher, array->descriptor);
    if (has_tests && count < MAX_REFERENCES && (!array->descriptor || reference->descriptor.kind))
      found[count++] = *reference;
  }
  *is_complete &= count > 0;
  return count;
}
