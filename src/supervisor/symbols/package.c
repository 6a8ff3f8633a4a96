// libdw before 0.191 finds a split unit only in the file that the skeleton names. So for the time of that search the
// name is replaced by that of a copy of the package, whose section headers show only this unit's contributions.
#include "supervisor/symbols/package.h"
#include "supervisor/base/memory.h"
#include "supervisor/symbols/debug_sections.h"
#include "supervisor/symbols/dies.h"
#include <stdio.h>
#include <unistd.h>

// By the section identifiers of DWARF 5, and of GNU's version where that differs. Macros are not needed.
static const char *const section_names[][2] = {
    [DW_SECT_INFO] = {".debug_info.dwo"},
    [DW_SECT_ABBREV] = {".debug_abbrev.dwo"},
    [DW_SECT_LINE] = {".debug_line.dwo"},
    [DW_SECT_LOCLISTS] = {".debug_loclists.dwo", ".debug_loc.dwo"},
    [DW_SECT_STR_OFFSETS] = {".debug_str_offsets.dwo"},
    [DW_SECT_RNGLISTS] = {".debug_rnglists.dwo"},
};

typedef struct {
  uint32_t version, columns, units, slots;
  uint64_t ids[]; // one for each slot; then each slot's row, each column's section, the offsets, and the sizes
} UnitIndex;

typedef struct {
  int file;
  Elf *elf;
  const UnitIndex *index;
  const Elf64_Shdr *headers; // of the whole package
  size_t header_count;
} Package;

static const uint32_t *rows_of(const UnitIndex *index) { return (const uint32_t *)(index->ids + index->slots); }

// Rows count from 1; 0 if there is none.
static uint32_t row_of(const UnitIndex *index, uint64_t id) {
  uint32_t mask = index->slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
  for (uint32_t tries = 0; tries < index->slots && rows_of(index)[slot]; tries++, slot = (slot + step) & mask)
    if (index->ids[slot] == id) return rows_of(index)[slot] <= index->units ? rows_of(index)[slot] : 0;
  return 0;
}

static bool read_index(Package *package) {
  size_t file_size;
  const char *bytes = elf_rawfile(package->elf, &file_size);
  const Elf64_Shdr *section = section_named(package->elf, ".debug_cu_index");
  if (!bytes || !section || section->sh_size < sizeof(UnitIndex)) return false;
  const UnitIndex *index = package->index = (const UnitIndex *)(bytes + section->sh_offset);
  package->headers = (const Elf64_Shdr *)(bytes + elf64_getehdr(package->elf)->e_shoff);
  uint64_t words = 3ULL * index->slots + (2ULL * index->units + 1) * index->columns;
  return !elf_getshdrnum(package->elf, &package->header_count) && index->columns <= UINT8_MAX &&
         sizeof *index + words * sizeof(uint32_t) <= section->sh_size;
}

static size_t number_of(const Package *package, const char *name) {
  const Elf64_Shdr *wanted = name ? section_named(package->elf, name) : NULL;
  for (size_t i = 1; wanted && i < package->header_count; i++)
    if (package->headers[i].sh_offset == wanted->sh_offset) return i;
  return 0;
}

static bool show_only(const Package *package, uint32_t row) {
  const UnitIndex *index = package->index;
  const uint32_t *sections = rows_of(index) + index->slots, *offsets = sections + (size_t)row * index->columns,
                 *sizes = offsets + (size_t)index->units * index->columns;
  Elf64_Shdr *shown = XDUPVEC(Elf64_Shdr, package->headers, package->header_count);
  shown[number_of(package, ".debug_cu_index")] = shown[number_of(package, ".debug_tu_index")] = (Elf64_Shdr){0};
  for (uint32_t column = 0; column < index->columns; column++)
    for (size_t i = 0; sections[column] < COUNT_OF(section_names) && i < COUNT_OF(*section_names); i++) {
      size_t number = number_of(package, section_names[sections[column]][i]);
      if (!number || (uint64_t)offsets[column] + sizes[column] > shown[number].sh_size) continue;
      shown[number].sh_offset += offsets[column];
      shown[number].sh_size = sizes[column];
    }
  bool done = debug_sections_set_headers(package->file, shown, package->header_count);
  free(shown);
  return done;
}

static void link_unit(const Package *package, Dwarf_CU *unit) {
  uint8_t type;
  uint64_t id;
  Dwarf_Die skeleton, split;
  if (dwarf_cu_info(unit, NULL, &type, &skeleton, NULL, &id, NULL, NULL) || type != DW_UT_skeleton) return;
  uint32_t row = row_of(package->index, id);
  char *name = (char *)unit_split_name(&skeleton), saved[SECTION_PADDING];
  if (!name || !row || !show_only(package, row)) return;
  memcpy(saved, name, sizeof saved);
  snprintf(name, sizeof saved, "/proc/self/fd/%d", package->file);
  dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
  memcpy(name, saved, sizeof saved);
}

void package_link(Dwarf *dwarf, Elf *original) {
  Package package = {.file = debug_sections_copy(original)};
  if (package.file < 0) return;
  package.elf = elf_begin(package.file, ELF_C_READ_MMAP, NULL);
  if (package.elf && read_index(&package))
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL);)
      link_unit(&package, unit);
  elf_end(package.elf);
  close(package.file);
}
