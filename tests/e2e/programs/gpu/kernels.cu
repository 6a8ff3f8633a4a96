// What gpu.h needs of a real device.
#include "gpu.h"

__device__ float variable[100];
__global__ void nothing() {}

void launch_kernel(cudaStream_t stream) { nothing<<<1, 1, 0, stream>>>(); }

void *device_variable(void) {
  void *address;
  cudaGetSymbolAddress(&address, variable);
  return address;
}
