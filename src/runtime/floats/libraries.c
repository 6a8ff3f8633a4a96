// libraries.c: the functions that write numbers as text, and those of libm that have a domain.
#include "runtime/modules/libraries.h"
#include "runtime/floats/nans.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/unwind.h"

enum { MAX_FORMATTERS = 64, MAX_RANK = 15 };

// These tell a NaN by themselves, and never pass it to the C library.
static const struct {
  const char *name;
  Formatter formatter;
} formatter_names[] = {
    {"_gfortran_transfer_real_write", FORMATS_REAL},   {"_gfortran_transfer_complex_write", FORMATS_COMPLEX},
    {"_gfortran_transfer_array_write", FORMATS_ARRAY}, {"_FortranAioOutputReal64", FORMATS_FLOAT_ARGUMENT},
    {"PyOS_double_to_string", FORMATS_FLOAT_ARGUMENT},
};

static struct {
  uintptr_t entry;
  Formatter formatter;
} formatters[MAX_FORMATTERS];
static size_t formatter_count;
static const struct link_map *libm;
static Range libc_code;

// Extensions such as numpy have ways of their own to write "nan", but Python calls them all through these.
static const char *const python_names[] = {"PyObject_Str", "PyObject_Repr"};
static Range python_formatters[COUNT_OF(python_names)];

static void note_loaded(const struct link_map *map) {
  for (size_t i = 0; i < COUNT_OF(formatter_names); i++) {
    const Elf64_Sym *symbol = image_symbol(map, formatter_names[i].name);
    if (symbol)
      formatters[formatter_count++ % MAX_FORMATTERS] =
          (__typeof__(*formatters)){map->l_addr + symbol->st_value, formatter_names[i].formatter};
  }
  for (size_t i = 0; i < COUNT_OF(python_names); i++) {
    const Elf64_Sym *symbol = image_symbol(map, python_names[i]);
    if (symbol) python_formatters[i] = (Range){map->l_addr + symbol->st_value, symbol->st_size};
  }
  if (library_named(base_name(map->l_name))->kind == LIBRARY_MATH) libm = map;
  Module module = {0};
  if (image_defines(map, "gnu_get_libc_version") && image_measure(map, &module)) libc_code = module.code;
}

void nan_libraries_start(void) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) note_loaded(map);
  modules_on_loading(note_loaded);
}

// ---- Text ----

Formatter formatter_at(uintptr_t pc) {
  for (size_t i = 0; i < min_size(formatter_count, MAX_FORMATTERS); i++)
    if (formatters[i].entry == pc) return formatters[i].formatter;
  return NO_FORMATTER;
}

void formatters_visit(void (*visit)(Range code)) {
  visit(libc_code);
  for (size_t i = 0; i < min_size(formatter_count, MAX_FORMATTERS); i++) visit((Range){formatters[i].entry, 1});
}

bool formats_what_it_tests(uintptr_t pc) { return range_holds(libc_code, pc); }

bool python_is_formatting(const Site *site) {
  enum { DEEPEST = 48 };
  if (!python_formatters[0].size) return false;
  Walk walk = walk_from(site, NULL);
  Frame frame;
  for (int depth = 0; depth < DEEPEST && walk_next(&walk, &frame); depth++)
    for (size_t i = 0; i < COUNT_OF(python_formatters); i++)
      if (range_holds(python_formatters[i], walk.site.pc)) return true;
  return false;
}

// As libgfortran.h has it, since GCC 8.
typedef struct {
  uintptr_t base, offset;
  size_t element_bytes;
  int32_t version;
  int8_t rank, type;
  int16_t attribute;
  int64_t span;
} ArrayDescriptor;
typedef struct {
  int64_t stride, lower, upper;
} Dimension;
enum { TYPE_REAL = 3, TYPE_COMPLEX };

static void check_numbers(Range range, size_t element, const Site *site) {
  range.size = rs_addressable_prefix(range, false, site);
  rs_nan_reaches(rs_nan_in(range, element), SINK_TEXT, NULL, site);
}

