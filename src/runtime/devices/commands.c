// What the host may assume after each kind of command follows "API synchronization behavior" in CUDA's reference, which
// HIP adopts, and the execution model of OpenCL.
#include "runtime/devices/commands.h"
#include "runtime/devices/copies.h"
#include "runtime/devices/streams.h"

enum { LAUNCH_CONFIG_STREAM = 32 }; // the offset of hStream in a CUlaunchConfig
enum { CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3, CL_COMPLETE = 0 };

static bool has_default_stream(const DeviceCall *call) { return call->binding->runtime->api->has_default_stream; }

static uintptr_t stream_handle(const DeviceCall *call) {
  uintptr_t handle = call->words[call->contract->stream];
  if (call->contract->form == FORM_LAUNCH_CONFIG) handle = handle_at(handle + LAUNCH_CONFIG_STREAM);
  return handle ? handle : call->binding->per_thread ? PER_THREAD_STREAM : LEGACY_STREAM;
}

bool is_captured(const DeviceCall *call) {
  int (*query)(uintptr_t stream, int *status) = call->binding->runtime->capture_query;
  int status = 0;
  if (!query || !call->contract->stream || stream_handle(call) == LEGACY_STREAM) return false;
  rs_library_enter(call->contract->name, &call->site);
  bool captured = !query(stream_handle(call), &status) && status;
  rs_library_leave();
  return captured;
}

static Stream *enqueue(const DeviceCall *call) {
  Stream *stream = stream_of(stream_handle(call), has_default_stream(call));
  stream_enqueue(stream, has_trait(call, TRAIT_AFTER_ALL));
  return stream;
}

// The events that the call names; returns their number.
static size_t awaited_events(const DeviceCall *call, const uintptr_t **events) {
  const Contract *contract = call->contract;
  *events =
      contract->wait_list ? (const uintptr_t *)call->words[contract->wait_list + 1] : &call->words[contract->awaits];
  return contract->wait_list ? (uint32_t)call->words[contract->wait_list] : contract->awaits ? 1 : 0;
}

// ---- Commands ----

static bool host_waits(const DeviceCall *call, const Copy *copy) {
  if (has_trait(call, TRAIT_WAITS) || (uint32_t)call->words[call->contract->blocking]) return true;
  if (!has_default_stream(call) || !copy_exists(copy)) return false;
  bool to_host = copy->to.memory == MEMORY_PAGEABLE || copy->to.memory == MEMORY_PINNED;
  bool from_host = copy->from.memory == MEMORY_PAGEABLE || copy->from.memory == MEMORY_PINNED;
  if (has_trait(call, TRAIT_ASYNC)) return copy->to.memory == MEMORY_PAGEABLE || (to_host && from_host);
  return copy->to.memory != MEMORY_DEVICE || (copy->from.memory != MEMORY_DEVICE && copy->from.memory != MEMORY_NONE);
}

// CUDA and HIP have staged pageable memory by the time that they return.
static void add_pending(const DeviceCall *call, Stream *stream, const CopySide *side, bool writes) {
  if (side->memory == MEMORY_NONE || (side->memory == MEMORY_PAGEABLE && has_default_stream(call))) return;
  stream_add_copy(stream, &(CopyOperand){side->rows, writes, side->memory != MEMORY_DEVICE, call->contract->name,
                                         rs_stack_at(&call->site)});
}

void perform_command(DeviceCall *call) {
  const Contract *contract = call->contract;
  Copy copy = copy_of(call);
  bool captured = copy_exists(&copy) && is_captured(call);
  bool valid = captured || copy_check(call, &copy);
  if (!device_call_real(call)) {
    copy_explain_failure(call);
    return;
  }
  copy_define(call, &copy);
  if (captured) return;

  Stream *stream = enqueue(call);
  const uintptr_t *events;
  for (size_t i = awaited_events(call, &events); i--;) stream_await(stream, events[i]);
  if (host_waits(call, &copy)) {
    stream_completed(stream);
  } else if (valid && has_trait(call, TRAIT_ASYNC)) {
    add_pending(call, stream, &copy.from, false);
    add_pending(call, stream, &copy.to, true);
  }
  uintptr_t event = call->words[contract->event],
            pointer = contract->wait_list ? call->words[contract->wait_list + 2] : 0;
  if (pointer) {
    rs_mark_defined((Range){pointer, sizeof event});
    event = handle_at(pointer);
  }
  if (event) event_record(event, stream);
}

// ---- Waits ----

// clGetEventInfo(event, name, size, value, size_returned)
static bool shows_completion(const DeviceCall *call) {
  const int32_t *value = (const int32_t *)call->words[4];
  return (uint32_t)call->words[2] == CL_EVENT_COMMAND_EXECUTION_STATUS && value && *value <= CL_COMPLETE;
}

void perform_wait(DeviceCall *call) {
  if (!device_call_real(call) || (call->contract->form == FORM_EVENT_INFO && !shows_completion(call))) return;
  const uintptr_t *events;
  size_t count = awaited_events(call, &events);
  if (!count) all_work_completed();
  while (count--) event_completed(events[count]);
}

// ---- Callbacks ----

typedef struct {
  void (*function)(uintptr_t, ...);
  uintptr_t data;
  uintptr_t event; // stands for the work that comes before it; a stream's callback has one of its own
} Callback;

// It may fill the buffer of a later copy in its stream, which is pending already.
static void run_callback(Callback *callback, const uintptr_t arguments[3]) {
  void (*function)(uintptr_t, ...) = callback->function;
  event_completed(callback->event);
  event_forget((uintptr_t)callback);
  rs_private_free(callback);
  in_stream_order++;
  function(arguments[0], arguments[1], arguments[2]);
  in_stream_order--;
}

static void call_with_data(Callback *callback) { run_callback(callback, (uintptr_t[3]){callback->data}); }

static void call_with_status(uintptr_t handle, uintptr_t status, Callback *callback) {
  run_callback(callback, (uintptr_t[3]){handle, status, callback->data});
}

// A graph calls its function any number of times, and so keeps the program's own.
void perform_call_back(DeviceCall *call) {
  const Contract *contract = call->contract;
  if (!call->words[contract->callback] || is_captured(call)) {
    device_call_real(call);
    return;
  }
  Callback *callback = NEW(Callback, 1);
  *callback = (Callback){(void *)call->words[contract->callback], call->words[contract->data],
                         contract->awaits ? call->words[contract->awaits] : (uintptr_t)callback};
  if (!contract->awaits) event_record(callback->event, enqueue(call));
  call->words[contract->callback] =
      has_trait(call, TRAIT_STATUS_FIRST) ? (uintptr_t)call_with_status : (uintptr_t)call_with_data;
  call->words[contract->data] = (uintptr_t)callback;
  if (device_call_real(call)) return;
  event_forget((uintptr_t)callback);
  rs_private_free(callback);
}
