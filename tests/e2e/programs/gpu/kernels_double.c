// What gpu.h needs of a device, for the doubles.
#include "gpu.h"

int cudaGetSymbolAddress(void **address, const void *symbol) API(GetSymbolAddress);

void launch_kernel(cudaStream_t stream) { cudaLaunchKernel(NULL, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream); }

void *device_variable(void) {
  void *address;
  cudaGetSymbolAddress(&address, NULL);
  return address;
}
