// copies.h: the memory that a command reads and writes, and whether it may.
#pragma once
#include "runtime/devices/contract.h"
#include "runtime/devices/pending.h"

// The runtimes go by the address, whatever direction the caller names, and so does this.
typedef enum { MEMORY_NONE, MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE } MemoryKind;

typedef struct {
  PitchedRange rows;
  MemoryKind memory;
  DeviceBlock block; // empty unless a runtime allocated the memory
} CopySide;

typedef struct {
  CopySide to, from;
} Copy;

Copy copy_of(const DeviceCall *call);
static inline bool copy_exists(const Copy *copy) { return copy->to.memory || copy->from.memory; }
bool copy_check(const DeviceCall *call, const Copy *copy); // false after a finding
void copy_define(const DeviceCall *call, const Copy *copy);
void copy_explain_failure(const DeviceCall *call); // only the runtime knows the size of an OpenCL buffer

// Tells the MPI operations that own bytes of a device block. Their marks are in its shadow, which is mostly untouched.
void touch_device_block(Range range, Touch touch, const DeviceCall *call);
