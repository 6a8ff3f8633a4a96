// The variables that have a fixed address: globals, statics, and those of Fortran's modules and common blocks.
#include "supervisor/symbols/variables.h"
#include <stdio.h>
#include <string.h>

// Finding a static variable means reading every unit. No more than this is read for a guess or for a detail.
enum { MAX_DWARF_FOR_DETAILS = 32 << 20 };

static bool has_little_dwarf(Image *image) {
  Unit unit;
  for (Dwarf_CU *next = NULL; !image->is_measured && !image->is_huge && (next = image_next_unit(image, next, &unit));)
    image->is_huge = dwarf_dieoffset(&unit.lines) > MAX_DWARF_FOR_DETAILS;
  image->is_measured = true;
  return !image->is_huge;
}

// gfortran gives a location only to the members.
Location common_block_location(Dwarf_Die *block) {
  Location start = {0};
  FOR_EACH_CHILD(member, block) {
    Location at = location_of(&member, DW_AT_location, &(Viewpoint){0});
    if (at.base == BASE_MODULE && (!start.base || at.offset < start.offset)) start = at;
  }
  return start;
}

static void index_static(Dwarf_Die *die, void *context) {
  Image *image = context;
  int tag = dwarf_tag(die);
  if (tag != DW_TAG_variable && tag != DW_TAG_common_block) return;
  Location at = tag == DW_TAG_variable ? location_of(die, DW_AT_location, &(Viewpoint){0}) : common_block_location(die);
  if (at.base != BASE_MODULE || at.indirect || at.offset <= 1) return;
  Span span = {.start = (uint64_t)at.offset, .end = (uint64_t)(at.offset + size_of_variable(die)), .die = *die};
  // Only the linker knows the size of a common block, or of a struct whose flexible member has an initialiser.
  const Span *symbol = image_symbol_at(image, span.start);
  if (symbol && symbol->start == span.start && symbol->end > span.end) span.end = symbol->end;
  spans_add(&image->statics, span);
}

static void visit_units(Image *image, DieVisitor *visit, void *context) {
  Unit unit;
  for (Dwarf_CU *next = NULL; (next = image_next_unit(image, next, &unit));) dies_visit(&unit.tree, visit, context);
}

static const Spans *statics_of(Image *image) {
  if (image->statics.sorted) return &image->statics;
  visit_units(image, index_static, image);
  spans_sort(&image->statics);
  return &image->statics;
}

static const Span *first_static_at(Symbols *symbols, CodeRef address) {
  Image *image = image_of(symbols, address);
  return image ? spans_at(statics_of(image), code_offset(address), NULL) : NULL;
}

// Equal for declarations that give the same bytes the same sizes and encodings.
static uint64_t layout_digest(Dwarf_Die *die) {
  Dwarf_Die type = *die;
  uint64_t digest = (uint64_t)size_of_variable(die);
  for (int depth = 0; depth < MAX_NESTING && type_beneath(&type, &type); depth++)
    digest = digest * 31 + (uint64_t)die_number(&type, DW_AT_encoding);
  FOR_EACH_CHILD(member, die) {
    if (dwarf_tag(die) == DW_TAG_common_block) digest = digest * 8191 + layout_digest(&member);
  }
  return digest;
}

// Where DWARF says nothing, or too much, the linker still knows the size.
static bool linker_symbol_at(Image *image, uint64_t address, Variable *variable, int64_t *size) {
  const Span *symbol = image ? image_symbol_at(image, address) : NULL;
  if (!symbol) return false;
  *size = (int64_t)(symbol->end - symbol->start);
  *variable = (Variable){.at = {.base = BASE_MODULE, .offset = (int64_t)symbol->start}};
  snprintf(variable->name, sizeof variable->name, "%s", (const char *)symbol->detail);
  return true;
}

