// The bounds of an array's dimensions.
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"

// The checked process reads a descriptor itself, and knows only gfortran's.
static bool is_from_gfortran(Dwarf_Die *type) {
  Dwarf_Die unit;
  const char *producer = dwarf_diecu(type, &unit, NULL, NULL) ? die_text(&unit, DW_AT_producer) : NULL;
  return producer && starts_with(producer, "GNU Fortran");
}

static Variable dimension_of(Dwarf_Die *range, Language language, const Viewpoint *viewpoint) {
  Location lower = {.base = BASE_CONSTANT, .offset = language == LANGUAGE_FORTRAN};
  if (dwarf_hasattr(range, DW_AT_lower_bound)) lower = location_of_bound(range, DW_AT_lower_bound, viewpoint);
  if (!dwarf_hasattr(range, DW_AT_count))
    return (Variable){.bounds = {lower, location_of_bound(range, DW_AT_upper_bound, viewpoint)}};
  Location upper = lower.base == BASE_CONSTANT ? location_of_bound(range, DW_AT_count, viewpoint) : (Location){0};
  if (upper.base == BASE_CONSTANT) upper.offset += lower.offset - 1;
  else upper.bias = (int32_t)(lower.offset - 1);
  return (Variable){.bounds = {lower, upper}};
}

// The entry of the function that declares the variable in which a bound is kept; 0 if there is no such variable.
static uint64_t function_holding(Dwarf_Die *range, unsigned attribute) {
  Dwarf_Die holder, function;
  Dwarf_Addr entry;
  return die_follow(range, attribute, &holder) && die_enclosing_function(&holder, &function) &&
                 !dwarf_entrypc(&function, &entry)
             ? entry
             : 0;
}

// An OpenMP region or a contained procedure shares its host's types, whose bounds lie in the host's frame.
static void note_host(Variable *dimension, Dwarf_Die *range, Dwarf_Die *function) {
  static const unsigned attributes[] = {DW_AT_lower_bound, DW_AT_upper_bound};
  Dwarf_Addr own;
  for (size_t i = 0; i < COUNT_OF(attributes); i++) {
    Location *bound = &dimension->bounds[i];
    if (!is_in_frame(*bound)) continue;
    uint64_t holder = function_holding(range, attributes[i]);
    if (holder && !dwarf_entrypc(function, &own) && own == holder) continue;
    bound->base = holder && bound->base == BASE_CFA ? BASE_HOST_CFA : BASE_UNKNOWN;
    dimension->scope_start = holder;
  }
}

bool dimensions_list(Symbols *symbols, TypeId id, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context) {
  Dwarf_Die array;
  if (!type_with_id(symbols, id, &array) || dwarf_tag(&array) != DW_TAG_array_type ||
      dwarf_hasattr(&array, DW_AT_GNU_vector) || (is_descriptor(&array) && !is_from_gfortran(&array)))
    return false;
  Image *image = image_of(symbols, code);
  Scopes scopes = {0};
  if (image) scopes_at(symbols, image, code_offset(code), &scopes);
  Viewpoint viewpoint = scopes.depth ? viewpoint_in(scopes.chain, code_offset(code)) : (Viewpoint){0};
  *facts = (TypeFacts){.kind = is_descriptor(&array) ? TYPE_POINTER : TYPE_ARRAY,
                       .language = die_language(&array),
                       .target = type_id_of(symbols, &array),
                       .size = size_of_variable(&array)};
  bool is_nested = scopes.depth && may_be_nested(image, scopes.chain, code_offset(code));
  Variable dimensions[MAX_RANK];
  size_t rank = 0;
  FOR_EACH_CHILD(range, &array) {
    if (dwarf_tag(&range) != DW_TAG_subrange_type || rank == MAX_RANK) return false;
    dimensions[rank] = dimension_of(&range, facts->language, &viewpoint);
    if (is_nested) note_host(&dimensions[rank], &range, scopes.chain);
    rank++;
  }
  for (size_t i = 0; i < rank; i++)
    sink(&dimensions[facts->language == LANGUAGE_FORTRAN ? i : rank - 1 - i], &array, context);
  return rank && facts->size;
}
