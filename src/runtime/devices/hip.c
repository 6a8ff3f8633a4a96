// AMD's HIP, and the HSA runtime below it, which OpenMP's offloading uses directly.
#include "runtime/devices/rows.h"

// A dim3 takes two words.
// clang-format off
static const Contract hip_contracts[] = {
  ROW(hipInit, NATIVE)
  ROW(hipGetDeviceCount, NATIVE, WRITES(INTEGER(1)))
  ROW(hipSetDevice, NATIVE)
  ROW(hipDeviceReset, RESETS)
  ROW(hipModuleLoad, NATIVE, WRITES(HANDLE(1)))
  ROW(hipModuleLoadData, NATIVE, WRITES(HANDLE(1)))

  ROW(hipMalloc, ALLOCATES(DEVICE))
  ROW(hipExtMallocWithFlags, ALLOCATES(DEVICE))
  ROW(hipMallocAsync, ALLOCATES(DEVICE))
  ROW(hipMallocFromPoolAsync, ALLOCATES(DEVICE))
  ROW(hipMallocPitch, ALLOCATES_PITCHED)
  ROW(hipMemAllocPitch, ALLOCATES_PITCHED)
  ROW(hipMallocManaged, ALLOCATES(MANAGED))
  ROW(hipHostMalloc, ALLOCATES(PINNED))
  ROW(hipHostAlloc, ALLOCATES(PINNED))
  ROW(hipMallocHost, ALLOCATES(PINNED))
  ROW(hipMemAllocHost, ALLOCATES(PINNED))
  ROW(hipHostRegister, REGISTERS)
  ROW(hipHostUnregister, UNREGISTERS)
  ROW(hipFree, FREES)
  ROW(hipHostFree, FREES)
  ROW(hipFreeHost, FREES)
  ROW(hipFreeAsync, FREES_IN_STREAM_ORDER)

  ROW(hipMemcpy, COPIES(1, 2, 3))
  ROW(hipMemcpyHtoD, COPIES(1, 2, 3))
  ROW(hipMemcpyDtoH, COPIES(1, 2, 3))
  ROW(hipMemcpyDtoD, COPIES(1, 2, 3))
  ROW(hipMemcpyPeer, COPIES(1, 3, 5), .traits = TRAIT_AFTER_ALL)
  ROW(hipMemcpyWithStream, COPIES(1, 2, 3), .stream = 5, .traits = TRAIT_WAITS)
  ROW(hipMemcpyToSymbol, COPIES(0, 2, 3))
  ROW(hipMemcpyFromSymbol, COPIES(1, 0, 3))
  ROW(hipMemcpyAsync, COPIES(1, 2, 3), ASYNC_IN(5))
  ROW(hipMemcpyHtoDAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(hipMemcpyDtoHAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(hipMemcpyDtoDAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(hipMemcpyPeerAsync, COPIES(1, 3, 5), ASYNC_IN(6))
  ROW(hipMemcpyToSymbolAsync, COPIES(0, 2, 3), ASYNC_IN(6))
  ROW(hipMemcpyFromSymbolAsync, COPIES(1, 0, 3), ASYNC_IN(6))
  ROW(hipMemcpy2D, COPIES(1, 3, 5), .count = 6, .form = FORM_PITCHED_ARGUMENTS)
  ROW(hipMemcpy2DAsync, COPIES(1, 3, 5), .count = 6, .form = FORM_PITCHED_ARGUMENTS, ASYNC_IN(8))
  ROW(hipMemcpyParam2D, OTHER_COPY)
  ROW(hipMemcpy3D, OTHER_COPY)
  ROW(hipDrvMemcpy3D, OTHER_COPY)
  ROW(hipMemcpy2DFromArray, OTHER_COPY)
  ROW(hipMemcpy2DToArray, OTHER_COPY)
  ROW(hipMemcpyParam2DAsync, OTHER_COPY_IN(2))
  ROW(hipMemcpy3DAsync, OTHER_COPY_IN(2))
  ROW(hipDrvMemcpy3DAsync, OTHER_COPY_IN(2))
  ROW(hipMemset, FILLS(1, 3))
  ROW(hipMemsetD8, FILLS(1, 3))
  ROW(hipMemsetD32, FILLS(4, 3))
  ROW(hipMemsetAsync, FILLS(1, 3), ASYNC_IN(4))
  ROW(hipMemsetD8Async, FILLS(1, 3), ASYNC_IN(4))
  ROW(hipMemsetD32Async, FILLS(4, 3), ASYNC_IN(4))

  ROW(hipLaunchKernel, COMMAND_IN(8))
  ROW(hipLaunchCooperativeKernel, COMMAND_IN(8))
  ROW(hipExtLaunchKernel, COMMAND_IN(8), .event = 10)
  ROW(hipModuleLaunchKernel, COMMAND_IN(9))
  ROW(hipExtModuleLaunchKernel, COMMAND_IN(9), .event = 13)
  ROW(hipGraphLaunch, COMMAND_IN(2), .traits = TRAIT_AFTER_ALL)
  ROW(hipLaunchHostFunc, CALLS_BACK)
  ROW(hipStreamAddCallback, CALLS_BACK, .traits = TRAIT_STATUS_FIRST)
  ROW(hipStreamWriteValue32, SIGNALS_FROM(1))
  ROW(hipStreamWriteValue64, SIGNALS_FROM(1))

  ROW(hipStreamCreate, NEW_STREAM)
  ROW(hipStreamCreateWithFlags, NEW_STREAM, .flags = 2)
  ROW(hipStreamCreateWithPriority, NEW_STREAM, .flags = 2)
  ROW(hipEventCreate, NEW_EVENT)
  ROW(hipEventCreateWithFlags, NEW_EVENT)
  ROW(hipEventRecord, COMMAND_IN(2), .event = 1)
  ROW(hipEventRecordWithFlags, COMMAND_IN(2), .event = 1)
  ROW(hipStreamWaitEvent, COMMAND_IN(1), .awaits = 2)
  ROW(hipStreamSynchronize, WAITS_FOR_STREAM)
  ROW(hipStreamQuery, WAITS_FOR_STREAM)
  ROW(hipEventQuery, WAITS_FOR_EVENT(1))
  ROW(hipEventElapsedTime, WAITS_FOR_EVENT(3), WRITES(INTEGER(1)))
  ROW(hipEventSynchronize, WAITS_FOR_EVENT(1))
  ROW(hipDeviceSynchronize, WAITS_FOR_ALL)
};

// Its queues and signals are not followed, so a copy counts as complete at once.
static const Contract hsa_contracts[] = {
  ROW(hsa_init, NATIVE)
  ROW(hsa_memory_copy, COPIES(1, 2, 3))
  ROW(hsa_amd_memory_async_copy, COPIES(1, 3, 5))
  ROW(hsa_amd_memory_async_copy_on_engine, COPIES(1, 3, 5))
  ROW(hsa_amd_memory_lock, REGISTERS, WRITES(HANDLE(5)))
  ROW(hsa_amd_memory_unlock, .action = ACTION_FREE, .to = 1, .memory = PLACE_MAPPED)
};
// clang-format on

const DeviceApi hip_api = {hip_contracts,
                           COUNT_OF(hip_contracts),
                           .has_default_stream = true,
                           .pointer_query = "hipDrvPointerGetAttributes",
                           .capture_query = "hipStreamIsCapturing",
                           .allocation_at = allocation_by_attributes};

static Range allocation_by_pointer_info(void *query, uintptr_t address) {
  struct { // the first members of hsa_amd_pointer_info_t, which is filled only as far as its `size` says
    uint32_t size, type;
    uintptr_t agent_base, host_base;
    size_t bytes;
  } info = {.size = sizeof info};
  int (*get)(uintptr_t address, void *info, void *allocator, void *agent_count, void *agents) = query;
  bool known = !get(address, &info, NULL, NULL, NULL) && info.type;
  return known ? (Range){info.agent_base, info.bytes} : (Range){0};
}

const DeviceApi hsa_api = {hsa_contracts, COUNT_OF(hsa_contracts), .pointer_query = "hsa_amd_pointer_info",
                           .allocation_at = allocation_by_pointer_info};
