// The variables in a function's frame.
#include "supervisor/symbols/variables.h"

typedef struct {
  Symbols *symbols;
  Scopes *scopes;
  Viewpoint viewpoint;
  bool in_scope; // which are wanted
  VariableSink *sink;
  void *context;
} Listing;

static void measure_varying_array(Variable *variable, Dwarf_Die *die, const Viewpoint *viewpoint) {
  Dwarf_Die array;
  if (!type_beneath(die, &array) || dwarf_tag(&array) != DW_TAG_array_type) return;
  uint64_t unit = (uint64_t)size_of_variable(&array);
  size_t varying = 0;
  FOR_EACH_CHILD(range, &array) {
    int64_t lower = die_language(die) == LANGUAGE_FORTRAN, bound;
    if (dwarf_hasattr(&range, DW_AT_lower_bound) && !die_constant(&range, DW_AT_lower_bound, &lower)) return;
    unsigned attribute = dwarf_hasattr(&range, DW_AT_count) ? DW_AT_count : DW_AT_upper_bound;
    int32_t bias = attribute == DW_AT_count ? 0 : (int32_t)(1 - lower);
    if (die_constant(&range, attribute, &bound)) {
      unit *= (uint64_t)(bound + bias);
      continue;
    }
    Location at = location_of_bound(&range, attribute, viewpoint);
    if (at.base == BASE_UNKNOWN || varying == MAX_VARYING_BOUNDS) return;
    at.bias = bias;
    variable->bounds[varying++] = at;
  }
  if (varying) variable->unit = (int64_t)unit;
}

static void list_variable(Listing *listing, Dwarf_Die *die) {
  Location at = location_of(die, DW_AT_location, &listing->viewpoint);
  if (at.base == BASE_MODULE || dwarf_hasattr(die, DW_AT_declaration)) return;
  if (!listing->in_scope && (!is_in_frame(at) || at.indirect)) return;
  // GCC records a call in its innermost scope, clang in the function.
  for (size_t i = listing->scopes->depth; at.base == BASE_UNKNOWN && i-- > 0;)
    at = location_among_arguments(die, &listing->scopes->chain[i], listing->viewpoint.pc);
  Variable variable = variable_from(listing->symbols, die, at);
  if (is_in_frame(at) && size_of_variable(die) == 0) measure_varying_array(&variable, die, &listing->viewpoint);
  // A Cray pointee, like a dummy argument, is often declared with one element and used with many.
  if (die_language(die) == LANGUAGE_FORTRAN &&
      (dwarf_tag(die) == DW_TAG_formal_parameter || (at.indirect && !variable.unit)))
    variable.flags |= VARIABLE_DUMMY;
  if (is_in_frame(at) || variable.flags & VARIABLE_DUMMY || may_hold_pointers(die))
    listing->sink(&variable, die, listing->context);
}

static bool has_copy_of(Dwarf_Die *scope, const Dwarf_Die *declared) {
  Dwarf_Die origin;
  FOR_EACH_CHILD(child, scope) {
    if (die_follow(&child, DW_AT_abstract_origin, &origin) && origin.addr == declared->addr) return true;
  }
  return false;
}

// clang leaves a variable that it optimised away out of an inlined function; only the function's origin declares it.
static void list_vanished(Listing *listing, Dwarf_Die *scope) {
  Dwarf_Die origin;
  if (!die_follow(scope, DW_AT_abstract_origin, &origin)) return;
  FOR_EACH_CHILD(child, &origin) {
    if (is_variable(&child) && !has_copy_of(scope, &child)) list_variable(listing, &child);
  }
}

static void list_scope(Listing *listing, Dwarf_Die *scope, bool in_scope, int depth) {
  if (depth == MAX_NESTING || (listing->in_scope && !in_scope)) return;
  if (listing->in_scope) list_vanished(listing, scope);
  FOR_EACH_CHILD(child, scope) {
    int tag = dwarf_tag(&child);
    if (is_variable(&child) && in_scope == listing->in_scope) list_variable(listing, &child);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
      list_scope(listing, &child, in_scope && dwarf_haspc(&child, listing->viewpoint.pc) > 0, depth + 1);
  }
}

void locals_list(Symbols *symbols, CodeRef code, bool in_scope, VariableSink *sink, void *context) {
  Image *image = image_of(symbols, code);
  Scopes scopes = {0};
  if (image) scopes_at(symbols, image, code_offset(code), &scopes);
  if (scopes.depth == 0) return;
  Listing listing = {symbols, &scopes, viewpoint_in(scopes.chain, code_offset(code)), in_scope, sink, context};
  list_scope(&listing, scopes.chain, true, 0);
}

NamedVariable name_variable(Symbols *symbols, Dwarf_Die *die, int64_t offset) {
  return (NamedVariable){.name = die_text(die, DW_AT_name),
                         .size = (uint64_t)size_of_variable(die),
                         .offset = (uint64_t)offset,
                         .file = die_file(symbols, die, DW_AT_decl_file),
                         .line = (int)die_number(die, DW_AT_decl_line)};
}

typedef struct {
  Image *image;
  uint64_t pc;
  int64_t cfa_offset;
  size_t holders;
  Dwarf_Die die; // of the last of them
  int64_t start;
} SlotSearch;

static void note_slot_holder(const Variable *variable, Dwarf_Die *die, void *context) {
  SlotSearch *search = context;
  int64_t start;
  if (!variable->name[0] || !location_from_cfa(search->image, search->pc, variable->at, &start)) return;
  if (search->cfa_offset < start || search->cfa_offset >= start + size_of_variable(die)) return;
  search->holders++;
  search->die = *die;
  search->start = start;
}

bool symbols_stack_variable(Symbols *symbols, CodeRef code, int64_t cfa_offset, NamedVariable *variable) {
  SlotSearch search = {.image = image_of(symbols, code), .pc = code_offset(code), .cfa_offset = cfa_offset};
  locals_list(symbols, code, true, note_slot_holder, &search);
  if (!search.holders) locals_list(symbols, code, false, note_slot_holder, &search);
  if (search.holders != 1) return false;
  *variable = name_variable(symbols, &search.die, cfa_offset - search.start);
  return true;
}
