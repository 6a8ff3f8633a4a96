// support.h: small tools for all of the layer.
#pragma once
#include "runtime/api/api.h"
#include <sys/syscall.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define INLINE static inline __attribute__((always_inline))
#define NEW(type, count) ((type *)rs_private_alloc((count) * sizeof(type))) // zeroed; for rs_private_free

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline Range range_at(const void *start, size_t size) { return (Range){(uintptr_t)start, size}; }

// For short sections. Zero is unlocked. It calls nothing in libc, so a TouchHook may take it.
typedef struct {
  int held;
} Mutex;

static inline void mutex_lock(Mutex *mutex) {
  while (__atomic_exchange_n(&mutex->held, 1, __ATOMIC_ACQUIRE)) {
    long number = SYS_sched_yield;
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
  }
}

static inline void mutex_unlock(Mutex *mutex) { __atomic_store_n(&mutex->held, 0, __ATOMIC_RELEASE); }
