// CUDA's driver API. The runtime API, static or shared, and the toolkit's libraries all come through it.
#include "runtime/devices/rows.h"

// clang-format off
static const Contract contracts[] = {
  ROW(cuGetProcAddress, .action = ACTION_LOOK_UP, WRITES(HANDLE(2), INTEGER(5)))
  ROW(cuInit, NATIVE)
  ROW(cuCtxCreate, NATIVE, WRITES(HANDLE(1)))
  ROW(cuDevicePrimaryCtxRetain, NATIVE, WRITES(HANDLE(1)))
  ROW(cuCtxDestroy, RESETS)
  ROW(cuDevicePrimaryCtxRelease, RESETS)
  ROW(cuDevicePrimaryCtxReset, RESETS)
  ROW(cuModuleLoad, NATIVE, WRITES(HANDLE(1)))
  ROW(cuModuleLoadData, NATIVE, WRITES(HANDLE(1)))
  ROW(cuModuleLoadFatBinary, NATIVE, WRITES(HANDLE(1)))
  ROW(cuModuleGetFunction, NATIVE, WRITES(HANDLE(1)))
  ROW(cuLibraryGetModule, NATIVE, WRITES(HANDLE(1)))
  ROW(cuKernelGetFunction, NATIVE, WRITES(HANDLE(1)))

  ROW(cuMemAlloc, ALLOCATES(DEVICE))
  ROW(cuMemAllocAsync, ALLOCATES(DEVICE))
  ROW(cuMemAllocFromPoolAsync, ALLOCATES(DEVICE))
  ROW(cuMemAllocPitch, ALLOCATES_PITCHED)
  ROW(cuMemAllocManaged, ALLOCATES(MANAGED))
  ROW(cuMemAllocHost, ALLOCATES(PINNED))
  ROW(cuMemHostAlloc, ALLOCATES(PINNED))
  ROW(cuMemHostRegister, REGISTERS)
  ROW(cuMemHostUnregister, UNREGISTERS)
  ROW(cuMemFree, FREES)
  ROW(cuMemFreeHost, FREES)
  ROW(cuMemFreeAsync, FREES_IN_STREAM_ORDER)

  ROW(cuMemcpy, COPIES(1, 2, 3))
  ROW(cuMemcpyHtoD, COPIES(1, 2, 3))
  ROW(cuMemcpyDtoH, COPIES(1, 2, 3))
  ROW(cuMemcpyDtoD, COPIES(1, 2, 3))
  ROW(cuMemcpyPeer, COPIES(1, 3, 5), .traits = TRAIT_AFTER_ALL)
  ROW(cuMemcpyAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(cuMemcpyHtoDAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(cuMemcpyDtoHAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(cuMemcpyDtoDAsync, COPIES(1, 2, 3), ASYNC_IN(4))
  ROW(cuMemcpyPeerAsync, COPIES(1, 3, 5), ASYNC_IN(6))
  ROW(cuMemcpy2D, COMMAND, .form = FORM_PITCHED_STRUCTURE)
  ROW(cuMemcpy2DUnaligned, COMMAND, .form = FORM_PITCHED_STRUCTURE)
  ROW(cuMemcpy2DAsync, COMMAND, .form = FORM_PITCHED_STRUCTURE, ASYNC_IN(2))
  ROW(cuMemcpy3D, OTHER_COPY)
  ROW(cuMemcpy3DPeer, OTHER_COPY)
  ROW(cuMemcpyAtoH, OTHER_COPY)
  ROW(cuMemcpyHtoA, OTHER_COPY)
  ROW(cuMemcpy3DAsync, OTHER_COPY_IN(2))
  ROW(cuMemcpy3DPeerAsync, OTHER_COPY_IN(2))
  ROW(cuMemcpyAtoHAsync, OTHER_COPY_IN(5))
  ROW(cuMemcpyHtoAAsync, OTHER_COPY_IN(5))
  ROW(cuMemsetD8, FILLS(1, 3))
  ROW(cuMemsetD16, FILLS(2, 3))
  ROW(cuMemsetD32, FILLS(4, 3))
  ROW(cuMemsetD8Async, FILLS(1, 3), ASYNC_IN(4))
  ROW(cuMemsetD16Async, FILLS(2, 3), ASYNC_IN(4))
  ROW(cuMemsetD32Async, FILLS(4, 3), ASYNC_IN(4))
  ROW(cuMemsetD2D8, FILLS(1, 4), .count = 5, .form = FORM_PITCHED_ARGUMENTS)
  ROW(cuMemsetD2D8Async, FILLS(1, 4), .count = 5, .form = FORM_PITCHED_ARGUMENTS, ASYNC_IN(6))

  ROW(cuLaunchKernel, COMMAND_IN(9))
  ROW(cuLaunchCooperativeKernel, COMMAND_IN(9))
  ROW(cuLaunchKernelEx, COMMAND_IN(1), .form = FORM_LAUNCH_CONFIG)
  ROW(cuGraphLaunch, COMMAND_IN(2), .traits = TRAIT_AFTER_ALL)
  ROW(cuLaunchHostFunc, CALLS_BACK)
  ROW(cuStreamAddCallback, CALLS_BACK, .traits = TRAIT_STATUS_FIRST)
  ROW(cuStreamWriteValue32, SIGNALS_FROM(1))
  ROW(cuStreamWriteValue64, SIGNALS_FROM(1))
  ROW(cuStreamBatchMemOp, SIGNALS_FROM(1))
  ROW(cuSignalExternalSemaphoresAsync, SIGNALS_FROM(4))

  ROW(cuStreamCreate, NEW_STREAM, .flags = 2)
  ROW(cuStreamCreateWithPriority, NEW_STREAM, .flags = 2)
  ROW(cuEventCreate, NEW_EVENT)
  ROW(cuEventRecord, COMMAND_IN(2), .event = 1)
  ROW(cuEventRecordWithFlags, COMMAND_IN(2), .event = 1)
  ROW(cuCtxRecordEvent, COMMAND, .event = 2, .traits = TRAIT_AFTER_ALL)
  ROW(cuStreamWaitEvent, COMMAND_IN(1), .awaits = 2)
  ROW(cuCtxWaitEvent, WAITS_FOR_EVENT(2))
  ROW(cuStreamSynchronize, WAITS_FOR_STREAM)
  ROW(cuStreamQuery, WAITS_FOR_STREAM) // it succeeds only if all is complete, as the next two do
  ROW(cuEventQuery, WAITS_FOR_EVENT(1))
  ROW(cuEventElapsedTime, WAITS_FOR_EVENT(3), WRITES(INTEGER(1)))
  ROW(cuEventSynchronize, WAITS_FOR_EVENT(1))
  ROW(cuCtxSynchronize, WAITS_FOR_ALL)
};
// clang-format on

Range allocation_by_attributes(void *query, uintptr_t address) {
  enum { RANGE_START_ADDR = 11, RANGE_SIZE = 12 };
  int (*get)(unsigned count, const int *attributes, void **values, uintptr_t address) = query;
  Range range = {0};
  int failed = get(2, (int[]){RANGE_START_ADDR, RANGE_SIZE}, (void *[]){&range.start, &range.size}, address);
  return !failed && range_holds(range, address) ? range : (Range){0};
}

const DeviceApi cuda_api = {contracts,
                            COUNT_OF(contracts),
                            .has_default_stream = true,
                            .pointer_query = "cuPointerGetAttributes",
                            .capture_query = "cuStreamIsCapturing",
                            .allocation_at = allocation_by_attributes};
