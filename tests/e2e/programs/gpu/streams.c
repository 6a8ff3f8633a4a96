// check: ranks=0 expect=mpi-buffer-in-use
#include "gpu.h"
#include <stdlib.h>
#include <string.h>

enum { N = 4096, BYTES = N * sizeof(int) };
static int *device, *host;
static cudaStream_t first, second, apart; // the last is not ordered with the default stream
static cudaEvent_t event;
static volatile int seen;

static void start_copy(cudaStream_t stream) {
  cudaDeviceSynchronize();
  cudaMemcpyAsync(host, device, BYTES, DOWN, stream);
}

static void waits_for_streams(void) {
  start_copy(first);
  seen = host[7]; // <- here: "reads 4 bytes at byte 28"
  start_copy(first);
  cudaStreamSynchronize(first);
  seen = host[7];
  start_copy(first);
  cudaStreamSynchronize(second);
  seen = host[7]; // <- here
  start_copy(first);
  while (cudaStreamQuery(first) != cudaSuccess) continue;
  seen = host[7];
  start_copy(apart);
  cudaDeviceSynchronize();
  seen = host[7];
  start_copy(cudaStreamPerThread);
  cudaStreamSynchronize(cudaStreamPerThread);
  seen = host[7];
}

static void waits_for_events(void) {
  start_copy(first);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(apart, event, 0);
  cudaStreamSynchronize(apart);
  seen = host[7];
  cudaEventRecord(event, first);
  start_copy(first);
  cudaEventSynchronize(event);
  seen = host[7]; // <- here
  cudaMemcpyAsync(host, device, BYTES / 2, DOWN, first);
  cudaEventRecord(event, first);
  cudaMemcpyAsync(host + N / 4, device, BYTES / 2, DOWN, first);
  cudaEventSynchronize(event);
  seen = host[N / 4 - 1];
  seen = host[N / 4]; // <- here
}

static void the_default_stream_orders_blocking_streams(void) {
  int word;
  start_copy(first);
  cudaMemcpy(&word, device, sizeof word, DOWN);
  seen = host[7];
  start_copy(apart);
  cudaMemcpy(&word, device, sizeof word, DOWN);
  seen = host[7]; // <- here
  start_copy(first);
  launch_kernel(0);
  launch_kernel(second);
  cudaStreamSynchronize(second);
  seen = host[7];
  start_copy(0);
  cudaMemcpy(device + 1, device, sizeof word, cudaMemcpyDeviceToDevice); // does not wait
  seen = host[7];                                                        // <- here
}

static void sources_may_be_read(void) {
  cudaMemcpyAsync(device, host, BYTES, UP, first);
  seen = host[7];
  memset(host, 0, BYTES); // <- here: "may still read from"
  cudaMemcpy2DAsync(host, 64, device, 8, 8, 100, DOWN, first);
  host[2] = host[15];
  host[17] = 0; // <- here: "may still write to"
  cudaStreamSynchronize(first);
}

static void pageable_memory_is_staged(void) {
  int *pageable = aligned_alloc(4096, BYTES);
  cudaMemcpyAsync(pageable, device, BYTES, DOWN, first);
  seen = pageable[7];
  cudaMemcpyAsync(device, pageable, BYTES, UP, first);
  pageable[7] = 0;
  cudaHostRegister(pageable, BYTES, 0);
  cudaMemcpyAsync(pageable, device, BYTES, DOWN, first);
  seen = pageable[7]; // <- here
  cudaMemcpyAsync(pageable, device, BYTES, DOWN, first);
  cudaHostUnregister(pageable);
  free(pageable);
}

static void add_one(void *result) { *(int *)result = ++host[7]; }

static void callbacks_and_graphs(void) {
  int result;
  cudaGraph_t graph;
  start_copy(first);
  cudaLaunchHostFunc(first, add_one, &result);
  cudaMemcpyAsync(device, host, BYTES, UP, first);
  cudaStreamSynchronize(first);
  if (result != 1) abort();
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaMemcpyAsync(host, device, BYTES, DOWN, first);
  cudaStreamEndCapture(first, &graph);
  seen = host[7];
}

static void many_copies_in_many_streams(void) {
  enum { STREAMS = 300, COPIES = 12 * N };
  static cudaStream_t streams[STREAMS];
  for (int i = 0; i < STREAMS; i++) streams[i] = new_stream(0);
  for (int i = 0; i < COPIES; i++) cudaMemcpyAsync(host + i % N, device, sizeof *host, DOWN, streams[i % N % STREAMS]);
  for (int i = 1; i < STREAMS; i++) cudaStreamSynchronize(streams[i]);
  for (int i = 0; i < N; i++)
    if (i % STREAMS) seen = host[i];
  seen = host[STREAMS]; // <- here
}

int main(void) {
  device = on_device(BYTES), host = pinned(BYTES);
  first = new_stream(0), second = new_stream(0), apart = new_stream(cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaMemsetAsync(device, 0, BYTES, 0);
  waits_for_streams();
  waits_for_events();
  the_default_stream_orders_blocking_streams();
  sources_may_be_read();
  pageable_memory_is_staged();
  callbacks_and_graphs();
  many_copies_in_many_streams();
  cudaFreeHost(host);
  cudaFree(device);
}
