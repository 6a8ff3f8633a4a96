#include "runtime/arch/x86_64/emit/subscripts.h"
#include "runtime/bounds/affine.h"

enum { WORD = 8, NARROW = 4, MAX_TESTS = MAX_REFERENCES * MAX_RANK * 2, MAX_REMEMBERED = 64 };

// One subscript against one end of its dimension.
typedef struct {
  Source subscript;
  Source place; // of the bound, less `field`; SOURCE_NONE if `field` is the bound itself
  int64_t field, bias;
  bool is_upper;
  unsigned position;
} Comparison;

static Comparison made[MAX_REMEMBERED];
static size_t made_count;

void subscripts_begin_trace(void) { made_count = 0; }

static Comparison comparison_for(const ArrayReference *array, size_t dimension, bool is_upper) {
  Location bound = array->shape->variables[dimension].bounds[is_upper];
  Comparison comparison = {array->subscripts[dimension], .field = bound.offset, .is_upper = is_upper};
  int64_t offset;
  if (array->storage == STORAGE_DESCRIPTOR) {
    comparison.place = array->descriptor;
    comparison.field = (int64_t)offsetof(ArrayDescriptor, dimensions[dimension].lower) + (is_upper ? WORD : 0);
  } else if (offset_from_cfa(bound, &offset) || bound.has_field) {
    offset -= (int64_t)2 * RETURN_ADDRESS_OFFSET;
    comparison.place = bound.has_field ? (Source){SOURCE_SLOT, (int32_t)offset, 0} : (Source){SOURCE_FRAME, 0, offset};
    comparison.field = bound.field;
    comparison.bias = bound.bias;
  }
  return comparison;
}

static bool is_stored_to(const Trace *trace, unsigned from, unsigned to, Source source) {
  for (const Position *position = &trace->positions[from]; position < &trace->positions[to]; position++) {
    const Instruction *instruction = &position->instruction;
    if (source.kind == SOURCE_SLOT && instruction->size && !instruction->only_loads &&
        instruction->operand.base == RBP && instruction->operand.offset == source.slot)
      return true;
  }
  return false;
}

static bool are_same(Source a, Source b) { return a.kind == b.kind && a.slot == b.slot && a.kind != SOURCE_CELL; }

// A test of i + 1 against an upper bound stands for one of i.
static bool is_implied(const Trace *trace, unsigned index, const Comparison *wanted) {
  for (const Comparison *known = made; known < made + made_count; known++) {
    int64_t excess = wanted->subscript.number - known->subscript.number;
    if (known->is_upper == wanted->is_upper && (wanted->is_upper ? excess <= 0 : excess >= 0) &&
        are_same(known->subscript, wanted->subscript) && are_same(known->place, wanted->place) &&
        known->place.number == wanted->place.number && known->field == wanted->field && known->bias == wanted->bias &&
        !is_stored_to(trace, known->position, index, wanted->subscript) &&
        !is_stored_to(trace, known->position, index, wanted->place))
      return true;
  }
  return false;
}

static size_t list_comparisons(const Trace *trace, unsigned index, const BoundsCheck *check,
                               Comparison list[MAX_TESTS]) {
  size_t count = 0;
  for (const ArrayReference *array = check->arrays; array < check->arrays + check->array_count; array++) {
    for (size_t i = 0; i < MAX_RANK; i++) {
      for (int is_upper = 0; array->subscripts[i].kind && is_upper <= (array->tested_ends >> i & 1); is_upper++) {
        list[count] = comparison_for(array, i, is_upper);
        list[count].position = index;
        count += !is_implied(trace, index, &list[count]);
      }
    }
  }
  return count;
}

bool subscripts_need_tests(const Trace *trace, unsigned index, const BoundsCheck *check) {
  Comparison list[MAX_TESTS];
  return list_comparisons(trace, index, check, list);
}

bool subscripts_need_cells(const BoundsCheck *check) {
  bool needs = false;
  for (const ArrayReference *array = check->arrays; array < check->arrays + check->array_count; array++) {
    needs |= array->descriptor.kind == SOURCE_CELL;
    for (size_t i = 0; i < MAX_RANK; i++) needs |= array->subscripts[i].kind == SOURCE_CELL;
  }
  return needs;
}

static Rm captured_in(Reg cells, Source source) { return at(cells, source.number * (int64_t)sizeof(Cell)); }

static void emit_load_bound(Emitter *e, const Comparison *comparison, Reg to, Reg cells) {
  Source place = comparison->place;
  Rm bound = at(to, comparison->field + (place.kind == SOURCE_CELL ? 0 : place.number));
  if (place.kind == SOURCE_FRAME) {
    bound.base = RBP;
  } else if (place.kind != SOURCE_NUMBER) {
    LOAD(e, WORD, to, place.kind == SOURCE_CELL ? captured_in(cells, place) : at(RBP, place.slot));
  } else if (within_reach(e->at, (uintptr_t)bound.offset)) {
    bound.base = RIP;
  } else {
    LOAD_CONSTANT(e, to, (uint64_t)bound.offset);
    bound.offset = 0;
  }
  LOAD(e, WORD, to, bound);
}

static void emit_comparison(Emitter *e, const Comparison *comparison, Reg scratch, Reg cells, const uint8_t *failed) {
  Source subscript = comparison->subscript;
  int64_t addend = comparison->bias - (subscript.kind == SOURCE_SLOT ? subscript.number : 0);
  if (comparison->place.kind) emit_load_bound(e, comparison, scratch, cells);
  else LOAD_CONSTANT(e, scratch, (uint64_t)(comparison->field + addend));
  if (comparison->place.kind && addend) LEA(e, scratch, at(scratch, addend));
  if (subscript.kind == SOURCE_NUMBER) ALU_CONSTANT(e, ALU_CMP, WORD, reg(scratch), (int32_t)subscript.number);
  else if (subscript.kind == SOURCE_SLOT) ALU(e, ALU_CMP, NARROW, scratch, at(RBP, subscript.slot));
  else ALU(e, ALU_CMP, WORD, scratch, captured_in(cells, subscript));
  BRANCH(e, comparison->is_upper ? IF_LESS : IF_GREATER, failed);
}

void emit_subscript_tests(Trace *trace, unsigned index, const BoundsCheck *check, Reg scratch, Reg cells,
                          const uint8_t *failed) {
  Comparison list[MAX_TESTS];
  size_t count = list_comparisons(trace, index, check, list);
  for (size_t i = 0; i < count; i++) {
    emit_comparison(trace->hot, &list[i], scratch, cells, failed);
    if (made_count < MAX_REMEMBERED) made[made_count++] = list[i];
  }
}
