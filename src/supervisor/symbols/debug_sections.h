// debug_sections.h: an ELF file in memory that holds another's debug sections, decompressed. libdw is given this in
// place of a file that it cannot read by itself.
#pragma once
#include <gelf.h>
#include <stdbool.h>

enum { SECTION_PADDING = 32 }; // bytes that follow each section and belong to none

bool has_zstd_sections(Elf *elf);
// The section's header, or NULL.
Elf64_Shdr *section_named(Elf *elf, const char *name);
// Returns the copy's descriptor, or -1 if a section is damaged. Sections keep their numbers.
int debug_sections_copy(Elf *elf);
// Gives the copy a new table of section headers. Those who have opened it keep the table that they read.
bool debug_sections_set_headers(int copy, const Elf64_Shdr *headers, size_t count);
