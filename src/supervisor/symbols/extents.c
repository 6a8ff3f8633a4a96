// Where objects begin and end: the variables of a whole function, and the linker's symbols.
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"
#include <gelf.h>

// ---- Functions ----

typedef struct {
  Symbols *symbols;
  Viewpoint viewpoint;
  bool may_be_unoptimised, has_location_lists;
  VariableSink *sink;
  void *context;
} Listing;

static bool has_location_list(Dwarf_Die *die) {
  Dwarf_Attribute attribute;
  Dwarf_Block block;
  return dwarf_attr(die, DW_AT_location, &attribute) && dwarf_formblock(&attribute, &block);
}

// Even unoptimised, clang gives a variable-length array a list, which begins once the array is allocated.
static bool is_allocated_late(Dwarf_Die *die, uint64_t *pc) {
  Dwarf_Attribute attribute;
  Dwarf_Addr base, start, end;
  Dwarf_Op *ops;
  Dwarf_Die type;
  size_t count;
  if (!type_beneath(die, &type) || dwarf_tag(&type) != DW_TAG_array_type || size_of_variable(die)) return false;
  ptrdiff_t next = dwarf_getlocations(dwarf_attr(die, DW_AT_location, &attribute), 0, &base, pc, &end, &ops, &count);
  return next > 0 && !dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count);
}

static void list_variable(Listing *listing, Dwarf_Die *die, const Span *scope) {
  Viewpoint viewpoint = listing->viewpoint;
  if (has_location_list(die) && !(listing->may_be_unoptimised && is_allocated_late(die, &viewpoint.pc))) {
    listing->has_location_lists = true;
    return;
  }
  Location at = location_of(die, DW_AT_location, &viewpoint);
  if (at.base == BASE_UNKNOWN) return;
  Variable variable = variable_from(listing->symbols, die, at);
  variable.scope_start = scope->start;
  variable.scope_end = scope->end;
  Dwarf_Die type;
  if (type_beneath(die, &type) && is_descriptor(&type)) variable.flags |= VARIABLE_OPEN_ENDED;
  if (dwarf_tag(die) == DW_TAG_formal_parameter && die_language(die) == LANGUAGE_FORTRAN)
    variable.flags |= VARIABLE_DUMMY;
  listing->sink(&variable, die, listing->context);
}

static Span hull_of(Dwarf_Die *scope) {
  Span hull = {.start = UINT64_MAX};
  Dwarf_Addr base, start, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(scope, next, &base, &start, &end)) > 0;) {
    if (start < hull.start) hull.start = start;
    if (end > hull.end) hull.end = end;
  }
  return hull;
}

static void list_scope(Listing *listing, Dwarf_Die *scope, Span code, int depth) {
  if (depth == MAX_NESTING) return;
  FOR_EACH_CHILD(child, scope) {
    int tag = dwarf_tag(&child);
    if (is_variable(&child)) list_variable(listing, &child, &code);
    else if (tag == DW_TAG_common_block) list_scope(listing, &child, code, depth + 1);
    else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
      list_scope(listing, &child, hull_of(&child), depth + 1);
  }
}

// An OpenMP region is described inside its host, and does not repeat these.
static void list_common_blocks_of_host(Listing *listing, Dwarf_Die *function) {
  Dwarf_Die host;
  if (!dwarf_hasattr(function, DW_AT_artificial) || !die_enclosing_function(function, &host)) return;
  FOR_EACH_CHILD(child, &host) {
    if (dwarf_tag(&child) == DW_TAG_common_block) list_scope(listing, &child, hull_of(function), 1);
  }
}

// GCC lists its options with its name, and the last -O counts. clang describes calls only when it optimises.
static bool is_unoptimised(Dwarf_Die *unit, Dwarf_Die *function) {
  const char *producer = die_text(unit, DW_AT_producer) ?: "", *level = NULL;
  if (strstr(producer, "clang"))
    return !dwarf_hasattr(function, DW_AT_call_all_calls) && !dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
  for (const char *at = producer; (at = strstr(at, " -O")); at++) level = at;
  return starts_with(producer, "GNU ") && !starts_with(producer, "GNU GIMPLE") && strstr(producer, " -g") &&
         (!level || starts_with(level, " -O0"));
}

bool code_is_unoptimised(Symbols *symbols, CodeRef code) {
  Scopes scopes;
  scopes_at(symbols, image_of(symbols, code), code_offset(code), &scopes);
  return scopes.depth && is_unoptimised(&scopes.unit->tree, scopes.chain);
}

