// memcheck_class.h: which of Memcheck's errors a fault is, for the files and formats that speak in Memcheck's terms.
#pragma once
#include "record/faults.h"

// Bits, because ranksan does not tell a system call from a libc routine or a client request, and Memcheck does.
typedef enum {
  MEMCHECK_ADDR = 1,
  MEMCHECK_JUMP = 2,
  MEMCHECK_COND = 4,
  MEMCHECK_VALUE = 8,
  MEMCHECK_PARAM = 16,
  MEMCHECK_USER = 32,
  MEMCHECK_FREE = 64,
  MEMCHECK_OVERLAP = 128,
  MEMCHECK_LEAK = 256,
  MEMCHECK_MEMPOOL = 512,
  MEMCHECK_FISHY = 1024, // no fault is one, but its entries name an argument as those of MEMCHECK_PARAM do
} MemcheckClass;

// The function that ranksan checked in place of running it (memcpy, write, MPI_Send); NULL for an instruction.
const char *checked_routine(char *const *texts);
unsigned memcheck_classes(Fault fault, FindingKind kind, const char *routine); // 0 if Memcheck has no such error
