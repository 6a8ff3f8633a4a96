// The types of CUDA's driver API that the doubles share.
#pragma once
#include <stddef.h>

enum { CUDA_ERROR_INVALID_VALUE = 1, CUDA_ERROR_NOT_FOUND = 500, CU_MEMORYTYPE_UNIFIED = 4 };

typedef struct {
  struct {
    size_t x_bytes, y;
    int memory_type;
    char *host, *device, *array;
    size_t pitch;
  } from, to;
  size_t width, height;
} Memcpy2D;

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status);
