// elf_image.h: reads the headers of an ELF object that the loader has mapped.
#pragma once
#include "runtime/modules/modules.h"

// Fills in the ranges, the bias and the unwinding table. False if the object is no longer mapped.
bool image_measure(const struct link_map *map, Module *module);
// The text of dynamic entry number `index` among those with `tag`, such as DT_NEEDED; NULL past the last.
const char *image_text(const struct link_map *map, int tag, size_t index);
bool image_defines(const struct link_map *map, const char *name);
const char *image_name_at(const struct link_map *map, uintptr_t offset); // the export that holds it, or NULL
// The object's dynamic symbols that it defines, as the loader finds them.
Elf64_Sym *image_definitions(const struct link_map *map, size_t *count);
// The default version of a function that the object itself defines, after its IFUNC resolver if it has one; or NULL.
void *image_function(const struct link_map *map, const char *name);
const void *image_table(const struct link_map *map, int tag);          // what a dynamic entry points to, or NULL
bool image_has_constant(const struct link_map *map, const char *text); // reads all its constants, which is slow
uintptr_t image_entry(const struct link_map *map, int tag);            // 0 if there is none
bool image_is_mpi_library(const struct link_map *map);

Elf64_Sym *image_symbol(const struct link_map *map, const char *symbol); // that the object defines, or NULL
const char *image_symbol_name(const struct link_map *map, const Elf64_Sym *symbol);
// Each name that both objects define. The time grows with the symbols of `map`.
void image_visit_shared_symbols(const struct link_map *map, const struct link_map *other,
                                void (*visit)(const struct link_map *map, Elf64_Sym *in_map, Elf64_Sym *in_other));
// Calls `edit` with the object's dynamic symbols writable, and returns true, unless the system forbids that.
bool image_edit_symbols(const struct link_map *map, ModuleHook *edit);
