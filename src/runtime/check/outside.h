// outside.h: notices writes that no checked code made: those of a device, another process, the kernel or a native
// thread. The rule: fresh bytes that no longer hold what ranksan left there, or whose pages someone else brought in,
// were written. A zero that was written cannot be told from one that was not, so all of such a heap block is defined.
// Any thread may call, from any instruction.
#pragma once
#include "runtime/shadow/shadow.h"

// Each returns whether it has defined a block.
// Looks only at these bytes, which the program is about to read.
bool outside_wrote_bytes(Range range, const Site *site);
// Looks at the rest of their block too, as far as that stays cheap.
bool outside_wrote_near(Range range, const Site *site);
// For a value that is about to be reported. It may have been loaded before the rest of its block showed the write.
bool outside_wrote_origin(OriginId origin, const Site *site);
void outside_note_load(uintptr_t address, OriginId origin); // of a fresh byte in a heap block
void outside_note_protection(Range pages);                  // the program has changed that of these pages

// Around a call during which someone else may write a range that is not on the heap. The copy is freed by the second.
void *outside_snapshot(Range range);
void outside_compare(Range range, void *snapshot);
