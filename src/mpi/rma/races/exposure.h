// exposure.h: this rank's memory in one window, and all that is known to have touched it. Any thread may call.
#pragma once
#include "mpi/buffers/buffer.h"
#include "mpi/rma/races/history.h"

typedef struct Exposure Exposure;

// `base` is what the offsets of remote accesses count from. `made` is the call that made the window.
Exposure *exposure_new(uintptr_t base, StackId made);
void exposure_free(Exposure *exposure); // searches once more

// `is_programs`: the program owns the memory, so it could free it too early.
void exposure_attach(Exposure *exposure, Range range, Call *call, bool is_programs);
bool exposure_detach(Exposure *exposure, uintptr_t start, Call *call); // false if no region starts there
bool exposure_overlaps(Exposure *exposure, Range range, StackId *attached);
void exposure_check_scope(Exposure *exposure); // that its memory is still there

// What the owner's accesses stand under from now on: its own lock on the window, and whether it may be polling.
void exposure_set_epoch(Exposure *exposure, Epoch epoch, bool polls);
StackId exposure_take_store(Exposure *exposure); // the first store into it since this was last asked, or 0

void exposure_add_remote(Exposure *exposure, const Record *records, size_t count);
void exposure_forget_past(Exposure *exposure); // every access of every rank so far has been added

// Ends the present stretch of the owner's accesses to every window, so that the next touch of each byte is seen again.
void exposures_rearm(void);
bool exposures_were_touched(void); // by their owner, since this was last asked

bool exposures_note_use(Call *call, const Buffer *buffer, bool written);
void exposures_note_received(const Buffer *buffer, int64_t bytes);
