// pool.h: keeps records of one size for reuse, where even the private heap would be a good part of their cost.
// Zeroed, it is empty. The caller does the locking.
#pragma once
#include "base/base.h"

typedef struct {
  void *first;
} Pool;

// The record is not zeroed.
static inline void *pool_take(Pool *pool, size_t size) {
  void *record = pool->first;
  if (UNLIKELY(!record)) return rs_private_alloc(size);
  pool->first = *(void **)record;
  return record;
}

static inline void pool_give(Pool *pool, void *record) {
  *(void **)record = pool->first;
  pool->first = record;
}
