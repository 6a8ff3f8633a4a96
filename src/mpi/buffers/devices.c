#include "mpi/buffers/devices.h"
#include <dlfcn.h>

bool is_beyond_host(Range run) {
  DeviceBlock block;
  return rs_devices_are_used && rs_device_block_at(run.start, &block) && block.kind != PLACE_PINNED;
}

// ---- Copies that have not been waited for ----

typedef struct {
  bool written;
  PendingCopy copy;
} CopySearch;

static bool run_has_no_copy(Range run, void *context) {
  CopySearch *search = context;
  return !rs_take_pending_copy(run, search->written, &search->copy);
}

bool devices_check_no_pending_copy(Call *call, const Buffer *buffer, Access access) {
  CopySearch search = {.written = access == ACCESS_WRITE};
  if (!rs_devices_are_used || !rs_copies_are_pending() ||
      datatype_each_run(buffer->type, buffer->count, buffer->address, run_has_no_copy, &search))
    return true;
  const PendingCopy *copy = &search.copy;
  Finding finding = {
      .fault = FAULT_BUFFER_HAS_PENDING_COPY,
      .texts = {[1] = argument_names[buffer->name], copy->function, copy->writes ? "write to" : "read from"}};
  rs_relate(&finding, (Related){.label = LABEL_COPY_STARTED, .stack = copy->started, .text = copy->function});
  rs_locate(&finding, buffer->address, &call->site);
  call_raise(call, &finding);
  return false;
}

// ---- Whether the MPI is GPU-aware ----

static bool is_loaded(const char *library) {
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  dlerror(); // the program must not find our failure there
  return handle && !dlclose(handle);
}

// The query that denies it, or "" if nothing does. An MPI with no query is given the benefit of the doubt.
static const char *find_denial(void) {
  static const struct {
    const char *driver, *transport; // UCX may serve an Open MPI that itself knows of no GPU
    const char *query, *other_name;
  } vendors[] = {
      {"libcuda.so.1", "libuct_cuda.so.0", "MPIX_Query_cuda_support", "MPIX_Query_cuda_support"},
      {"libhsa-runtime64.so.1", "libuct_rocm.so.0", "MPIX_Query_rocm_support", "MPIX_Query_hip_support"},
  };
  const char *denial = "";
  for (size_t i = 0; i < COUNT_OF(vendors); i++) {
    if (!is_loaded(vendors[i].driver)) continue;
    denial = rs_library_symbol(RTLD_NEXT, vendors[i].query) ? vendors[i].query : vendors[i].other_name;
    int (*query)(void) = rs_library_symbol(RTLD_NEXT, denial);
    dlerror();
    if (!query || query() || is_loaded(vendors[i].transport)) return "";
  }
  return denial;
}

// Where the host can reach device memory, any MPI can.
bool devices_check_support(Call *call, const Buffer *buffer, const DeviceBlock *block) {
  static const char *denial;
  if (block->kind != PLACE_DEVICE) return true;
  if (!denial) denial = find_denial();
  if (!*denial || rs_addressable_prefix((Range){block->range.start, 1}, false, &call->site)) return true;
  Finding finding = {.fault = FAULT_MPI_IS_NOT_GPU_AWARE, .texts = {[1] = argument_names[buffer->name], denial}};
  rs_locate_in_device_block(&finding, block,
                            range_holds(block->range, buffer->address) ? buffer->address : block->range.start);
  call_raise(call, &finding);
  return false;
}
