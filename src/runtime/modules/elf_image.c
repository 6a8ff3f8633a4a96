#include "runtime/modules/elf_image.h"
#include <sys/auxv.h>
#include <sys/mman.h>

static bool header_at(uintptr_t address, Elf64_Ehdr *header) {
  return copy_from_program(header, address, sizeof *header) == sizeof *header &&
         !memcmp(header->e_ident, ELFMAG, SELFMAG);
}

static const Elf64_Phdr *program_headers(const struct link_map *map, size_t *count) {
  if (!map->l_prev) {
    *count = getauxval(AT_PHNUM);
    return (const Elf64_Phdr *)getauxval(AT_PHDR);
  }
  if (!page_is_readable((uintptr_t)map->l_ld)) return NULL;
  Elf64_Ehdr header;
  uintptr_t start = map->l_addr;
  if (!header_at(start, &header)) { // it was linked for an address other than 0
    enum { PAGES_SEARCHED = 1 << 16 };
    start = round_down((uintptr_t)map->l_ld, PAGE_BYTES);
    for (int pages = 0; !header_at(start, &header); start -= PAGE_BYTES)
      if (++pages == PAGES_SEARCHED) return NULL;
  }
  *count = header.e_phnum;
  return (const Elf64_Phdr *)(start + header.e_phoff);
}

static void extend(Range *range, Range segment) {
  if (!range->size) *range = segment;
  else range->size = range_end(segment) - range->start;
}

bool image_measure(const struct link_map *map, Module *module) {
  size_t count;
  const Elf64_Phdr *headers = program_headers(map, &count);
  if (!headers) return false;
  module->load_bias = map->l_addr;
  bool writable_seen = false;
  for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
    Range segment = {map->l_addr + header->p_vaddr, header->p_memsz};
    if (header->p_type == PT_GNU_EH_FRAME) module->eh_frame_hdr = (const uint8_t *)segment.start;
    if (header->p_type != PT_LOAD) continue;
    // The kernel maps the loader, and leaves the gap between its segments free. Older ones have room for a library
    // there.
    if (map->l_addr == _r_debug.r_ldbase && module->span.size &&
        segment.start - range_end(module->span) > 2 * PAGE_BYTES)
      continue;
    writable_seen |= header->p_flags & PF_W;
    extend(&module->span, segment);
    if (header->p_flags & PF_X) extend(&module->code, segment);
    if (!writable_seen) extend(&module->constant, segment);
  }
  return module->span.size;
}

bool image_has_constant(const struct link_map *map, const char *text) {
  size_t count;
  const Elf64_Phdr *headers = program_headers(map, &count);
  for (const Elf64_Phdr *header = headers; headers && header < headers + count; header++)
    if (header->p_type == PT_LOAD && (header->p_flags & (PF_R | PF_W)) == PF_R &&
        memmem((const void *)(map->l_addr + header->p_vaddr), header->p_filesz, text, strlen(text)))
      return true;
  return false;
}

uintptr_t image_entry(const struct link_map *map, int tag) {
  for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  return 0;
}

// The loader adds the bias in place, unless the dynamic section is read-only.
const void *image_table(const struct link_map *map, int tag) {
  uintptr_t address = image_entry(map, tag);
  return (const void *)(address && address < map->l_addr ? address + map->l_addr : address);
}

const char *image_text(const struct link_map *map, int tag, size_t index) {
  for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag && !index--) return (const char *)image_table(map, DT_STRTAB) + entry->d_un.d_val;
  return NULL;
}

typedef struct {
  uint32_t buckets, first_symbol, filter_words, filter_shift;
  uint64_t filter[];
} GnuHash;

Elf64_Sym *image_definitions(const struct link_map *map, size_t *count) {
  const GnuHash *table = image_table(map, DT_GNU_HASH);
  *count = 0;
  if (!table) return NULL;
  const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words), *chain = buckets + table->buckets;
  size_t last_chain = 0;
  for (size_t i = 0; i < table->buckets; i++) last_chain = max_size(last_chain, buckets[i]);
  if (!last_chain) return NULL;
  for (*count = last_chain - table->first_symbol; !(chain[(*count)++] & 1);) continue;
  return (Elf64_Sym *)image_table(map, DT_SYMTAB) + table->first_symbol;
}

const char *image_name_at(const struct link_map *map, uintptr_t offset) {
  size_t count;
  const Elf64_Sym *symbols = image_definitions(map, &count);
  for (size_t i = 0; i < count; i++)
    if (offset - symbols[i].st_value < symbols[i].st_size)
      return (const char *)image_table(map, DT_STRTAB) + symbols[i].st_name;
  return NULL;
}

