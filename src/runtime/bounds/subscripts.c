// A subscript has failed its test. This makes sure that the test stood for what the source says, and raises the
// finding.
#include "runtime/base/thread.h"
#include "runtime/bounds/function.h"
#include "runtime/check/report.h"
#include "runtime/debuginfo/terms.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/heap.h"

typedef struct {
  const ArrayReference *reference;
  const Site *site;
  Frame frame;
  uintptr_t address;
  Array array;
  int64_t subscripts[MAX_RANK];
} Indexing;

static bool is_in_range(const Dimension *dimension, int64_t subscript) {
  return subscript >= dimension->lower &&
         (dimension->extent == UNKNOWN_EXTENT || subscript - dimension->lower < dimension->extent);
}

// For an assumed-shape dummy, gfortran indexes an unnamed pointer. The dummy's descriptor has the name and the strides.
static void take_from_descriptor(Indexing *indexing) {
  Array *array = &indexing->array, described;
  uintptr_t address;
  EACH_VARIABLE(dummy, query_variables(&indexing->frame)) {
    if (!dummy->name[0] || !(dummy->flags & VARIABLE_ARTIFICIAL) ||
        !rs_address_of(indexing->site, &indexing->frame, dummy->at, &address) ||
        !array_at(indexing->site, &indexing->frame, query_dimensions(dummy->type, indexing->frame.code), address,
                  &described) ||
        described.start != array->start || described.rank != array->rank)
      continue;
    if (array->name[0] && !statement_names(query_statement(indexing->frame.code), dummy->name)) continue;
    array->name = dummy->name;
    for (size_t i = 0; i < array->rank; i++) array->dimensions[i].stride = described.dimensions[i].stride;
  }
}

static int64_t value_of(Source source, size_t size, const Site *site) {
  const void *slot = (const void *)(site->bp + (uintptr_t)source.slot);
  switch (source.kind) {
  case SOURCE_FRAME: return (int64_t)site->bp + source.number;
  case SOURCE_SLOT: return (size == sizeof(int32_t) ? *(const int32_t *)slot : *(const int64_t *)slot) + source.number;
  case SOURCE_CELL: return (int64_t)thread_cells[source.number].start;
  default: return source.number;
  }
}

static bool find_array(Indexing *indexing) {
  const ArrayReference *reference = indexing->reference;
  uintptr_t address = (uintptr_t)value_of(reference->descriptor, sizeof(void *), indexing->site);
  if (reference->storage == STORAGE_POINTER_IN_FRAME &&
      !rs_address_of(indexing->site, &indexing->frame, reference->pointer, &address))
    return false;
  if (!array_at(indexing->site, &indexing->frame, reference->shape, address, &indexing->array)) return false;
  indexing->array.name = reference->name;
  if (!reference->name[0]) take_from_descriptor(indexing);
  return indexing->array.name[0];
}

// The captured subscripts, and others that are in range, must lead to the very address that was used.
static bool find_subscripts(Indexing *indexing) {
  const ArrayReference *reference = indexing->reference;
  Array *array = &indexing->array;
  int64_t rest = 0;
  for (size_t i = 0; i < array->rank; i++) {
    const Dimension *dimension = &array->dimensions[i];
    indexing->subscripts[i] = reference->subscripts[i].kind
                                  ? value_of(reference->subscripts[i], sizeof(int32_t), indexing->site)
                                  : dimension->lower + reference->indices[i];
    rest -= (indexing->subscripts[i] - dimension->lower) * dimension->stride;
  }
  if (reference->storage == STORAGE_FIXED) {
    array->start = indexing->address + (uintptr_t)rest;
    return true;
  }
  rest += (int64_t)(indexing->address - array->start);
  for (size_t i = array->rank; i-- > 0;) {
    const Dimension *dimension = &array->dimensions[i];
    if (reference->subscripts[i].kind || !dimension->stride) continue;
    int64_t steps = rest / dimension->stride;
    indexing->subscripts[i] += steps;
    rest -= steps * dimension->stride;
    if (!is_in_range(dimension, indexing->subscripts[i])) return false;
  }
  return rest >= 0 && rest < array->element_size;
}

