// Opens modules with libelf and libdw directly. libdwfl would ask a debuginfod server for what it cannot find.
#include "supervisor/symbols/image.h"
#include "supervisor/symbols/debug_sections.h"
#include "supervisor/symbols/dies.h"
#include "supervisor/symbols/package.h"
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <libiberty/libiberty.h>
#include <libiberty/objalloc.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

Symbols *symbols_new(void) {
  elf_version(EV_CURRENT);
  Symbols *symbols = XCNEW(Symbols);
  symbols->arena = objalloc_create();
  if (!symbols->arena) xmalloc_failed(sizeof(struct objalloc));
  return symbols;
}

void *symbols_alloc(Symbols *symbols, size_t size) {
  void *memory = _objalloc_alloc(symbols->arena, size);
  if (!memory) xmalloc_failed(size);
  return memset(memory, 0, size);
}

const char *symbols_keep(Symbols *symbols, char *text) {
  size_t size = strlen(text) + 1;
  char *kept = memcpy(symbols_alloc(symbols, size), text, size);
  free(text);
  return kept;
}

static int compare_images(const void *left, const void *right) {
  const Image *a = left, *b = right;
  return (a->key > b->key) - (a->key < b->key);
}

static Image *find_image(Symbols *symbols, uint32_t key) {
  Image **found = tfind(&(Image){.key = key}, &symbols->images, compare_images);
  return found ? *found : NULL;
}

void symbols_add_module(Symbols *symbols, uint32_t key, const char *path, ModuleRole role) {
  Image *image = find_image(symbols, key);
  if (!image) {
    image = symbols_alloc(symbols, sizeof *image);
    *image = (Image){.key = key, .path = symbols_keep(symbols, xstrdup(path))};
    tsearch(image, &symbols->images, compare_images);
  }
  image->role = role;
}

const Words *symbols_problems(const Symbols *symbols) { return &symbols->problems; }

const char *symbols_huge_module(const Symbols *symbols) { return symbols->huge_module; }

void symbols_add_problem(Symbols *symbols, const char *problem) {
  for (size_t i = 0; i < symbols->problems.count; i++)
    if (!strcmp(symbols->problems.items[i], problem)) return;
  words_add(&symbols->problems, symbols_keep(symbols, xstrdup(problem)));
}

static void note_problem(Symbols *symbols, Image *image, const char *cause, const char *detail) {
  if (image->lacks_part || image->role != MODULE_PROGRAM) return;
  image->lacks_part = true;
  char *problem = xasprintf("cannot read the debug information of %s (%s%s)", image->path, cause, detail);
  symbols_add_problem(symbols, problem);
  free(problem);
}

void image_note_damage(Symbols *symbols, Image *image) {
  note_problem(symbols, image, "it is damaged, or in an unknown form", "");
}

// ---- Files ----

static Elf *open_elf(const char *path, int *descriptor) {
  *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO of that name must not block us
  if (*descriptor < 0) return NULL;
  Elf *elf = elf_begin(*descriptor, ELF_C_READ_MMAP, NULL);
  if (elf && elf_kind(elf) == ELF_K_ELF) return elf;
  elf_end(elf);
  close(*descriptor);
  *descriptor = -1;
  return NULL;
}

static bool same_build(Elf *a, Elf *b) {
  const void *id_a, *id_b;
  ssize_t size = dwelf_elf_gnu_build_id(a, &id_a);
  return size == dwelf_elf_gnu_build_id(b, &id_b) && (size <= 0 || !memcmp(id_a, id_b, (size_t)size));
}

// A job may load more modules than we may hold descriptors, so the file is let go once it is mapped.
static void let_go(Elf *elf, int descriptor) {
  elf_cntl(elf, ELF_C_FDREAD);
  close(descriptor);
}

// `elf` is the module or its separate debug file.
static void open_dwarf(Image *image, Elf *elf) {
  int descriptor;
  char *package_path = concat(image->real_path, ".dwp", NULL);
  Elf *package = open_elf(package_path, &descriptor);
  free(package_path);
  if (package) let_go(package, descriptor);
  if (!package && !has_zstd_sections(elf)) {
    image->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
  } else if ((descriptor = debug_sections_copy(elf)) >= 0) {
    elf_end(image->copy);
    image->copy = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    image->dwarf = dwarf_begin_elf(image->copy, DWARF_C_READ, NULL);
    let_go(image->copy, descriptor);
    if (image->dwarf && package) package_link(image->dwarf, package);
  }
  elf_end(package);
}

static void try_debug_file(Image *image, char *path) {
  int descriptor;
  Elf *elf = image->debug_elf ? NULL : open_elf(path, &descriptor);
  free(path);
  if (!elf) return;
  if (same_build(image->elf, elf)) open_dwarf(image, elf);
  let_go(elf, descriptor);
  if (image->dwarf) image->debug_elf = elf;
  else elf_end(elf);
}

