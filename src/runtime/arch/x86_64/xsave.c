// Lets code that was entered from any instruction call libraries, which use the vector and x87 registers freely.
#include "runtime/api/api.h"
#include <alloca.h>
#include <cpuid.h>
#include <errno.h>
#include <string.h>

enum {
  XSAVE_LEAF = 0xd,
  SAVED_COMPONENTS = 0xe7, // x87, SSE, AVX and the three of AVX-512
  LAST_COMPONENT = 7,
  HEADER_OFFSET = 512,
  HEADER_BYTES = 64,
  DEFAULT_MXCSR = 0x1f80,
};

static size_t area_bytes(void) {
  static size_t bytes; // cpuid is slow in a virtual machine
  if (bytes) return bytes;
  size_t end = HEADER_OFFSET + HEADER_BYTES;
  for (unsigned component = 2; component <= LAST_COMPONENT; component++) {
    unsigned size, offset, flags, unused;
    __cpuid_count(XSAVE_LEAF, component, size, offset, flags, unused);
    end = max_size(end, offset + size);
  }
  return bytes = end;
}

void rs_with_vectors_saved(void (*work)(void *), void *argument) {
  size_t size = area_bytes();
  uint8_t *area = (uint8_t *)round_up((uintptr_t)alloca(size + 63), 64);
  memset(area + HEADER_OFFSET, 0, HEADER_BYTES);
  __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(SAVED_COMPONENTS), "d"(0) : "memory");
  // The ABI promises an empty x87 stack, and the program may have unmasked exceptions.
  __asm__ volatile("fninit; ldmxcsr %0" : : "m"((uint32_t){DEFAULT_MXCSR}));
  int saved_errno = errno;
  work(argument);
  errno = saved_errno;
  __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(SAVED_COMPONENTS), "d"(0) : "memory");
}
