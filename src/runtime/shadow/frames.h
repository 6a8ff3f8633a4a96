// frames.h: marks dead stack frames, at a cost that depends on how much of them was used.
// The shadow of a page that stays fresh from call to call is write-protected, and need not be filled again until a
// write to it has faulted. Invariant: a page whose flag is set is protected, and wholly fresh.
#pragma once
#include "runtime/base/base.h"

void frames_start(void);
void shadow_frame_died(Range frame);
// For the handler of SIGSEGV, on any thread: whether a write at `shadow` met that protection and can now be repeated.
bool frames_take_fault(uintptr_t shadow);
// Before the shadow of a range is mapped anew, or written by a thread that cannot take a signal.
void frames_unprotect(Range range);

// The flags are a byte for each page. Other processes find their address in the shadow of the null page, at this
// offset.
enum { FRAME_FLAGS_AT = 8 };
