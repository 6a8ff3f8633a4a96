// Gives each DWARF type an id, and describes it one level at a time.
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"
#include <search.h>
#include <string.h>

typedef struct TypeEntry {
  Dwarf_Die die; // a type, or a common block
  TypeId id;
} TypeEntry;

static int compare_types(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const TypeEntry *)left)->die.addr, b = (uintptr_t)((const TypeEntry *)right)->die.addr;
  return (a > b) - (a < b);
}

static TypeId id_of(Symbols *symbols, Dwarf_Die *die) {
  TypeEntry **found = tfind(&(TypeEntry){.die = *die}, &symbols->type_ids, compare_types);
  if (found) return (*found)->id;
  TypeEntry *entry = symbols_alloc(symbols, sizeof *entry);
  APPEND(symbols->types, symbols->type_count, entry);
  *entry = (TypeEntry){*die, (TypeId)symbols->type_count};
  tsearch(entry, &symbols->type_ids, compare_types);
  return entry->id;
}

TypeId type_id_of(Symbols *symbols, Dwarf_Die *typed) {
  Dwarf_Die type;
  return die_follow(typed, DW_AT_type, &type) ? id_of(symbols, &type) : 0;
}

static bool peel(Dwarf_Die *type, Dwarf_Die *bare) {
  if (dwarf_peel_type(type, bare)) return false;
  die_follow(bare, DW_AT_signature, bare); // -fdebug-types-section leaves a stub in the unit
  return true;
}

bool type_beneath(Dwarf_Die *typed, Dwarf_Die *type) { return die_follow(typed, DW_AT_type, type) && peel(type, type); }

bool is_descriptor(Dwarf_Die *type) { return dwarf_hasattr(type, DW_AT_data_location); }

static int64_t size_of_type(Dwarf_Die *type) {
  Dwarf_Word size;
  if (is_descriptor(type)) return sizeof(void *);
  return dwarf_aggregate_size(type, &size) || size > 1ULL << CODE_OFFSET_BITS ? 0 : (int64_t)size;
}

int64_t size_of_variable(Dwarf_Die *typed) {
  Dwarf_Die type;
  return type_beneath(typed, &type) ? size_of_type(&type) : 0;
}

static TypeKind kind_of_base_type(Dwarf_Die *type) {
  const char *name = die_text(type, DW_AT_name);
  bool signless = die_language(type) == LANGUAGE_FORTRAN || (name && !strcmp(name, "wchar_t"));
  switch (die_number(type, DW_AT_encoding)) {
  case DW_ATE_signed: return signless ? TYPE_INTEGER : TYPE_SIGNED;
  case DW_ATE_unsigned: return signless ? TYPE_INTEGER : TYPE_UNSIGNED;
  case DW_ATE_signed_char:
  case DW_ATE_unsigned_char:
  case DW_ATE_UTF: return TYPE_INTEGER;
  case DW_ATE_boolean: return TYPE_LOGICAL;
  case DW_ATE_float: return TYPE_REAL;
  case DW_ATE_complex_float: return TYPE_COMPLEX;
  default: return TYPE_OPAQUE;
  }
}

static bool is_data_member(Dwarf_Die *die) {
  int tag = dwarf_tag(die);
  return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration));
}

static bool has_fixed_layout(Dwarf_Die *structure) {
  FOR_EACH_CHILD(child, structure) {
    if (dwarf_tag(&child) == DW_TAG_inheritance && die_number(&child, DW_AT_virtuality)) return false;
  }
  return !dwarf_hasattr(structure, DW_AT_declaration);
}

static TypeKind kind_of(Dwarf_Die *type) {
  if (is_descriptor(type)) return TYPE_POINTER;
  switch (dwarf_tag(type)) {
  case DW_TAG_base_type: return kind_of_base_type(type);
  case DW_TAG_enumeration_type: return TYPE_INTEGER;
  case DW_TAG_pointer_type:
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type: return TYPE_POINTER;
  // A SIMD vector's lanes are whatever its intrinsics make of them.
  case DW_TAG_array_type: return dwarf_hasattr(type, DW_AT_GNU_vector) ? TYPE_OPAQUE : TYPE_ARRAY;
  case DW_TAG_structure_type:
  case DW_TAG_class_type: return has_fixed_layout(type) ? TYPE_STRUCT : TYPE_OPAQUE;
  case DW_TAG_common_block: return TYPE_COMMON;
  default: return TYPE_OPAQUE;
  }
}