// The places, and their order, are those of GDB's manual under "Separate Debug Files".
static void find_debug_file(Image *image) {
  enum { MAX_BUILD_ID = 64 };
  const void *id;
  ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);
  if (size > 1 && size <= MAX_BUILD_ID) {
    char hex[2 * MAX_BUILD_ID + 1];
    for (ssize_t i = 0; i < size; i++) snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    try_debug_file(image, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2));
  }
  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
  if (!link) return;
  char *folder = xstrndup(image->real_path, lbasename(image->real_path) - image->real_path);
  try_debug_file(image, concat(folder, link, NULL));
  try_debug_file(image, concat(folder, ".debug/", link, NULL));
  try_debug_file(image, concat(DEBUG_ROOT, folder, link, NULL));
  free(folder);
}

static void open_image(Symbols *symbols, Image *image) {
  int descriptor;
  image->real_path = symbols_keep(symbols, lrealpath(image->path));
  image->elf = open_elf(image->path, &descriptor);
  if (!image->elf) return;
  open_dwarf(image, image->elf);
  image->cfi = dwarf_getcfi_elf(image->elf);
  let_go(image->elf, descriptor);
  if (!image->dwarf) find_debug_file(image);
  Dwarf_CU *first;
  if (section_named(image->elf, ".debug_info") && dwarf_get_units(image->dwarf, NULL, &first, NULL, NULL, NULL, NULL))
    image_note_damage(symbols, image);
}

Image *image_of(Symbols *symbols, CodeRef code) {
  Image *image = find_image(symbols, code_module(code));
  if (image && !image->real_path && image->role != MODULE_SCRIPT) open_image(symbols, image);
  return image;
}

static void close_image(void *node) {
  Image *image = node;
  for (size_t i = 0; i < image->units.count; i++) {
    Unit *unit = image->units.all[i].detail;
    free(unit->functions.all);
    unit->functions.all = NULL; // a unit has one span for each range of its code
  }
  free(image->units.all);
  free(image->elf_symbols.all);
  free(image->statics.all);
  if (image->cfi) dwarf_cfi_end(image->cfi);
  dwarf_end(image->dwarf);
  elf_end(image->copy);
  elf_end(image->debug_elf);
  elf_end(image->elf);
}

static void leave_in_arena(void *node) { (void)node; }

void symbols_free(Symbols *symbols) {
  if (!symbols) return;
  tdestroy(symbols->images, close_image);
  tdestroy(symbols->frames, leave_in_arena);
  tdestroy(symbols->sources, leave_in_arena);
  tdestroy(symbols->type_ids, leave_in_arena);
  free(symbols->types);
  free(symbols->answered);
  free(symbols->problems.items);
  objalloc_free(symbols->arena);
  free(symbols);
}

// ---- Indexes ----

// Of several names for one address, programs call the exported one with the fewest underscores and letters.
static uint64_t name_priority(const GElf_Sym *symbol, const char *name) {
  uint64_t local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
  return ~(local << 48 | strspn(name, "_") << 24 | strlen(name));
}

static void index_elf_symbols(Spans *spans, Elf *elf) {
  for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) continue;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
      char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (!name || !*name || symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_TLS) continue;
      spans_add(spans, (Span){.start = symbol.st_value,
                              .end = symbol.st_value + symbol.st_size,
                              .priority = name_priority(&symbol, name),
                              .detail = name});
    }
  }
}

const Span *image_symbol_at(Image *image, uint64_t address) {
  if (!image->elf_symbols.sorted) {
    index_elf_symbols(&image->elf_symbols, image->elf);
    index_elf_symbols(&image->elf_symbols, image->debug_elf);
    spans_sort(&image->elf_symbols);
  }
  return spans_at(&image->elf_symbols, address, NULL);
}

Dwarf_CU *image_next_unit(Image *image, Dwarf_CU *previous, Unit *unit) {
  uint8_t type;
  *unit = (Unit){0};
  int status = 1;
  while (image->dwarf &&
         !(status = dwarf_get_units(image->dwarf, previous, &previous, NULL, &type, &unit->lines, &unit->tree))) {
    image->has_bad_unit |= dwarf_tag(&unit->lines) == DW_TAG_invalid;
    if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_partial) continue;
    if (!unit->tree.addr) unit->tree = unit->lines;
    return previous;
  }
  image->has_bad_unit |= status < 0 && previous;
  return NULL;
}

// Made from the units themselves, because clang writes no .debug_aranges and libdw's own search needs that section.
Unit *image_unit_at(Symbols *symbols, Image *image, uint64_t address) {
  if (!image->units.sorted) {
    Unit unit;
    for (Dwarf_CU *next = NULL; (next = image_next_unit(image, next, &unit));) {
      Unit *kept = memcpy(symbols_alloc(symbols, sizeof unit), &unit, sizeof unit);
      spans_add_code(&image->units, &unit.lines, (Span){.detail = kept});
    }
    spans_sort(&image->units);
    if (image->has_bad_unit) image_note_damage(symbols, image);
  }
  const Span *span = spans_at(&image->units, address, NULL);
  Unit *unit = span ? span->detail : NULL;
  const char *missing = unit && unit->tree.addr == unit->lines.addr ? unit_split_name(&unit->lines) : NULL;
  if (missing) note_problem(symbols, image, "found no .dwp file with its part, and no ", missing);
  return unit;
}
