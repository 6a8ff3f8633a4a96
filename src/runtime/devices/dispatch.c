// Runs a call that has come through a thunk. The real function runs natively, as the library's.
#include "runtime/base/thread.h"
#include "runtime/devices/bindings.h"
#include "runtime/devices/commands.h"
#include "runtime/devices/memory.h"
#include "runtime/devices/streams.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/unwind.h"
#include "runtime/translator/callbacks.h"

enum { CU_STREAM_NON_BLOCKING = 1, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2 };

// ---- The real call ----

bool device_call_real(DeviceCall *call) {
  const Contract *contract = call->contract;
  void *function = call->binding->function;
  if (has_trait(call, TRAIT_TRANSLATED)) function = rs_checked_entry(function, ENTRY_LIBRARY);
  rs_library_enter(contract->name, &call->site);
  this_thread.in_device_call = true;
  uintptr_t result = call->words[RESULT] = call_natively(function, call->words + 1);
  this_thread.in_device_call = false;
  rs_library_leave();
  for (const Output *output = contract->outputs; output < contract->outputs + COUNT_OF(contract->outputs); output++)
    if (output->pointer) rs_mark_defined((Range){call->words[output->pointer], output->bytes});
  return has_trait(call, TRAIT_RETURNS_HANDLE) ? result : has_trait(call, TRAIT_RETURNS_NOTHING) || !(int)result;
}

// ---- Actions ----

// cuGetProcAddress(name, function, version, flags). The CUDA runtime, which programs link statically, finds all of the
// driver this way. It is followed for libraries too, since they may hand their functions on.
static void redirect_found_function(const DeviceCall *call) {
  void **function = (void **)call->words[2];
  *function = binding_entry_for(call->binding->runtime, (const char *)call->words[1], *function,
                                call->words[4] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
}

static void perform(DeviceCall *call) {
  const Contract *contract = call->contract;
  switch ((Action)contract->action) {
  case ACTION_NONE: device_call_real(call); break;
  case ACTION_LOOK_UP:
    if (device_call_real(call)) redirect_found_function(call);
    break;
  case ACTION_LIST:
    if (device_call_real(call))
      rs_mark_defined((Range){call->words[contract->to], (uint32_t)call->words[contract->count] * sizeof(void *)});
    break;
  case ACTION_NEW_BUFFER: perform_new_buffer(call); break;
  case ACTION_ALLOCATE:
  case ACTION_ALLOCATE_PITCHED: perform_allocate(call); break;
  case ACTION_REGISTER: perform_register(call); break;
  case ACTION_FREE: perform_free(call); break;
  case ACTION_RESET: perform_reset(call); break;
  case ACTION_NEW_STREAM:
    if (device_call_real(call))
      stream_created(handle_at(call->words[contract->stream]),
                     !(call->words[contract->flags] & CU_STREAM_NON_BLOCKING));
    break;
  case ACTION_NEW_EVENT:
    if (device_call_real(call)) event_record(handle_at(call->words[contract->event]), NULL);
    break;
  case ACTION_ENQUEUE: perform_command(call); break;
  case ACTION_WAIT: perform_wait(call); break;
  case ACTION_CALL_BACK: perform_call_back(call); break;
  }
}

// ---- The way in ----

static bool is_library_code(uintptr_t pc) {
  const Module *module = module_at(pc);
  return module && module->role == MODULE_MPI;
}

// Such as the shared CUDA runtime and cuBLAS, which call the driver for the program.
static Site past_libraries(Site site) {
  Walk walk = walk_from(&site, NULL);
  for (Frame frame; is_library_code(walk.site.pc);)
    if (!walk_next(&walk, &frame)) return site;
  return walk.site;
}

uintptr_t device_entry_run(unsigned number, const uintptr_t *arguments, const Site *caller) {
  const Binding *binding = binding_of_thunk(number);
  DeviceCall call = {.binding = binding, .contract = binding->contract};
  memcpy(call.words + 1, arguments, DEVICE_ARGUMENTS * sizeof *arguments);
  if (library_is_running()) { // MPI's own use of the device, or one runtime's use of another
    uintptr_t result = call_natively(binding->function, arguments);
    if (call.contract->action == ACTION_LOOK_UP && !(int)result) redirect_found_function(&call);
    return result;
  }
  rs_devices_are_used = true;
  call.site = past_libraries(*caller);
  Argument callback = call.contract->callback;
  if (callback) call.words[callback] = (uintptr_t)rs_checked_entry((void *)call.words[callback], ENTRY_CALLBACK);
  perform(&call);
  return call.words[RESULT];
}
