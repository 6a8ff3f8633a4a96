// check: ranks=0 expect=invalid-read,invalid-write,invalid-free,uninit-use
#include "gpu.h"
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, BYTES = N * sizeof(float) };

// The values are zeroes, so nothing but the contract shows that they were written.
static void copies_define_what_they_write(const float *device) {
  float local[N], *rows = malloc(BYTES);
  cudaMemcpy(local, device, BYTES / 2, DOWN);
  if (local[N / 2 - 1] != 0) puts("wrong");
  if (local[N / 2] == 1) puts("unset"); // <- here: uninit-use
  cudaMemcpy2DAsync(rows, 40, device, 8, 8, 100, DOWN, 0);
  if (rows[991] != 0) puts("wrong");
  if (rows[992] == 1) puts("unset"); // <- here: uninit-use
  free(rows);
}

static void other_results_are_defined(void) {
  int count;
  size_t free_bytes, total, unset;
  cudaGetDeviceCount(&count);
  cudaMemGetInfo(&free_bytes, &total);
  if (count < 1 || free_bytes > total) puts("wrong");
  if (*(volatile size_t *)&unset == 1) puts("unset"); // <- here: uninit-use
}

static void kernels_may_write_pinned_memory(const float *device) {
  float *buffer = pinned(BYTES), *unset = malloc(sizeof *unset);
  buffer[0] = *unset;
  if (buffer[0] == 1 || buffer[N - 1] == 1) puts("one");
  cudaMemcpy(buffer + 1, device, BYTES, DOWN); // <- here: invalid-write "4 bytes into a 4000-byte pinned allocation"
  cudaFreeHost(buffer);
  free(unset);
}

static void copies_stay_in_their_allocations(float *device) {
  float *small = calloc(N - 1, sizeof *small), *large = calloc(N + 1, sizeof *large), *variable = device_variable();
  cudaMemcpy(device, large, BYTES, UP);
  cudaMemcpy(device, large, 0, UP);
  cudaMemcpy(variable, large, 400, UP);
  cudaMemcpy(device, large, BYTES + 4, UP);   // <- here: invalid-write "4004 bytes to the start of a 4000-byte device"
  cudaMemcpy(large, device + 1, BYTES, DOWN); // <- here: invalid-read "4000-byte device allocation"
  cudaMemcpy(device, small, BYTES, UP);       // <- here: invalid-read "3996-byte heap block"
  cudaMemcpy(small, device, BYTES, DOWN);     // <- here: invalid-write "3996-byte heap block"
  cudaMemcpy2DAsync(device, 400, large, 4, 4, 10, UP, 0);
  cudaMemcpy2DAsync(device, 400, large, 4, 4, 11, UP, 0); // <- here: invalid-write "4000-byte device allocation"
  cudaMemsetAsync(device + 1, 0, BYTES, 0);               // <- here: invalid-write "4000-byte device allocation"
  free(small);
  free(large);
}

static void freed_memory_is_gone(void) {
  float local[4] = {0}, *device = on_device(BYTES);
  cudaFree(device + 1); // <- here: invalid-free "4 bytes into a 4000-byte device allocation"
  cudaFree(device);
  cudaMemcpy(device, local, sizeof local, UP); // <- here: invalid-write "a freed 4000-byte GPU allocation"
  cudaFree(device);                            // <- here: invalid-free "a freed 4000-byte GPU allocation"
}

int main(void) {
  float *device = on_device(BYTES);
  cudaMemsetAsync(device, 0, BYTES, 0);
  copies_define_what_they_write(device);
  other_results_are_defined();
  kernels_may_write_pinned_memory(device);
  copies_stay_in_their_allocations(device);
  freed_memory_is_gone();
  cudaFree(device);
}