// A module ends with its last variable, and the rest of that page is neither.
static bool is_heap_or_mapping(uintptr_t address) {
  return !range_holds(this_thread.stack, address) && !module_at(round_down(address, PAGE_BYTES)) &&
         page_is_readable(address);
}

static bool is_deliberate(const Indexing *indexing) {
  const Array *array = &indexing->array;
  const Dimension *slowest = &array->dimensions[array->rank - 1];
  // C programs walk a matrix as one run.
  if (array->language != LANGUAGE_FORTRAN &&
      indexing->address - array->start < (uint64_t)(slowest->extent * slowest->stride))
    return true;
  // Old Fortran reaches allocated memory by subscripts of a small static or local array.
  if (is_heap_or_mapping(indexing->address) && !is_heap_or_mapping(array->start)) return true;
  // A cast pointer gives the same code as a member does, and a temporary may lie where a variable would.
  const VariableAnswer *statement = query_statement(indexing->frame.code);
  if (array->language == LANGUAGE_FORTRAN)
    return indexing->reference->storage == STORAGE_FIXED && statement->yes && !statement_names(statement, array->name);
  return indexing->reference->is_member && !statement_names(statement, array->name);
}

static THREAD_LOCAL struct { uintptr_t pc, address; } latest;

bool is_reported_as_subscript(const Site *site, uintptr_t address) {
  return latest.pc == site->pc && latest.address == address;
}

static void report_subscript(const Indexing *indexing, size_t bad, const CheckedAccess *access) {
  const Array *array = &indexing->array;
  const Dimension *dimension = &array->dimensions[bad];
  bool is_below = indexing->subscripts[bad] < dimension->lower;
  if (!access->writes)
    rs_mark_defined((Range){indexing->address,
                            rs_addressable_prefix((Range){indexing->address, access->size}, false, indexing->site)});
  note_access_reported(latest.pc = indexing->site->pc, latest.address = indexing->address);
  Finding finding = {.fault = access->writes ? FAULT_WRITE_BAD_SUBSCRIPT : FAULT_READ_BAD_SUBSCRIPT,
                     .stack = rs_stack_at(indexing->site),
                     .numbers = {access->size,
                                 (int64_t)(array->language == LANGUAGE_FORTRAN ? bad + 1 : array->rank - bad),
                                 is_below ? dimension->lower : dimension->lower + dimension->extent - 1},
                     .texts = {"the program", is_below ? "starts" : "ends"}};
  if (finding_repeated(finding.fault, finding.stack, finding.texts[0], finding.texts[1])) return;
  rs_locate(&finding, array->start, indexing->site);
  finding.place = rs_place_of(indexing->address, indexing->site);
  ArrayTexts texts;
  array_relate(&finding, array, indexing->subscripts, &texts);
  rs_raise(&finding);
}

bool check_subscripts(const BoundsCheck *check, const Site *site, uintptr_t address) {
  Indexing indexing = {.site = site, .address = address};
  if (!rs_frames_at(site, &indexing.frame, 1) || scope_of(site) != SCOPE_ALL) return false;
  for (const ArrayReference *reference = check->arrays; reference < check->arrays + check->array_count; reference++) {
    indexing.reference = reference;
    if (!find_array(&indexing) || !find_subscripts(&indexing)) continue;
    for (size_t i = 0; i < indexing.array.rank; i++) {
      const Dimension *dimension = &indexing.array.dimensions[i];
      bool is_bad = indexing.subscripts[i] < dimension->lower ||
                    (reference->tested_ends >> i & 1 && !is_in_range(dimension, indexing.subscripts[i]));
      if (!is_bad || is_deliberate(&indexing)) continue;
      report_subscript(&indexing, i, check->accesses);
      return true;
    }
  }
  return false;
}