bool may_hold_pointers(Dwarf_Die *typed) {
  Dwarf_Die type;
  if (!type_beneath(typed, &type) || (kind_of(&type) == TYPE_ARRAY && !type_beneath(&type, &type))) return false;
  TypeKind kind = kind_of(&type);
  return kind == TYPE_POINTER || kind == TYPE_STRUCT;
}

Variable variable_from(Symbols *symbols, Dwarf_Die *die, Location at) {
  bool is_common = dwarf_tag(die) == DW_TAG_common_block;
  const char *name = die_text(die, DW_AT_name);
  Variable variable = {.at = at, .type = is_common ? id_of(symbols, die) : type_id_of(symbols, die)};
  variable.size = size_of_variable(die);
  if (die_is_artificial(die)) variable.flags |= VARIABLE_ARTIFICIAL;
  if (is_common && name && !strcmp(name, "__BLNK__")) name = "";
  snprintf(variable.name, sizeof variable.name, is_common ? "common /%s/" : "%s", name ? name : "");
  return variable;
}

// As the source spells it: "size_t", "double **".
static void name_type(Dwarf_Die type, TypeFacts *facts) {
  static const char stars[] = "****";
  int pointers = 0;
  const char *name = NULL;
  for (int depth = 0; depth < MAX_NESTING && !(name = die_text(&type, DW_AT_name)); depth++) {
    pointers += dwarf_tag(&type) == DW_TAG_pointer_type;
    if (!die_follow(&type, DW_AT_type, &type)) break;
  }
  if (!name) name = dwarf_tag(&type) == DW_TAG_pointer_type ? "void" : "an unnamed type";
  snprintf(facts->name, sizeof facts->name, "%.58s%s%.*s", name, pointers ? " " : "", pointers, stars);
}

static void list_struct_members(Symbols *symbols, Dwarf_Die *structure, VariableSink *sink, void *context) {
  FOR_EACH_CHILD(child, structure) {
    if (!is_data_member(&child)) continue;
    int64_t offset = die_number(&child, DW_AT_data_member_location) + die_number(&child, DW_AT_data_bit_offset) / 8;
    Variable member = variable_from(symbols, &child, (Location){.base = BASE_PARENT, .offset = offset});
    if (dwarf_hasattr(&child, DW_AT_bit_size)) member.type = 0;
    sink(&member, &child, context);
  }
}

static void list_common_members(Symbols *symbols, Dwarf_Die *block, VariableSink *sink, void *context) {
  Location start = common_block_location(block);
  FOR_EACH_CHILD(child, block) {
    Location at = location_of(&child, DW_AT_location, &(Viewpoint){0});
    if (at.base != BASE_MODULE) continue;
    Variable member =
        variable_from(symbols, &child, (Location){.base = BASE_PARENT, .offset = at.offset - start.offset});
    sink(&member, &child, context);
  }
}

bool type_with_id(Symbols *symbols, TypeId id, Dwarf_Die *type) {
  return id && id <= symbols->type_count && peel(&symbols->types[id - 1]->die, type);
}

void type_describe(Symbols *symbols, TypeId id, TypeFacts *facts, VariableSink *member, void *context) {
  Dwarf_Die type, element;
  if (!type_with_id(symbols, id, &type)) return;
  name_type(symbols->types[id - 1]->die, facts);
  facts->kind = kind_of(&type);
  facts->language = die_language(&type);
  facts->size = size_of_type(&type);
  if (facts->kind == TYPE_ARRAY && type_beneath(&type, &element) && size_of_type(&element) == 1 &&
      kind_of(&element) != TYPE_LOGICAL)
    facts->kind = TYPE_OPAQUE;
  if (facts->kind == TYPE_ARRAY || facts->kind == TYPE_POINTER) facts->target = type_id_of(symbols, &type);
  if (facts->kind == TYPE_STRUCT) list_struct_members(symbols, &type, member, context);
  if (facts->kind == TYPE_COMMON) list_common_members(symbols, &type, member, context);
}
