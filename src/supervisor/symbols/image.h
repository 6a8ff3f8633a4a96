// image.h: the state behind symbols.h. An Image is one module's ELF file, with its separate debug file if it has one.
#pragma once
#include "record/variable.h"
#include "supervisor/symbols/spans.h"
#include "supervisor/symbols/symbols.h"

typedef struct {
  uint32_t key;
  ModuleRole role;
  const char *path, *real_path; // the latter once it is opened
  Elf *elf, *debug_elf;         // any of these may be NULL
  Elf *copy;                    // what `dwarf` reads, if it cannot read those: see debug_sections.h
  Dwarf *dwarf;
  bool lacks_part; // it has debug information that cannot be read, and that is among the problems
  bool has_bad_unit;
  bool is_measured, is_huge; // its debug information
  Dwarf_CFI *cfi;
  // Each index is filled at its first use.
  Spans elf_symbols; // detail: the name
  Spans units;       // detail: a Unit
  Spans statics;     // see statics.c
} Image;

typedef struct {
  Dwarf_Die lines; // has the line table; under -gsplit-dwarf it is a skeleton
  Dwarf_Die tree;  // has the children
  Spans functions;
  Words *atomic_names, *statement_macros; // accesses.c fills in these three
  bool may_ask_for_order;
} Unit;

struct Symbols {
  struct objalloc *arena;
  void *images, *frames, *sources; // tsearch trees
  Words problems;
  const char *unread_source;
  void *type_ids;           // likewise
  struct TypeEntry **types; // by id
  size_t type_count;
  // The latest question with its whole answer, since a long list is fetched a page at a time.
  VariableQuestion asked;
  VariableAnswer *answered;
  struct SharedAnswers *shared; // NULL if no other rank is asked the same
  const char *huge_module;
};

void *symbols_alloc(Symbols *symbols, size_t size);     // zeroed; lives until symbols_free
const char *symbols_keep(Symbols *symbols, char *text); // likewise; frees `text`

Image *image_of(Symbols *symbols, CodeRef code); // opened; NULL if no such module is known
void image_note_damage(Symbols *symbols, Image *image);
const Span *image_symbol_at(Image *image, uint64_t address);
// Visits the units that can hold code or variables: pass NULL, then each result, until NULL comes back.
Dwarf_CU *image_next_unit(Image *image, Dwarf_CU *previous, Unit *unit);
Unit *image_unit_at(Symbols *symbols, Image *image, uint64_t address);