bool static_at(Symbols *symbols, CodeRef address, bool quickly, Variable *variable, int64_t *size) {
  Image *image = image_of(symbols, address);
  bool gives_up = quickly && image && !image->statics.sorted && !has_little_dwarf(image);
  if (gives_up) symbols->huge_module = image->path;
  const Span *first = gives_up ? NULL : first_static_at(symbols, address);
  if (!first || !image) return linker_symbol_at(image, code_offset(address), variable, size);
  Dwarf_Die die = first->die;
  *size = (int64_t)(first->end - first->start);
  *variable = variable_from(symbols, &die, (Location){.base = BASE_MODULE, .offset = (int64_t)first->start});
  Dwarf_Die type;
  bool has_own_size = dwarf_tag(&die) == DW_TAG_common_block || (type_beneath(&die, &type) && is_descriptor(&type));
  if (!has_own_size && *size != size_of_variable(&die)) variable->type = 0;
  // Each program unit declares a common block for itself, and may do so differently. EQUIVALENCE overlaps variables.
  uint64_t digest = layout_digest(&die);
  for (size_t i = spans_starting_by(&image->statics, first->end - 1); i-- > 0;) {
    Span *other = &image->statics.all[i];
    if (other->reach <= first->start) break;
    if (other->end <= first->start) continue;
    if (other->start != first->start || other->end != first->end)
      return linker_symbol_at(image, code_offset(address), variable, size);
    if (layout_digest(&other->die) != digest) variable->type = 0;
  }
  return true;
}

typedef struct {
  const char *symbol;
  Dwarf_Die *module;
} ModuleSearch;

static void find_declaring_module(Dwarf_Die *die, void *context) {
  ModuleSearch *search = context;
  if (dwarf_tag(die) != DW_TAG_module) return;
  FOR_EACH_CHILD(child, die) {
    const char *name = dwarf_tag(&child) == DW_TAG_common_block ? die_text(&child, DW_AT_linkage_name) : NULL;
    if (name && !strcmp(name, search->symbol)) *search->module = *die;
  }
}

bool module_declaring_common(Symbols *symbols, CodeRef address, Dwarf_Die *module) {
  Image *image = image_of(symbols, address);
  const Span *symbol = image ? image_symbol_at(image, code_offset(address)) : NULL;
  *module = (Dwarf_Die){0};
  if (symbol) visit_units(image, find_declaring_module, &(ModuleSearch){symbol->detail, module});
  return module->addr != NULL;
}

void statics_list_pointers(Symbols *symbols, CodeRef code, VariableSink *sink, void *context) {
  Image *image = image_of(symbols, code);
  if (!image || !has_little_dwarf(image)) return;
  const Spans *statics = statics_of(image);
  for (Span *span = statics->all; span < statics->all + statics->count; span++) {
    if (!may_hold_pointers(&span->die)) continue;
    Variable variable = variable_from(symbols, &span->die, (Location){.base = BASE_MODULE, .offset = span->start});
    sink(&variable, &span->die, context);
  }
}

bool static_named(Symbols *symbols, CodeRef code, const char *name, Dwarf_Die *die) {
  Image *image = image_of(symbols, code);
  if (!image || !has_little_dwarf(image)) return false;
  const Spans *statics = statics_of(image);
  Span *found = NULL;
  for (Span *span = statics->all; span < statics->all + statics->count; span++) {
    const char *declared = dwarf_tag(&span->die) == DW_TAG_variable ? die_text(&span->die, DW_AT_name) : NULL;
    if (!declared || strcmp(declared, name) != 0) continue;
    if (found && found->start != span->start) return false;
    found = span;
  }
  if (found) *die = found->die;
  return found;
}

bool symbols_static_variable(Symbols *symbols, CodeRef address, NamedVariable *variable) {
  const Span *span = first_static_at(symbols, address);
  if (!span) return false;
  Dwarf_Die die = span->die;
  int64_t byte = (int64_t)code_offset(address);
  *variable = name_variable(symbols, &die, byte - (int64_t)span->start);
  variable->size = span->end - span->start;
  FOR_EACH_CHILD(member, &die) {
    int64_t offset = byte - location_of(&member, DW_AT_location, &(Viewpoint){0}).offset;
    if (offset >= 0 && offset < size_of_variable(&member)) *variable = name_variable(symbols, &member, offset);
  }
  return variable->name != NULL;
}
