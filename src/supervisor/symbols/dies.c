#include "supervisor/symbols/dies.h"
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

const char *die_text(Dwarf_Die *die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool die_constant(Dwarf_Die *die, unsigned attribute, int64_t *value) {
  Dwarf_Attribute found;
  // Compilers write a negative number as DW_FORM_sdata, which this reads correctly too.
  return !dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), (Dwarf_Word *)value);
}

int64_t die_number(Dwarf_Die *die, unsigned attribute) {
  int64_t value;
  return die_constant(die, attribute, &value) ? value : 0;
}

bool die_is_artificial(Dwarf_Die *die) { return dwarf_hasattr_integrate(die, DW_AT_artificial); }

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target) {
  Dwarf_Attribute found;
  return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

const char *unit_split_name(Dwarf_Die *skeleton) {
  Dwarf_Attribute found; // die_text would look in the split unit too
  return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &found)
                              ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &found));
}

const char *unit_path(Symbols *symbols, Dwarf_Die *unit, const char *path) {
  if (!path) return NULL;
  const char *folder = die_text(unit, DW_AT_comp_dir);
  char *joined = path[0] != '/' && folder && folder[0] == '/' ? concat(folder, "/", path, NULL) : xstrdup(path);
  if (joined[0] == '/' && (strstr(joined, "/./") || strstr(joined, "/../"))) {
    char *plain = lrealpath(joined);
    free(joined);
    joined = plain;
  }
  return symbols_keep(symbols, joined);
}

// dwarf_decl_file takes file 0 for none, but in DWARF 5 it is the unit's own, and clang uses it.
const char *die_file(Symbols *symbols, Dwarf_Die *die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word index;
  Dwarf_Die unit;
  Dwarf_Half version;
  Dwarf_Files *files;
  if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) ||
      !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) || (index == 0 && version < 5) ||
      dwarf_getsrcfiles(&unit, &files, NULL))
    return NULL;
  return unit_path(symbols, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

Language die_language(Dwarf_Die *die) {
  Dwarf_Die unit, origin;
  // Link-time optimisation gathers functions of all languages in one unit; their origins keep their own.
  if (die_follow(die, DW_AT_abstract_origin, &origin)) die = &origin;
  switch (dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL))) {
  case DW_LANG_C:
  case DW_LANG_C89:
  case DW_LANG_C99:
  case DW_LANG_C11: return LANGUAGE_C;
  case DW_LANG_Fortran77:
  case DW_LANG_Fortran90:
  case DW_LANG_Fortran95:
  case DW_LANG_Fortran03:
  case DW_LANG_Fortran08: return LANGUAGE_FORTRAN;
  default: return LANGUAGE_OTHER;
  }
}

static bool visit_below(Dwarf_Die *parent, DieVisitor *visit, void *context, bool in_function, int depth) {
  if (depth == MAX_NESTING) return true;
  Dwarf_Die child;
  bool is_intact = true;
  int status = dwarf_child(parent, &child);
  for (; !status; status = dwarf_siblingof(&child, &child)) {
    int tag = dwarf_tag(&child);
    visit(&child, context);
    bool is_class = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
    if (tag != DW_TAG_common_block && (in_function || !is_class))
      is_intact &= visit_below(&child, visit, context, in_function || tag == DW_TAG_subprogram, depth + 1);
  }
  return is_intact && status > 0;
}

bool dies_visit(Dwarf_Die *root, DieVisitor *visit, void *context) {
  return visit_below(root, visit, context, false, 0);
}

static void index_function(Dwarf_Die *die, void *functions) {
  if (dwarf_tag(die) == DW_TAG_subprogram) spans_add_code(functions, die, (Span){.die = *die});
}

static bool find_inner_scope(Dwarf_Die *outer, uint64_t address, Dwarf_Die *inner) {
  FOR_EACH_CHILD(child, outer) {
    int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&child, address) > 0) {
      *inner = child;
      return true;
    }
  }
  return false;
}

void scopes_at(Symbols *symbols, Image *image, uint64_t address, Scopes *scopes) {
  Unit *unit = scopes->unit = image_unit_at(symbols, image, address);
  scopes->depth = 0;
  if (!unit) return;
  if (!unit->functions.sorted) {
    if (!dies_visit(&unit->tree, index_function, &unit->functions)) image_note_damage(symbols, image);
    spans_sort(&unit->functions);
  }
  const Span *function = spans_at(&unit->functions, address, NULL);
  if (!function) return;
  scopes->chain[scopes->depth++] = function->die;
  while (scopes->depth < MAX_NESTING &&
         find_inner_scope(&scopes->chain[scopes->depth - 1], address, &scopes->chain[scopes->depth]))
    scopes->depth++;
}

// Entries lie in the order of a walk, so the way down goes through the last child that begins before this one.
bool die_enclosing_function(Dwarf_Die *die, Dwarf_Die *function) {
  Dwarf_Die scope;
  bool found = false;
  if (!dwarf_diecu(die, &scope, NULL, NULL)) return false;
  for (int depth = 0; depth < MAX_NESTING && scope.addr != die->addr; depth++) {
    Dwarf_Die parent = scope;
    if (dwarf_tag(&parent) == DW_TAG_subprogram) *function = parent, found = true;
    FOR_EACH_CHILD(child, &parent) {
      if (dwarf_dieoffset(&child) > dwarf_dieoffset(die)) break;
      scope = child;
    }
  }
  return found && scope.addr == die->addr;
}
