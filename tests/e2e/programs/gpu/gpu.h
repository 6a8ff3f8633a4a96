// The part of CUDA's runtime API that the tests use: NVIDIA's own, the double's, or the double's under HIP's names.
#pragma once
#include <stddef.h>

#ifdef REAL_CUDA
#include <cuda_runtime_api.h>
#else
#ifdef HIP
#define API(name) __asm__("hip" #name)
#else
#define API(name)
#endif
typedef void *cudaStream_t, *cudaEvent_t, *cudaGraph_t;
enum { cudaSuccess, cudaStreamNonBlocking = 1, cudaStreamCaptureModeGlobal = 0 };
enum { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
#define cudaStreamPerThread ((cudaStream_t)2)
typedef struct {
  unsigned x, y, z;
} dim3;

int cudaGetDeviceCount(int *count) API(GetDeviceCount);
int cudaMemGetInfo(size_t *free, size_t *total) API(MemGetInfo);
int cudaMalloc(void **memory, size_t size) API(Malloc);
int cudaMallocHost(void **memory, size_t size) API(MallocHost);
int cudaMallocManaged(void **memory, size_t size, unsigned flags) API(MallocManaged);
int cudaHostRegister(void *memory, size_t size, unsigned flags) API(HostRegister);
int cudaHostUnregister(void *memory) API(HostUnregister);
int cudaFree(void *memory) API(Free);
int cudaFreeHost(void *memory) API(FreeHost);
int cudaMemcpy(void *to, const void *from, size_t size, int kind) API(Memcpy);
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, cudaStream_t stream) API(MemcpyAsync);
int cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int kind, cudaStream_t stream) API(Memcpy2DAsync);
int cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) API(MemsetAsync);
int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
    API(LaunchKernel);
int cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *), void *data) API(LaunchHostFunc);
int cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) API(StreamCreateWithFlags);
int cudaStreamSynchronize(cudaStream_t stream) API(StreamSynchronize);
int cudaStreamQuery(cudaStream_t stream) API(StreamQuery);
int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) API(StreamWaitEvent);
int cudaStreamBeginCapture(cudaStream_t stream, int mode) API(StreamBeginCapture);
int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) API(StreamEndCapture);
int cudaEventCreate(cudaEvent_t *event) API(EventCreate);
int cudaEventRecord(cudaEvent_t event, cudaStream_t stream) API(EventRecord);
int cudaEventSynchronize(cudaEvent_t event) API(EventSynchronize);
int cudaDeviceSynchronize(void) API(DeviceSynchronize);
#endif

#ifdef __cplusplus
extern "C" {
#endif
void launch_kernel(cudaStream_t stream); // it does nothing
void *device_variable(void);             // 400 bytes that no allocation made
#ifdef __cplusplus
}
#endif

static inline void *on_device(size_t size) {
  void *memory;
  return cudaMalloc(&memory, size) == cudaSuccess ? memory : NULL;
}

static inline void *pinned(size_t size) {
  void *memory;
  return cudaMallocHost(&memory, size) == cudaSuccess ? memory : NULL;
}

static inline cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream;
  return cudaStreamCreateWithFlags(&stream, flags) == cudaSuccess ? stream : NULL;
}

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost
