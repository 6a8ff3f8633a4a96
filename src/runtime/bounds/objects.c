#include "runtime/bounds/objects.h"
#include "runtime/base/thread.h"
#include "runtime/bounds/function.h"
#include "runtime/check/places.h"
#include "runtime/heap/heap.h"

enum { STACK_ALIGNMENT = 16 };

static Range between(uintptr_t start, uintptr_t end) { return (Range){start, end - start}; }

// ---- Frames ----

typedef struct {
  uintptr_t address;
  Object object; // a gap until something is found to hold the address
  bool has_grown;
} FrameSearch;

static void note_extent(FrameSearch *search, Range extent, ObjectKind kind, bool is_open_ended) {
  Object *object = &search->object;
  uintptr_t start = object->range.start, end = range_end(object->range);
  if (object->kind == OBJECT_GAP && range_holds(extent, search->address)) {
    object->kind = kind;
    object->range = extent;
    search->has_grown = true;
  } else if (object->kind == OBJECT_GAP) {
    object->range = extent.start > search->address ? between(start, min_size(end, extent.start))
                                                   : between(max_size(start, range_end(extent)), end);
    return;
  } else if (!ranges_overlap(object->range, extent)) {
    return;
  } else if (!range_contains(object->range, extent)) {
    object->range = between(min_size(start, extent.start), max_size(end, range_end(extent)));
    search->has_grown = true;
  }
  object->is_open_ended |= is_open_ended;
}

static void note_variables(FrameSearch *search, const Function *function, const Frame *frame) {
  EACH_VARIABLE(variable, function->facts) {
    uintptr_t start;
    if (variable->size <= 0 || variable->at.indirect || variable->at.has_field ||
        (variable->at.base == BASE_SP && function->sp_is_unknown) || !rs_address_of(NULL, frame, variable->at, &start))
      continue;
    Range extent = {start, (size_t)variable->size};
    if (range_end(extent) <= frame->cfa && extent.start < range_end(extent))
      note_extent(search, extent, OBJECT_VARIABLE, variable->flags & VARIABLE_OPEN_ENDED);
  }
}

static Range taken_by(const StackAllocation *allocation, const Frame *frame) {
  const Cell *cell = &thread_cells[allocation->cell];
  bool is_here = cell->sp >= frame->sp && cell->sp < cell->start && cell->start <= frame->cfa;
  return is_here ? between(cell->sp, cell->start) : (Range){0};
}

// A cell may be left from memory that was given back. If so another overlaps it, and they count as one.
static Range extent_of(const Function *function, const StackAllocation *allocation, const Frame *frame) {
  Range taken = taken_by(allocation, frame);
  if (!taken.size || !allocation->size_cell) return taken;
  for (const StackAllocation *other = function->allocations; other < function->allocations + function->allocation_count;
       other++)
    if (other != allocation && ranges_overlap(taken, taken_by(other, frame))) return taken;
  size_t asked = thread_cells[allocation->size_cell].start - allocation->excess;
  return asked < taken.size && taken.size - asked < 2 * STACK_ALIGNMENT && taken.start % STACK_ALIGNMENT == 0
             ? (Range){taken.start, asked}
             : taken;
}

static void note_allocations(FrameSearch *search, const Function *function, const Frame *frame) {
  for (size_t i = 0; i < function->allocation_count; i++) {
    Range extent = extent_of(function, &function->allocations[i], frame);
    if (extent.size) note_extent(search, extent, OBJECT_STACK_ALLOCATION, false);
  }
}

// Debug information counts from the stack pointer that the function has between calls.
static uintptr_t sp_without_arguments(const Function *function, uintptr_t pc, uintptr_t sp) {
  for (size_t i = 0; i < function->push_count; i++)
    if (function->pushes[i].pc == pc) return sp + (uintptr_t)function->pushes[i].bytes;
  return sp;
}

static Object object_on_stack(uintptr_t address, const Site *site) {
  Frame frame;
  if (!frame_holding(address, site, &frame, NULL))
    return (Object){.range = {round_down(address, PAGE_BYTES), address > site->sp ? PAGE_BYTES : 0}};
  FrameSearch search = {address, {OBJECT_GAP, between(frame.sp, frame.cfa), .on_stack = true}, false};
  frame.sp = max_size(frame.sp, site->sp);
  const Module *module = module_of_code(frame.code);
  uintptr_t pc = module ? module->load_bias + code_offset(frame.code) : 0;
  const Function *function = module ? function_find(pc) : NULL;
  if (!function) return (Object){.range = search.object.range, .on_stack = true};
  frame.sp = sp_without_arguments(function, pc, frame.sp);
  search.object.frame = frame;
  search.object.may_move = function->allocation_count;
  do {
    search.has_grown = false;
    note_variables(&search, function, &frame);
    note_allocations(&search, function, &frame);
  } while (search.has_grown);
  return search.object;
}

// ---- All memory ----

static Object object_in_module(uintptr_t address, const Module *module) {
  static const ObjectKind kinds[] = {
      [EXTENT_UNKNOWN] = OBJECT_UNKNOWN, [EXTENT_GAP] = OBJECT_GAP, [EXTENT_SYMBOL] = OBJECT_VARIABLE};
  CodeRef code = code_ref_of(address);
  if (!rs_has_debuginfo(code)) return (Object){.range = module->span};
  const VariableAnswer *extent = rs_query_static(ASK_EXTENT, code);
  if (!extent->count || extent->yes >= COUNT_OF(kinds)) return (Object){0};
  return (Object){.kind = kinds[extent->yes],
                  .range = {module->load_bias + (uintptr_t)extent->variables->at.offset, (size_t)extent->type.size}};
}

Object object_at(uintptr_t address, const Site *site) {
  HeapBlock block;
  if (range_holds(HEAP_SPACE, address)) {
    bool is_inside = heap_block_near(address, &block) && block.live && range_holds(block.range, address);
    return is_inside ? (Object){.kind = OBJECT_HEAP_BLOCK, .range = block.range} : (Object){0};
  }
  if (range_holds(this_thread.stack, address)) return object_on_stack(address, site);
  const Module *module = module_at(address);
  return module ? object_in_module(address, module) : (Object){.range = rs_range_without_variables(address)};
}