// GCC puts a dot into the symbol of a contained procedure, of an OpenMP region, and of any copy that it makes of them.
bool may_be_nested(Image *image, Dwarf_Die *function, uint64_t address) {
  const Span *symbol = image_symbol_at(image, address);
  return dwarf_hasattr_integrate(function, DW_AT_static_link) ||
         (die_language(function) == LANGUAGE_FORTRAN && (!symbol || strchr(symbol->detail, '.')));
}

// Only C, C++ and Fortran forbid reaching one variable from the address of another.
static bool keeps_to_objects(Dwarf_Die *function) {
  enum { CXX_17 = 0x2a, CXX_20, C_17, FORTRAN_18 }; // newer than some releases of dwarf.h
  Dwarf_Die unit;
  int language = dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL));
  return die_language(function) != LANGUAGE_OTHER || language == DW_LANG_C_plus_plus ||
         language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
         language == DW_LANG_C_plus_plus_14 || (language >= CXX_17 && language <= FORTRAN_18);
}

FunctionKind function_describe(Symbols *symbols, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context) {
  Image *image = image_of(symbols, code);
  Scopes scopes = {0};
  if (image) scopes_at(symbols, image, code_offset(code), &scopes);
  if (!scopes.depth || !keeps_to_objects(scopes.chain)) return FUNCTION_UNDESCRIBED;
  Dwarf_Die *function = scopes.chain;
  Dwarf_Addr base, start, end;
  uint32_t flags = VARIABLE_CODE | (may_be_nested(image, function, code_offset(code)) ? VARIABLE_NESTED : 0);
  for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
    sink(&(Variable){.at = {.base = BASE_MODULE, .offset = (int64_t)start},
                     .flags = flags,
                     .size = (int64_t)(end - start)},
         function, context);
  facts->language = die_language(function);
  snprintf(facts->name, sizeof facts->name, "%s", dwarf_diename(function) ?: "a function with no name");
  Listing listing = {
      symbols, viewpoint_in(function, code_offset(code)), is_unoptimised(&scopes.unit->tree, function), false, sink,
      context};
  listing.viewpoint.follows_fields = true;
  list_scope(&listing, function, hull_of(function), 0);
  if (flags & VARIABLE_NESTED && listing.may_be_unoptimised) list_common_blocks_of_host(&listing, function);
  return listing.may_be_unoptimised && !listing.has_location_lists ? FUNCTION_UNOPTIMISED : FUNCTION_OPTIMISED;
}

// ---- Static memory ----

// A program that puts variables into a section of its own may walk them from end to end.
static bool holds_separate_objects(const char *section) {
  static const char *const names[] = {".data", ".bss", ".rodata", ".data.rel.ro", ".ldata", ".lbss", ".lrodata"};
  for (size_t i = 0; section && i < COUNT_OF(names); i++)
    if (!strcmp(section, names[i])) return true;
  return false;
}

static const char *section_holding(Elf *elf, uint64_t address, Span *span) {
  size_t names;
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; elf && !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) || header.sh_flags & SHF_TLS ||
        address - header.sh_addr >= header.sh_size)
      continue;
    *span = (Span){.start = header.sh_addr, .end = header.sh_addr + header.sh_size};
    return elf_strptr(elf, names, header.sh_name);
  }
  return NULL;
}

static StaticExtent narrow_to_symbols(Image *image, uint64_t address, Span *extent) {
  const Span *symbol = image_symbol_at(image, address), *all = image->elf_symbols.all;
  size_t next = spans_starting_by(&image->elf_symbols, address), count = image->elf_symbols.count;
  if (!symbol) {
    if (next && all[next - 1].reach > extent->start) extent->start = all[next - 1].reach;
    if (next < count && all[next].start < extent->end) extent->end = all[next].start;
    return EXTENT_GAP;
  }
  size_t first = (size_t)(symbol - all);
  while (first && all[first - 1].reach > all[first].start) first--;
  while (next < count && all[next].start < all[next - 1].reach) next++;
  *extent = (Span){.start = all[first].start, .end = all[next - 1].reach, .detail = symbol->detail};
  return EXTENT_SYMBOL;
}

StaticExtent extent_at(Symbols *symbols, CodeRef address, Variable *variable) {
  Image *image = image_of(symbols, address);
  if (!image) return EXTENT_UNKNOWN;
  Span extent = {0};
  StaticExtent kind = holds_separate_objects(section_holding(image->elf, code_offset(address), &extent))
                          ? narrow_to_symbols(image, code_offset(address), &extent)
                          : EXTENT_UNKNOWN;
  variable->at = (Location){.base = BASE_MODULE, .offset = (int64_t)extent.start};
  variable->size = (int64_t)(extent.end - extent.start);
  snprintf(variable->name, sizeof variable->name, "%s", extent.detail ? (const char *)extent.detail : "");
  return kind;
}
