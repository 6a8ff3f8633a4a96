#include "runtime/debuginfo/arrays.h"
#include "runtime/base/base.h"

static bool bound_value(const Site *site, const Frame *frame, Location bound, int64_t *value) {
  uintptr_t word = (uintptr_t)bound.offset;
  if (bound.base != BASE_CONSTANT && !(rs_address_of(site, frame, bound, &word) && rs_load_word(site, word, &word)))
    return false;
  *value = (int64_t)word + bound.bias;
  return true;
}

static bool read_bounds(const Site *site, const Frame *frame, const VariableAnswer *shape, Array *array) {
  int64_t stride = array->element_size, upper;
  for (size_t i = 0; i < array->rank; i++) {
    Dimension *dimension = &array->dimensions[i];
    const Location *bounds = shape->variables[i].bounds;
    if (!bound_value(site, frame, bounds[0], &dimension->lower)) return false;
    bool has_end = bound_value(site, frame, bounds[1], &upper);
    if (!has_end && i + 1 < array->rank) return false;
    dimension->extent = has_end ? larger(upper - dimension->lower + 1, 0) : UNKNOWN_EXTENT;
    dimension->stride = stride;
    stride = (int64_t)((uint64_t)stride * (uint64_t)dimension->extent);
  }
  return true;
}

// An assumed-shape dummy has lower bounds of its own.
static bool read_descriptor(const Site *site, const VariableAnswer *shape, Array *array) {
  ArrayDescriptor descriptor;
  uintptr_t address = array->start;
  size_t size = offsetof(ArrayDescriptor, dimensions) + array->rank * sizeof *descriptor.dimensions;
  if (!rs_load_word(site, address, &array->start) || !array->start ||
      copy_from_program(&descriptor, address, size) < size)
    return false;
  uintptr_t span;
  if (!rs_load_word(site, address + offsetof(ArrayDescriptor, span), &span) || (int64_t)span < array->element_size)
    span = (uintptr_t)array->element_size;
  for (size_t i = 0; i < array->rank; i++) {
    Location declared = shape->variables[i].bounds[0];
    int64_t lower = descriptor.dimensions[i].lower, stride = descriptor.dimensions[i].stride;
    array->dimensions[i] = (Dimension){declared.base == BASE_CONSTANT ? declared.offset : lower,
                                       larger(descriptor.dimensions[i].upper - lower + 1, 0),
                                       (int64_t)((uint64_t)(stride ? stride : 1) * span)};
  }
  return true;
}

bool array_at(const Site *site, const Frame *frame, const VariableAnswer *shape, uintptr_t address, Array *array) {
  if (!shape->yes) return false;
  *array = (Array){.language = shape->type.language,
                   .start = address,
                   .element_size = shape->type.size,
                   .rank = min_size(shape->count, MAX_RANK)};
  return shape->type.kind == TYPE_POINTER ? read_descriptor(site, shape, array)
                                          : read_bounds(site, frame, shape, array);
}

void array_subscripts(const Array *array, uintptr_t address, int64_t subscripts[MAX_RANK]) {
  int64_t rest = (int64_t)(address - array->start);
  for (size_t i = array->rank; i-- > 0;) {
    const Dimension *dimension = &array->dimensions[i];
    int64_t steps = dimension->stride > 0 ? rest / dimension->stride - (rest % dimension->stride < 0) : 0;
    subscripts[i] = dimension->lower + steps;
    rest -= steps * dimension->stride;
  }
}

// ---- Text ----

typedef struct {
  char *at, *end;
} Text;
#define APPEND_TEXT(text, ...) ((text)->at += format_text((text)->at, (size_t)((text)->end - (text)->at), __VA_ARGS__))

static void spell_fortran(const Array *array, const int64_t *subscripts, Text *shape, Text *element) {
  for (size_t i = 0; i < array->rank; i++) {
    const Dimension *dimension = &array->dimensions[i];
    APPEND_TEXT(element, "%s%ld", i ? ", " : "(", subscripts[i]);
    APPEND_TEXT(shape, "%s", i ? ", " : "(");
    if (dimension->lower != 1) APPEND_TEXT(shape, "%ld:", dimension->lower);
    if (dimension->extent == UNKNOWN_EXTENT) APPEND_TEXT(shape, "*");
    else APPEND_TEXT(shape, "%ld", dimension->lower + dimension->extent - 1);
  }
  APPEND_TEXT(element, ")");
  APPEND_TEXT(shape, ")");
}

static void spell_c(const Array *array, const int64_t *subscripts, Text *shape, Text *element) {
  for (size_t i = array->rank; i-- > 0;) {
    APPEND_TEXT(element, "[%ld]", subscripts[i]);
    if (array->dimensions[i].extent == UNKNOWN_EXTENT) APPEND_TEXT(shape, "[]");
    else APPEND_TEXT(shape, "[%ld]", array->dimensions[i].extent);
  }
}

void array_relate(Finding *finding, const Array *array, const int64_t subscripts[MAX_RANK], ArrayTexts *texts) {
  Text shape = {texts->shape, texts->shape + sizeof texts->shape};
  Text element = {texts->element, texts->element + sizeof texts->element};
  APPEND_TEXT(&shape, "%s", array->name);
  APPEND_TEXT(&element, "%s", array->name);
  (array->language == LANGUAGE_FORTRAN ? spell_fortran : spell_c)(array, subscripts, &shape, &element);
  rs_relate(finding, (Related){.label = LABEL_ARRAY, .text = texts->shape});
  rs_relate(finding, (Related){.label = LABEL_ELEMENT, .text = texts->element});
}
