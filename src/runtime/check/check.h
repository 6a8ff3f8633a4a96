// check.h: judges the program's accesses, for instructions, libc's routines and system calls, and raises the findings.
// Any thread may call, from any instruction. What the loader and the MPI library do themselves is not judged.
#pragma once
#include "runtime/shadow/shadow.h"

// `routine` names the libc function or system call that makes the access; NULL is an instruction.
// Both call the hooks of marked bytes, change no shadow, and return whether every byte was addressable.
bool check_read(Range range, const char *routine, const Site *site);
bool check_write(Range range, const char *routine, const Site *site);
// Raises a finding if the routine's `argument` holds an undefined bit, then defines it so that no cascade follows.
bool check_defined(Range range, const char *routine, const char *argument, const Site *site);
// Copies definedness and origins as memmove does the bytes. Bytes that are not addressable count as defined.
void check_copy_definedness(uintptr_t to, uintptr_t from, size_t size, const Site *site);
// Calls the hooks of any marks in a block that is about to be freed.
void check_release(Range block, const Site *site);

// An instruction's load or store of at most 64 bytes, with a byte of undefined bits for each. Loading returns the
// origin, if any bit is undefined. Bytes that drew a finding come back defined.
// With `speculative`, bytes in the red zone of a live block draw no finding yet: they come back undefined, and using
// or storing them reports this load. Hand-written vector code reads past the end and throws those lanes away.
OriginId check_load(Range range, uint8_t *bits, bool speculative, const Site *site);
void check_store(Range range, const uint8_t *bits, OriginId origin, const Site *site);

// Another process may overwrite a window or a shared mapping at any time, so those are always defined.
bool keeps_undefined(uintptr_t address);

typedef enum { USE_BRANCH, USE_ADDRESS, USE_JUMP_TARGET, USE_ARGUMENT } Use;
// An undefined value in a register was used. `routine` and `argument` are for USE_ARGUMENT.
void check_report_use(Use use, OriginId origin, const char *routine, const char *argument, const Site *site);

// check_read and check_write leave unmapped memory to the fault that follows. A system call only fails, so it needs
// this too: it asks the kernel, raises the finding and returns false.
bool check_mapped(Range range, bool for_writing, const char *routine, const Site *site);
// The origin of memory that the program itself declared undefined.
OriginId origin_of_request(StackId stack);

void check_start(void);
