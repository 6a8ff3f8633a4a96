// check: ranks=0 expect=invalid-write,mpi-buffer-in-use
// Linked to the driver itself, with the names that cuda.h gives for the per-thread default stream.
#include <stddef.h>

int cuMemAlloc_v2(void **memory, size_t size);
int cuMemHostAlloc(void **memory, size_t size, unsigned flags);
int cuMemcpyAsync_ptsz(void *to, const void *from, size_t size, void *stream);
int cuStreamSynchronize_ptsz(void *stream);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);

int main(void) {
  void *context, *device, *host, *stream;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuMemAlloc_v2(&device, 64);
  cuMemHostAlloc(&host, 128, 0);
  cuStreamCreate(&stream, 0);
  cuMemcpyAsync_ptsz(device, host, 128, NULL); // <- here: invalid-write "64-byte device allocation"
  cuMemcpyAsync_ptsz(host, device, 64, NULL);
  cuStreamSynchronize_ptsz(NULL);
  *(volatile char *)host = 0;
  cuMemcpyAsync_ptsz(host, device, 64, NULL);
  cuStreamSynchronize(stream); // it would come after the legacy default stream
  *(volatile char *)host = 0;  // <- here: mpi-buffer-in-use
}
