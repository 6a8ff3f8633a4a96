#include "runtime/modules/exports.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/imports.h"

enum { MAX_ROWS = 96 };

static struct { uintptr_t from, to; } changes[MAX_ROWS];
static size_t change_count;

// 0 if that function stays.
static uintptr_t replacement_of(uintptr_t function) {
  for (size_t i = 0; i < change_count; i++)
    if (changes[i].from == function) return changes[i].to;
  return 0;
}

static void rebind(const Import *import) {
  uintptr_t replacement = replacement_of(*import->slot);
  if (replacement) import_replace(import, replacement);
}

static void change_symbols(const struct link_map *library) {
  size_t count;
  Elf64_Sym *symbols = image_definitions(library, &count);
  const char *names = image_table(library, DT_STRTAB);
  for (Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
    uintptr_t address = library->l_addr + symbol->st_value, replacement = replacement_of(address);
    if (replacement) symbol->st_value = replacement - library->l_addr;
    bool is_virtual_table = starts_with(names + symbol->st_name, "_ZTV");
    for (size_t i = 0; is_virtual_table && i < symbol->st_size / sizeof address; i++)
      rebind(&(Import){.slot = (uintptr_t *)address + i});
  }
}

void exports_replace(const struct link_map *library, const Replacement *rows, size_t count) {
  CHECK(count <= MAX_ROWS);
  change_count = 0;
  for (const Replacement *row = rows; row < rows + count; row++) {
    void *function = image_function(library, row->name);
    bool is_done = function == row->replacement;
    if (!function || is_done) continue;
    if (row->original) *row->original = function;
    changes[change_count].from = (uintptr_t)function;
    changes[change_count++].to = (uintptr_t)row->replacement;
  }
  if (!change_count) return;
  if (!image_edit_symbols(library, change_symbols)) rs_fail("cannot change the symbol table of a loaded library");
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) imports_visit(map, rebind);
}
