#include "runtime/devices/copies.h"
#include "runtime/check/check.h"
#include "runtime/regions/device_blocks.h"
#include "runtime/shadow/states.h"

enum { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_ARRAY = 3 };
enum { CL_INVALID_VALUE = -30, CL_MEM_SIZE = 0x1102 };

// CUDA_MEMCPY2D
typedef struct {
  size_t x_bytes, y;
  int memory_type;
  uintptr_t host, device, array;
  size_t pitch;
} Operand2D;
typedef struct {
  Operand2D from, to;
  size_t width, height;
} Copy2D;

// ---- Operands ----

static MemoryKind memory_of(Range span, DeviceBlock *block) {
  if (rs_device_block_at(span.start, block))
    return block->kind == PLACE_PINNED ? MEMORY_PINNED : block->kind == PLACE_MANAGED ? MEMORY_MANAGED : MEMORY_DEVICE;
  bool is_registered =
      device_block_find(span.start, block) && block->kind == PLACE_MAPPED && range_contains(block->range, span);
  *block = (DeviceBlock){0};
  return is_registered ? MEMORY_PINNED : MEMORY_PAGEABLE;
}

static CopySide side_of(PitchedRange rows) {
  if (rows.count == 1 || rows.pitch == rows.width) rows = (PitchedRange){rows.start, rows.width * rows.count, 0, 1};
  else if (rows.pitch < rows.width) return (CopySide){0}; // the runtime refuses it
  CopySide side = {.rows = rows};
  if (pitched_span(rows).size) side.memory = memory_of(pitched_span(rows), &side.block);
  return side;
}

// Only the first slice of a box is checked, unless its slices follow each other as its rows do.
static PitchedRange rows_of_rectangle(const DeviceCall *call, uintptr_t base, size_t *slices, size_t *slice_pitch) {
  const size_t *origin = (const size_t *)call->words[5], *region = (const size_t *)call->words[6];
  *slices = 0;
  if (!origin || !region) return (PitchedRange){0};
  size_t pitch = call->words[9] ?: region[0];
  *slice_pitch = call->words[10] ?: region[1] * pitch;
  *slices = region[2];
  return (PitchedRange){base + origin[2] * *slice_pitch + origin[1] * pitch + origin[0], region[0], pitch, region[1]};
}

static CopySide side_in_rectangle(const DeviceCall *call, uintptr_t base) {
  size_t slices, slice_pitch = 0;
  PitchedRange rows = rows_of_rectangle(call, base, &slices, &slice_pitch);
  if (slice_pitch == rows.count * rows.pitch) rows.count *= slices;
  return side_of(rows);
}

static CopySide side_in_arguments(const DeviceCall *call, Argument address) {
  const Contract *contract = call->contract;
  if (!address) return (CopySide){0};
  if (contract->form == FORM_RECTANGLE) return side_in_rectangle(call, call->words[address]);
  PitchedRange rows = {call->words[address], call->words[contract->size] * (contract->unit ?: 1), 0, 1};
  if (contract->form == FORM_PITCHED_ARGUMENTS) rows.pitch = call->words[address + 1];
  if (contract->count) rows.count = call->words[contract->count];
  return side_of(rows);
}

static CopySide side_in_structure(const Copy2D *copy, const Operand2D *operand) {
  if (operand->memory_type == CU_MEMORYTYPE_ARRAY) return (CopySide){0};
  uintptr_t base = operand->memory_type == CU_MEMORYTYPE_HOST ? operand->host : operand->device;
  return side_of(
      (PitchedRange){base + operand->y * operand->pitch + operand->x_bytes, copy->width, operand->pitch, copy->height});
}

Copy copy_of(const DeviceCall *call) {
  const Contract *contract = call->contract;
  const Copy2D *given = contract->form == FORM_PITCHED_STRUCTURE ? (const Copy2D *)call->words[1] : NULL;
  if (given) return (Copy){side_in_structure(given, &given->to), side_in_structure(given, &given->from)};
  return (Copy){side_in_arguments(call, contract->to), side_in_arguments(call, contract->from)};
}

// ---- Checks ----

