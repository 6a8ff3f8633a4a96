// window_memory.h: this rank's memory in one window, and all that is known to have touched it. Any thread may call.
#pragma once
#include "mpi/buffers/buffer.h"
#include "mpi/rma/races/history.h"

typedef struct WindowMemory WindowMemory;
typedef struct Region Region;
typedef struct Peer Peer;

// `fixed` is all its memory, or for a dynamic window empty at address 0; remote offsets count from its start.
// `group` is the id of its communicator, and `made` the call that made it.
WindowMemory *window_memory_new(Range fixed, uint64_t group, StackId made);
void window_memory_free(WindowMemory *memory); // searches once more

// In a shared window. The accesses to another rank's part are kept for it, at offsets from the part's start.
void window_memory_share(WindowMemory *memory);
WindowMemory *window_memory_new_foreign(WindowMemory *home, Range part, Peer *owner, Call *call);
Peer *window_memories_take_foreign(Records *records); // swaps those for some owner with an empty list; NULL if none

// `is_programs`: the program owns the memory, so it could free it too early. NULL for no bytes.
Region *window_memory_attach(WindowMemory *memory, Range range, Call *call, bool is_programs);
void window_memory_detach(Region *region, Call *call);
void window_memory_check_scope(WindowMemory *memory); // that its fixed memory is still there

// For memory that the library mapped, behind which the heap has no red zone.
void window_memory_add_red_zone(WindowMemory *memory, Range mapped, Call *call);
void window_memory_drop_red_zone(WindowMemory *memory);

// What the owner's accesses stand under from now on: its own lock on the window, and whether it may be polling.
void window_memory_set_epoch(WindowMemory *memory, Epoch epoch, bool polls);
StackId window_memory_take_store(WindowMemory *memory); // the first store into it since this was last asked, or 0

void window_memory_allow(WindowMemory *memory, size_t records); // the history must keep that many more exactly
// `is_last`: no more are about to follow, so this is the time to search.
void window_memory_add_remote(WindowMemory *memory, const Record *records, size_t count, bool is_last);

enum { ALL_GROUPS = 0 };
void window_memories_forget_past(uint64_t group); // every access of every rank so far has been added

// Ends the present segment of the owner's accesses to every window, so that the next touch of each byte is seen again.
void watch_end_segment(void);
bool watch_saw_accesses(void); // since this was last asked

bool watch_buffer_used(Call *call, const Buffer *buffer, bool written);
void watch_buffer_received(const Buffer *buffer, int64_t bytes);
