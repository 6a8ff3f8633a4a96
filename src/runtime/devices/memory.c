#include "runtime/devices/memory.h"
#include "arch_layout.h"
#include "runtime/check/places.h"
#include "runtime/devices/bindings.h"
#include "runtime/devices/copies.h"
#include "runtime/devices/streams.h"
#include "runtime/regions/device_blocks.h"
#include "runtime/regions/shared.h"

enum { ERROR_INVALID_VALUE = 1 }; // in CUDA and in HIP
enum { CL_MEM_USE_HOST_PTR = 1 << 3, CL_MEM_COPY_HOST_PTR = 1 << 5 };

// ---- Whose an address is ----

// The driver has the last word on what the host cannot read: variables of kernels, other processes' memory and mapped
// ranges come from calls that have no row.
static Range ask_driver(uintptr_t address) {
  bool entered = rs_library_enter("a query of ranksan's", &SITE_OF_CALLER());
  Range range = device_allocation_at(address);
  if (entered) rs_library_leave();
  return range;
}

bool rs_device_block_at(uintptr_t address, DeviceBlock *block) {
  bool found = device_block_at(address, block);
  if (found && block->kind != PLACE_DEVICE_FREED) return true;
  if (address < NULL_REACH || range_holds(HEAP_SPACE, address) || (!found && mapped_prefix((Range){address, 1}, false)))
    return false;
  Range range = ask_driver(address);
  if (!range.size) return found;
  *block = (DeviceBlock){.range = range, .kind = PLACE_DEVICE};
  if (!is_shared(address))
    shared_note_mapping((Range){round_down(range.start, PAGE_BYTES), range.size + PAGE_BYTES}, true);
  return true;
}

// Mappings that follow each other may form one array.
bool rs_device_block_holds(const DeviceBlock *block, Range range) {
  if (block->kind == PLACE_DEVICE_FREED) return false;
  return range_contains(block->range, range) ||
         (!block->allocated && ask_driver(range.start).size && ask_driver(range_end(range) - 1).size);
}

// ---- Calls ----

static void add_block(const DeviceCall *call, Range range, PlaceKind kind) {
  if (range.start && range.size) device_block_add((DeviceBlock){range, kind, rs_stack_at(&call->site), 0});
}

void perform_allocate(DeviceCall *call) {
  const Contract *contract = call->contract;
  if (!device_call_real(call)) return;
  Range range = {call->words[contract->to], call->words[contract->size]};
  if (contract->to != RESULT) range.start = handle_at(range.start);
  if (contract->action == ACTION_ALLOCATE_PITCHED) range.size = handle_at(range.size) * call->words[contract->count];
  add_block(call, range, contract->memory);
}

void perform_register(DeviceCall *call) {
  Range range = {call->words[call->contract->to], call->words[call->contract->size]};
  if (!device_call_real(call)) return;
  rs_mark_defined(range);
  add_block(call, range, PLACE_MAPPED);
}

void perform_new_buffer(DeviceCall *call) {
  uintptr_t flags = call->words[call->contract->flags];
  Copy copy = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) ? copy_of(call) : (Copy){0};
  copy_check(call, &copy);
  if (device_call_real(call) && flags & CL_MEM_USE_HOST_PTR) rs_mark_defined(pitched_span(copy.from.rows));
}

static void report_refusal(const DeviceCall *call, uintptr_t address) {
  Finding finding = {
      .fault = FAULT_DEVICE_FREE_REFUSED, .stack = rs_stack_at(&call->site), .texts = {call->contract->name}};
  rs_locate(&finding, address, &call->site);
  rs_raise(&finding);
}

// The block goes before the call, since another thread may be given its address at once. A free that is not in stream
// order waits for the device.
void perform_free(DeviceCall *call) {
  uintptr_t address = call->words[call->contract->to];
  DeviceBlock block = {0};
  bool is_known =
      device_block_find(address, &block) && block.range.start == address && block.kind != PLACE_DEVICE_FREED;
  bool is_allocation = is_known && block.kind != PLACE_MAPPED;
  if (is_known) device_block_free(address, rs_stack_at(&call->site));
  if (!device_call_real(call)) {
    if (is_known) device_block_add(block);
    // Libraries unregister memory without knowing whether anyone else has.
    if (address && (int)call->words[RESULT] == ERROR_INVALID_VALUE && call->contract->memory != PLACE_MAPPED)
      report_refusal(call, address);
    return;
  }
  if (address && has_trait(call, TRAIT_WAITS)) all_work_completed();
  if (!is_allocation) return;
  pending_forget(block.range);
  touch_device_block(block.range, TOUCH_FREE, call);
}

// Which context a block belongs to is not kept. Those that live on are found again by asking the driver.
void perform_reset(DeviceCall *call) {
  if (!device_call_real(call)) return;
  all_work_completed();
  device_blocks_forget();
}
