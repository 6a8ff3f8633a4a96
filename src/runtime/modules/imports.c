#include "runtime/modules/imports.h"
#include "runtime/modules/elf_image.h"
#include <sys/mman.h>

static void visit_relocations(const struct link_map *map, int table, int size, size_t first,
                              void (*visit)(const Import *import)) {
  const Elf64_Rela *relocations = image_table(map, table);
  const Elf64_Sym *symbols = image_table(map, DT_SYMTAB);
  const char *names = image_table(map, DT_STRTAB);
  for (size_t i = first, count = image_entry(map, size) / sizeof *relocations; i < count; i++) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
    unsigned type = ELF64_R_TYPE(relocations[i].r_info);
    bool is_function_slot = type == RELOCATION_GOT || type == RELOCATION_PLT;
    if ((is_function_slot || type == RELOCATION_DATA) && symbol->st_shndx == SHN_UNDEF)
      visit(&(Import){names + symbol->st_name, (uintptr_t *)(map->l_addr + relocations[i].r_offset), is_function_slot,
                      type != RELOCATION_PLT && ELF64_ST_BIND(symbol->st_info) == STB_WEAK});
  }
}

void imports_visit(const struct link_map *map, void (*visit)(const Import *import)) {
  visit_relocations(map, DT_RELA, DT_RELASZ, image_entry(map, DT_RELACOUNT), visit); // the first ones name no symbol
  visit_relocations(map, DT_JMPREL, DT_PLTRELSZ, 0, visit);
}

void import_replace(const Import *import, uintptr_t address) {
  uintptr_t page = round_down((uintptr_t)import->slot, PAGE_BYTES);
  bool sealed = !page_is_writable(page);
  if (sealed && RAW_SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE))
    rs_fail("cannot change the offset table of a loaded library");
  __atomic_store_n(import->slot, address, __ATOMIC_RELEASE);
  if (sealed) RAW_SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
}

// ---- The loader's list, which it holds still during dl_iterate_phdr ----

static int read_load_count(struct dl_phdr_info *first, size_t size, void *count) {
  (void)size;
  *(unsigned long long *)count = first->dlpi_adds;
  return 1;
}

bool modules_were_loaded(unsigned long long *seen) {
  unsigned long long count = 0;
  dl_iterate_phdr(read_load_count, &count);
  return __atomic_exchange_n(seen, count, __ATOMIC_RELAXED) != count;
}

static int visit_all(struct dl_phdr_info *first, size_t size, void *visit) {
  (void)first, (void)size;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    ((void (*)(const struct link_map *))visit)(map);
  return 1;
}

void link_maps_visit(void (*visit)(const struct link_map *map)) { dl_iterate_phdr(visit_all, visit); }