void touch_device_block(Range range, Touch touch, const DeviceCall *call) {
  const size_t region = (size_t)1 << MARKED_REGION_BITS;
  range = covered_part(range);
  for (Range part = {range.start, 0}; range_end(part) < range_end(range);) {
    part.start = range_end(part);
    part.size = min_size(round_down(part.start, region) + region, range_end(range)) - part.start;
    if (!shadow_may_be_marked((Range){part.start, 0})) continue;
    if (touch == TOUCH_FREE) check_release(part, &call->site);
    else (touch == TOUCH_STORE ? check_write : check_read)(part, call->contract->name, &call->site);
  }
}

static void report_bad_block(const DeviceCall *call, const CopySide *side, bool writes) {
  static const Fault faults[2][2] = {{FAULT_COPY_READS_PAST_DEVICE_BLOCK, FAULT_COPY_WRITES_PAST_DEVICE_BLOCK},
                                     {FAULT_COPY_READS_FREED_DEVICE_BLOCK, FAULT_COPY_WRITES_FREED_DEVICE_BLOCK}};
  Finding finding = {.fault = faults[side->block.kind == PLACE_DEVICE_FREED][writes],
                     .stack = rs_stack_at(&call->site),
                     .numbers = {(int64_t)pitched_span(side->rows).size},
                     .texts = {call->contract->name}};
  rs_locate_in_device_block(&finding, &side->block, side->rows.start);
  rs_raise(&finding);
}

static bool check_side(const DeviceCall *call, const CopySide *side, bool writes) {
  const char *name = call->contract->name;
  bool in_block = side->block.range.size;
  if (in_block && !rs_device_block_holds(&side->block, pitched_span(side->rows))) {
    report_bad_block(call, side, writes);
    return false;
  }
  for (size_t i = 0; side->memory && i < side->rows.count; i++) {
    Range row = pitched_row(side->rows, i);
    if (in_block) touch_device_block(row, writes ? TOUCH_STORE : TOUCH_LOAD, call);
    else if (!(writes ? check_write : check_read)(row, name, &call->site) ||
             !check_mapped(row, writes, name, &call->site))
      return false;
  }
  return true;
}

// One size that is too large for both sides is one fault.
bool copy_check(const DeviceCall *call, const Copy *copy) {
  in_stream_order++;
  bool valid = check_side(call, &copy->to, true) && check_side(call, &copy->from, false);
  in_stream_order--;
  return valid;
}

static void define_rows(PitchedRange rows) {
  for (size_t i = 0; i < rows.count; i++) rs_mark_defined(pitched_row(rows, i));
}

void copy_define(const DeviceCall *call, const Copy *copy) {
  const Contract *contract = call->contract;
  if (contract->form == FORM_MAPPING) rs_mark_defined((Range){call->words[RESULT], call->words[contract->size]});
  if (!copy->to.memory || copy->to.block.range.size) return;
  size_t slices = 1, slice_pitch = 0;
  PitchedRange rows = copy->to.rows;
  if (contract->form == FORM_RECTANGLE)
    rows = rows_of_rectangle(call, call->words[contract->to], &slices, &slice_pitch);
  for (; slices--; rows.start += slice_pitch) define_rows(rows);
}

static bool explain_buffer(const DeviceCall *call, Argument object, Argument offset, Fault fault) {
  int (*query)(uintptr_t object, unsigned name, size_t room, void *value, size_t *size) =
      call->binding->runtime->buffer_query;
  size_t capacity, start = call->words[offset], size = call->words[call->contract->size];
  if (!object || !query) return false;
  rs_library_enter(call->contract->name, &call->site);
  int failed = query(call->words[object], CL_MEM_SIZE, sizeof capacity, &capacity, NULL);
  rs_library_leave();
  if (failed || (size <= capacity && start <= capacity - size)) return false;
  rs_raise(&(Finding){.fault = fault,
                      .stack = rs_stack_at(&call->site),
                      .numbers = {(int64_t)size, (int64_t)start, (int64_t)capacity},
                      .texts = {call->contract->name}});
  return true;
}

void copy_explain_failure(const DeviceCall *call) {
  const Contract *row = call->contract;
  if ((int)call->words[RESULT] == CL_INVALID_VALUE &&
      !explain_buffer(call, row->written_buffer.object, row->written_buffer.offset,
                      FAULT_COPY_WRITES_PAST_OPENCL_BUFFER))
    explain_buffer(call, row->read_buffer.object, row->read_buffer.offset, FAULT_COPY_READS_PAST_OPENCL_BUFFER);
}
