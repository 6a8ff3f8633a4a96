// A double of libcuda.so, after NVIDIA's reference of the driver API. All work is done at once.
// The host can reach its device memory, as on some AMD systems, unless DEVICE_MEMORY_IS_HIDDEN is set.
#define _GNU_SOURCE
#include "driver_double.h"
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SLOT_BYTES = 1 << 26, SLOTS = 1 << 10, LEGACY_AND_PER_THREAD = 2 };

typedef struct {
  size_t size; // 0 once it is freed
  bool on_device;
} Allocation;

static char *space;
static Allocation allocations[SLOTS];
static size_t allocation_count;

static Allocation *allocation_at(const void *address) {
  size_t slot = (size_t)((const char *)address - space) / SLOT_BYTES;
  return space && slot < allocation_count ? &allocations[slot] : NULL;
}

static char *start_of(const Allocation *allocation) { return space + (allocation - allocations) * (size_t)SLOT_BYTES; }

static void expose(const Allocation *allocation, bool to_driver) {
  if (!allocation) return;
  bool hidden = !allocation->size || (allocation->on_device && !to_driver && getenv("DEVICE_MEMORY_IS_HIDDEN"));
  mprotect(start_of(allocation), SLOT_BYTES, hidden ? PROT_NONE : PROT_READ | PROT_WRITE);
}

static bool fits(const char *address, size_t size) {
  const Allocation *allocation = allocation_at(address);
  return !allocation || address + size <= start_of(allocation) + allocation->size;
}

// ---- Memory ----

static int allocate(void **memory, size_t size, bool on_device) {
  if (!space)
    space = mmap(NULL, (size_t)SLOTS * SLOT_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (allocation_count == SLOTS || size > SLOT_BYTES) abort();
  Allocation *allocation = &allocations[allocation_count++];
  *allocation = (Allocation){size, on_device};
  expose(allocation, false);
  *memory = start_of(allocation);
  return 0;
}

static int release(void *memory) {
  Allocation *allocation = allocation_at(memory);
  if (!allocation || !allocation->size || memory != start_of(allocation)) return CUDA_ERROR_INVALID_VALUE;
  allocation->size = 0;
  expose(allocation, false);
  return 0;
}

int cuMemAlloc_v2(void **memory, size_t size) { return allocate(memory, size, true); }
int cuMemHostAlloc(void **memory, size_t size) { return allocate(memory, size, false); }
int cuMemAllocManaged(void **memory, size_t size) { return allocate(memory, size, false); }
int cuModuleGetGlobal_v2(void **memory) { return allocate(memory, 400, true); }
int cuMemFree_v2(void *memory) { return release(memory); }
int cuMemFreeHost(void *memory) { return release(memory); }

int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = 0, *total = SLOT_BYTES, 0; }

int cuPointerGetAttributes(unsigned count, const int *attributes, size_t **values, const char *address) {
  enum { RANGE_START_ADDR = 11 };
  const Allocation *allocation = fits(address, 1) ? allocation_at(address) : NULL;
  for (unsigned i = 0; allocation && i < count; i++)
    *values[i] = attributes[i] == RANGE_START_ADDR ? (size_t)start_of(allocation) : allocation->size;
  return 0;
}

// ---- Work ----

static int copy(char *to, const char *from, int value, size_t size) {
  if (!fits(to, size) || !fits(from, size)) return CUDA_ERROR_INVALID_VALUE;
  expose(allocation_at(to), true), expose(allocation_at(from), true);
  if (from) memmove(to, from, size);
  else memset(to, value, size);
  expose(allocation_at(to), false), expose(allocation_at(from), false);
  return 0;
}

int cuMemcpy(char *to, const char *from, size_t size) { return copy(to, from, 0, size); }
int cuMemcpyAsync(char *to, const char *from, size_t size) { return copy(to, from, 0, size); }
int cuMemcpyAsync_ptsz(char *to, const char *from, size_t size) { return copy(to, from, 0, size); }
int cuMemsetD8Async(char *to, unsigned char value, size_t size) { return copy(to, NULL, value, size); }

int cuMemcpy2DAsync_v2(const Memcpy2D *c) {
  int error = 0;
  for (size_t row = 0; row < c->height && !error; row++)
    error = copy(c->to.device + row * c->to.pitch, c->from.device + row * c->from.pitch, 0, c->width);
  return error;
}

int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) { return (void)stream, function(data), 0; }

// A handle points to a flag: whether the stream is being captured.
int cuStreamCreate(int **stream) { return *stream = calloc(1, sizeof **stream), 0; }
int cuEventCreate(int **event) { return *event = calloc(1, sizeof **event), 0; }
int cuStreamBeginCapture_v2(int *stream) { return *stream = 1, 0; }
int cuStreamEndCapture(int *stream, void **graph) { return *stream = 0, *graph = NULL, 0; }
int cuStreamIsCapturing(const int *stream, int *status) {
  return *status = (size_t)stream > LEGACY_AND_PER_THREAD && *stream, 0;
}
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDevicePrimaryCtxRetain(void **context) { return *context = NULL, 0; }

#define SUCCEEDS(name) \
  int name(void) { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemHostUnregister)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamSynchronize_ptsz)
SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuCtxSynchronize)

// ---- Finding functions ----

// The reference does not promise the address of an exported function.
static int private_copy(char *to, const char *from, size_t size) { return copy(to, from, 0, size); }

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status) {
  static const char *const suffixes[] = {"_v2", ""};
  Dl_info self;
  dladdr(private_copy, &self);
  void *library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  (void)version, (void)flags;
  *function = strcmp(name, "cuMemcpy") ? NULL : private_copy;
  for (size_t i = 0; i < 2 && !*function; i++) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffixes[i]);
    *function = dlsym(library, symbol);
  }
  *status = !*function;
  return *function ? 0 : CUDA_ERROR_NOT_FOUND;
}