static void check_section(const ArrayDescriptor *array, const Dimension *dimensions, int rank, uintptr_t base,
                          const Site *site) {
  size_t element = array->element_bytes / (array->type == TYPE_COMPLEX ? 2 : 1);
  const Dimension *last = &dimensions[rank ? rank - 1 : 0];
  int64_t count = rank ? larger(last->upper - last->lower + 1, 0) : 1;
  int64_t step = rank ? last->stride * (int64_t)array->element_bytes : 0;
  if (!rank || (rank == 1 && last->stride == 1))
    check_numbers((Range){base, (size_t)count * array->element_bytes}, element, site);
  else
    for (int64_t i = 0; i < count; i++) check_section(array, dimensions, rank - 1, base + (uintptr_t)(i * step), site);
}

static void check_array(uintptr_t address, const Site *site) {
  struct {
    ArrayDescriptor array;
    Dimension dimensions[MAX_RANK];
  } given = {0};
  copy_from_program(&given, address, sizeof given);
  if ((given.array.type == TYPE_REAL || given.array.type == TYPE_COMPLEX) && (uint8_t)given.array.rank <= MAX_RANK)
    check_section(&given.array, given.dimensions, (uint8_t)given.array.rank, given.array.base, site);
}

void formatter_check(Formatter formatter, const uintptr_t arguments[REGISTER_ARGUMENTS], const Site *site) {
  size_t element = round_up((uint8_t)arguments[2], 4) > 8 ? 16 : (uint8_t)arguments[2]; // from its kind
  if (formatter == FORMATS_ARRAY) check_array(arguments[1], site);
  else check_numbers((Range){arguments[1], element * (formatter == FORMATS_COMPLEX ? 2 : 1)}, element, site);
}

// ---- libm ----

static const char *const math_functions[] = {"sqrt(#)",    "log(#)",          "log2(#)",   "log10(#)", "log1p(#)",
                                             "pow(#, #)",  "asin(#)",         "acos(#)",   "acosh(#)", "atanh(#)",
                                             "sin(#)",     "cos(#)",          "tan(#)",    "y0(#)",    "y1(#)",
                                             "fmod(#, #)", "remainder(#, #)", "sincos(#)", "tgamma(#)"};

// Only code that is running can have made a NaN, so libm is ready for its resolvers to be called.
static uintptr_t entries[COUNT_OF(math_functions)][FORM_INTEGER];
static const char *const suffixes[FORM_INTEGER] = {"f", "", "l"};

static size_t name_of(size_t function, NanForm form, char *text, size_t room) {
  size_t length = (size_t)(strchr(math_functions[function], '(') - math_functions[function]);
  memcpy(text, math_functions[function], length);
  return length + format_text(text + length, room - length, "%s", suffixes[form]);
}

static void find_entries(void *unused) {
  (void)unused;
  char name[32];
  for (size_t i = COUNT_OF(math_functions); i--;)
    for (NanForm form = FORM_INTEGER; form--;) {
      name_of(i, form, name, sizeof name);
      entries[i][form] = (uintptr_t)image_function(libm, name);
    }
}

unsigned math_function_at(uintptr_t entry, Calculation *calculation) {
  if (libm && !__atomic_load_n(&entries[0][0], __ATOMIC_ACQUIRE)) rs_with_vectors_saved(find_entries, NULL);
  for (size_t i = 0; i < COUNT_OF(math_functions); i++)
    for (NanForm form = FORM_SINGLE; form < FORM_INTEGER; form++) {
      if (entries[i][form] != entry) continue;
      *calculation = (Calculation){.operand_bytes = 4U << form};
      const char *operands = strchr(math_functions[i], '(');
      size_t length = name_of(i, form, calculation->text, sizeof calculation->text);
      format_text(calculation->text + length, sizeof calculation->text - length, "%s", operands);
      return strchr(operands, ',') ? 2 : 1;
    }
  return 0;
}
