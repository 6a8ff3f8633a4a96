// syscall_effects.h: what each system call reads and writes in the program's memory. Any thread may call.
// Changes to the address space, to threads and to signal state are the caller's business.
#pragma once
#include "runtime/base/base.h"

// The room that a call was offered, which the kernel overwrites with a length that may be greater. recvmmsg has most.
enum { MAX_OFFERED_LENGTHS = 1024 };
typedef struct {
  uint32_t rooms[MAX_OFFERED_LENGTHS];
} OfferedLengths;

// Checks the memory that the call will read or write. Both run on the calling thread, with the same arguments.
void syscall_check_before(long number, const long args[6], OfferedLengths *offered, const Site *site);
// Marks what the kernel wrote as defined. `result` is a negative errno on failure.
void syscall_note_after(long number, const long args[6], long result, OfferedLengths *offered, const Site *site);

const char *syscall_name(long number);
// How many low bytes of argument `index` the kernel looks at; 0 when it is unused.
unsigned syscall_argument_bytes(long number, const long args[6], unsigned index);
const char *syscall_argument_name(long number, const long args[6], unsigned index); // of one that is used
