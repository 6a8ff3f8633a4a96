// contract.h: a row for each function of a device runtime that allocates, copies, orders work or takes long.
// The facts are those of the vendors' references, so that the build needs none of their headers.
#pragma once
#include "runtime/api/devices.h"
#include "runtime/base/base.h"
#include <link.h>

// The number of an argument counts from 1, as words of the calling convention. 0 means that there is none.
typedef uint8_t Argument;
enum { DEVICE_ARGUMENTS = 16, RESULT = DEVICE_ARGUMENTS + 1 };

typedef enum {
  ACTION_NONE,
  ACTION_LOOK_UP,          // gives the address of another function
  ACTION_LIST,             // writes up to `count` handles to `to`
  ACTION_NEW_BUFFER,       // an OpenCL buffer, whose `flags` say what becomes of the `size` bytes at `from`
  ACTION_ALLOCATE,         // `size` times `count` bytes of `memory`; the address goes where `to` points, or is RESULT
  ACTION_ALLOCATE_PITCHED, // the same, but `size` points to the size of a row
  ACTION_REGISTER,         // pins `size` bytes at `to`
  ACTION_FREE,             // undoes any of these for `to`
  ACTION_RESET,            // ends a context with all its memory
  ACTION_NEW_STREAM,       // `stream` points to its handle
  ACTION_NEW_EVENT,        // `event` does
  ACTION_ENQUEUE,          // a command of `stream`; it copies `size` times `unit` bytes if it has `to` or `from`
  ACTION_WAIT,             // the host waits for the events in `awaits` or `wait_list`, or without any for all work
  ACTION_CALL_BACK,        // the runtime will call `callback` with `data` once `stream` or `awaits` is complete
} Action;

typedef enum {
  // The host waits for the command, and so for all that its stream had before it.
  TRAIT_WAITS = 1,
  // The host does not wait for a copy, unless it is to pageable memory. Without either trait it waits unless all of the
  // copy is on the device.
  TRAIT_ASYNC = 2,
  TRAIT_AFTER_ALL = 4,       // the command may wait for any other, as a graph does
  TRAIT_TRANSLATED = 8,      // the row does not list all that the call writes, so its stores must be seen
  TRAIT_RETURNS_HANDLE = 16, // which is 0 on failure; the others return a status, which is 0 on success
  TRAIT_RETURNS_NOTHING = 32,
  TRAIT_STATUS_FIRST = 64, // the callback gets a handle and a status before its data
} Trait;

// For the functions whose operands do not fit the fields of a row.
typedef enum {
  FORM_PLAIN,
  FORM_PITCHED_ARGUMENTS, // each address is followed by its pitch
  FORM_PITCHED_STRUCTURE, // the first argument points to a CUDA_MEMCPY2D
  FORM_RECTANGLE,         // the arguments of clEnqueueReadBufferRect
  FORM_MAPPING,           // the device writes `size` bytes at RESULT
  FORM_LAUNCH_CONFIG,     // `stream` points to a CUlaunchConfig
  FORM_EVENT_INFO,        // the call shows an event complete only if it asks for its status
} Form;

typedef struct {
  Argument pointer; // which may be null
  uint8_t bytes;
} Output;

// Rows hold no pointer, so that the loader has nothing to relocate.
typedef struct {
  char name[40]; // without the suffixes for its version and for the per-thread default stream
  uint8_t action, traits, form;
  uint8_t memory, unit; // a PlaceKind; the size of an element if it is not a byte
  Argument to, from, size, count;
  Argument stream, flags;
  Argument event, awaits; // the event that the command records, and one that it waits for
  Argument callback, data;
  Output outputs[2];
  // OpenCL's:
  Argument wait_list; // the number of events; their list follows, and for a command the pointer to its own event
  Argument blocking;  // as TRAIT_WAITS if it is true
  struct {
    Argument object, offset;
  } read_buffer, written_buffer;
} Contract;

typedef struct DeviceApi DeviceApi;
struct DeviceApi {
  const Contract *contracts;
  size_t count;
  bool has_default_stream; // and CUDA's rules for pageable memory
  // Each of these names a function that the runtime calls for its own ends, or is NULL.
  const char *pointer_query, *capture_query, *buffer_query;
  // Asks `query`, the first of those, for the allocation that holds an address. Empty if there is none.
  Range (*allocation_at)(void *query, uintptr_t address);
};
extern const DeviceApi cuda_api, hip_api, hsa_api, opencl_api;

// One that is loaded.
typedef struct {
  const DeviceApi *api;
  void *pointer_query, *capture_query, *buffer_query;
} DeviceRuntime;

// One function of it.
typedef struct {
  const Contract *contract;
  const DeviceRuntime *runtime;
  void *function;
  bool per_thread; // the null stream means the calling thread's default stream
} Binding;

typedef struct {
  const Binding *binding;
  const Contract *contract;
  Site site;                   // the program's call, past the frames of any libraries of the device
  uintptr_t words[RESULT + 1]; // by Argument; the first is 0
} DeviceCall;

static inline bool has_trait(const DeviceCall *call, Trait trait) { return call->contract->traits & trait; }
static inline uintptr_t handle_at(uintptr_t pointer) { return pointer ? *(const uintptr_t *)pointer : 0; }

bool device_call_real(DeviceCall *call); // sets RESULT, and returns whether the call succeeded
