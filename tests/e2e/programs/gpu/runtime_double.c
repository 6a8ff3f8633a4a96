// A double of CUDA's runtime API, which finds the driver as the real one does. With -DHIP, and linked together with the
// driver's double, it is a double of libamdhip64.so.
#include "driver_double.h"
#include "gpu.h"
#include <dlfcn.h>
#include <stdlib.h>

typedef int Function();

static Function *driver_function(const char *name) {
#ifdef HIP
  Function *find = (Function *)cuGetProcAddress_v2;
#else
  Function *find = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
#endif
  void *function;
  int status;
  if (find(name, &function, 13000, 0UL, &status) || status) abort();
  return function;
}

#define DRIVER(name, ...) \
  { \
    static Function *function; \
    if (!function) function = driver_function(#name); \
    volatile int error = function(__VA_ARGS__); /* no tail call, so this has a frame */ \
    return error; \
  }

int cudaGetSymbolAddress(void **address, const void *symbol) API(GetSymbolAddress);

// clang-format off
int cudaGetDeviceCount(int *count) DRIVER(cuDeviceGetCount, count)
int cudaMemGetInfo(size_t *free, size_t *total) DRIVER(cuMemGetInfo, free, total)
int cudaGetSymbolAddress(void **address, const void *symbol) DRIVER(cuModuleGetGlobal, address, symbol)
int cudaMalloc(void **memory, size_t size) DRIVER(cuMemAlloc, memory, size)
int cudaMallocHost(void **memory, size_t size) DRIVER(cuMemHostAlloc, memory, size, 0)
int cudaMallocManaged(void **memory, size_t size, unsigned flags) DRIVER(cuMemAllocManaged, memory, size, flags)
int cudaHostRegister(void *memory, size_t size, unsigned flags) DRIVER(cuMemHostRegister, memory, size, flags)
int cudaHostUnregister(void *memory) DRIVER(cuMemHostUnregister, memory)
int cudaFree(void *memory) DRIVER(cuMemFree, memory)
int cudaFreeHost(void *memory) DRIVER(cuMemFreeHost, memory)
int cudaMemcpy(void *to, const void *from, size_t size, int kind) DRIVER(cuMemcpy, to, from, size, kind)
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, cudaStream_t stream)
    DRIVER(cuMemcpyAsync, to, from, size, stream, kind)
int cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int kind, cudaStream_t stream)
    DRIVER(cuMemcpy2DAsync, &(Memcpy2D){{.memory_type = CU_MEMORYTYPE_UNIFIED, .device = (char *)from, .pitch = from_pitch},
                                        {.memory_type = CU_MEMORYTYPE_UNIFIED, .device = to, .pitch = to_pitch},
                                        width, height}, stream, kind)
int cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
    DRIVER(cuMemsetD8Async, to, value, size, stream)
int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
    DRIVER(cuLaunchKernel, kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, NULL)
int cudaLaunchHostFunc(cudaStream_t stream, void (*host)(void *), void *data) DRIVER(cuLaunchHostFunc, stream, host, data)
int cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) DRIVER(cuStreamCreate, stream, flags)
int cudaStreamSynchronize(cudaStream_t stream) DRIVER(cuStreamSynchronize, stream)
int cudaStreamQuery(cudaStream_t stream) DRIVER(cuStreamQuery, stream)
int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
    DRIVER(cuStreamWaitEvent, stream, event, flags)
int cudaStreamBeginCapture(cudaStream_t stream, int mode) DRIVER(cuStreamBeginCapture, stream, mode)
int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) DRIVER(cuStreamEndCapture, stream, graph)
int cudaEventCreate(cudaEvent_t *event) DRIVER(cuEventCreate, event, 0)
int cudaEventRecord(cudaEvent_t event, cudaStream_t stream) DRIVER(cuEventRecord, event, stream)
int cudaEventSynchronize(cudaEvent_t event) DRIVER(cuEventSynchronize, event)
int cudaDeviceSynchronize(void) DRIVER(cuCtxSynchronize)

#ifdef HIP
int hipStreamIsCapturing(cudaStream_t stream, int *status) DRIVER(cuStreamIsCapturing, stream, status)
int hipDrvPointerGetAttributes(unsigned count, int *attributes, void **values, void *address)
    DRIVER(cuPointerGetAttributes, count, attributes, values, address)
#endif
