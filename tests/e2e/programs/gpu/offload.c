// check: ranks=0 expect=uninit-use,invalid-write
// For LLVM's offloading to the host, whose device has memory of its own.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };

int main(void) {
  int *in = malloc(N * sizeof *in), *out = malloc(N * sizeof *out), sum = 0, on_host = 1;
  for (int i = 0; i < N; i++) in[i] = i;
#pragma omp target teams distribute parallel for map(to : in[:N]) map(from : out[:N / 2]) reduction(+ : sum) \
    map(tofrom : sum, on_host)
  for (int i = 0; i < N / 2; i++) {
    sum += out[i] = in[i] * 0;
    if (!i) on_host = omp_is_initial_device();
  }
  if (on_host || sum || out[N / 2 - 1]) abort();
  if (out[N / 2] == 1) puts("unset"); // <- here: uninit-use

  int host = omp_get_initial_device(), *device = omp_target_alloc(N * sizeof *in, 0);
  omp_target_memcpy(device, in, N * sizeof *in, 0, 0, 0, host);
  omp_target_memcpy(out, device, N * sizeof *in, 0, 0, host, 0);
  if (out[N - 1] != N - 1) abort();
  omp_target_memcpy(device, in, N * sizeof *in, 4, 0, 0, host); // <- here: invalid-write
  omp_target_free(device, 0);
  free(in);
  free(out);
}