Elf64_Sym *image_symbol(const struct link_map *map, const char *symbol) {
  enum { OLD_VERSION = 0x8000 };
  const GnuHash *table = image_table(map, DT_GNU_HASH);
  if (!table || !table->buckets) return NULL;
  Elf64_Sym *symbols = (Elf64_Sym *)image_table(map, DT_SYMTAB);
  const Elf64_Versym *versions = image_table(map, DT_VERSYM);
  const char *names = image_table(map, DT_STRTAB);
  const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words), *chain = buckets + table->buckets;
  uint32_t hash = 5381;
  for (const char *at = symbol; *at; at++) hash = hash * 33 + (uint8_t)*at;
  for (uint32_t index = buckets[hash % table->buckets]; index; index++) {
    if (symbols[index].st_shndx != SHN_UNDEF && !(versions && versions[index] & OLD_VERSION) &&
        !strcmp(names + symbols[index].st_name, symbol))
      return &symbols[index];
    if (chain[index - table->first_symbol] & 1) break;
  }
  return NULL;
}

bool image_defines(const struct link_map *map, const char *name) { return image_symbol(map, name); }

void *image_function(const struct link_map *map, const char *name) {
  const Elf64_Sym *symbol = image_symbol(map, name);
  if (!symbol) return NULL;
  void *address = (void *)(map->l_addr + symbol->st_value);
  return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

bool image_is_mpi_library(const struct link_map *map) {
  return image_defines(map, "PMPI_Init") && image_defines(map, "PMPI_Type_get_true_extent");
}

const char *image_symbol_name(const struct link_map *map, const Elf64_Sym *symbol) {
  return (const char *)image_table(map, DT_STRTAB) + symbol->st_name;
}

static const uint32_t *chain_of(const GnuHash *table) {
  return (const uint32_t *)(table->filter + table->filter_words) + table->buckets;
}

static bool passes_filter(const GnuHash *table, uint32_t hash) {
  enum { BITS = 64 };
  uint64_t word = table->filter[hash / BITS & (table->filter_words - 1)];
  return word >> hash % BITS & word >> (hash >> table->filter_shift) % BITS & 1;
}

static bool has_hash(const GnuHash *table, uint32_t hash) {
  if (!passes_filter(table, hash)) return false;
  const uint32_t *chain = chain_of(table);
  for (uint32_t index = (chain - table->buckets)[hash % table->buckets]; index; index++) {
    if ((chain[index - table->first_symbol] | 1) == (hash | 1)) return true;
    if (chain[index - table->first_symbol] & 1) break;
  }
  return false;
}

// The chains hold all but the lowest bit of each name's hash, so few names are read.
void image_visit_shared_symbols(const struct link_map *map, const struct link_map *other,
                                void (*visit)(const struct link_map *map, Elf64_Sym *in_map, Elf64_Sym *in_other)) {
  size_t count;
  Elf64_Sym *symbols = image_definitions(map, &count), *shared;
  const GnuHash *wanted = image_table(other, DT_GNU_HASH);
  if (!count || !wanted) return;
  const uint32_t *chain = chain_of(image_table(map, DT_GNU_HASH));
  for (size_t i = 0; i < count; i++)
    if ((has_hash(wanted, chain[i] | 1) || has_hash(wanted, chain[i] & ~1U)) && symbols[i].st_shndx != SHN_UNDEF &&
        (shared = image_symbol(other, image_symbol_name(map, &symbols[i]))))
      visit(map, &symbols[i], shared);
}

bool image_edit_symbols(const struct link_map *map, ModuleHook *edit) {
  size_t count;
  const Elf64_Phdr *headers = program_headers(map, &count);
  for (const Elf64_Phdr *header = headers; headers && header < headers + count; header++) {
    Range segment = {map->l_addr + header->p_vaddr, header->p_memsz};
    if (header->p_type != PT_LOAD || !range_holds(segment, (uintptr_t)image_table(map, DT_SYMTAB))) continue;
    uintptr_t start = round_down(segment.start, PAGE_BYTES);
    int protection = PROT_READ | (header->p_flags & PF_X ? PROT_EXEC : 0);
    bool sealed = !(header->p_flags & PF_W);
    if (sealed && RAW_SYSCALL(SYS_mprotect, start, range_end(segment) - start, protection | PROT_WRITE)) break;
    edit(map);
    if (sealed) RAW_SYSCALL(SYS_mprotect, start, range_end(segment) - start, protection);
    return true;
  }
  return false;
}
