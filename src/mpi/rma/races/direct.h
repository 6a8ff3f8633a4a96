// direct.h: loads and stores in a shared window, which any of its ranks may make in any part. Private to this folder;
// needs the regions' lock.
//
// They are followed exactly or not at all, since a flag that is read unseen would make ordered accesses look like a
// race. Each costs a call of the hook, so a rank has a budget for them, and the report is incomplete once that is
// spent.
#pragma once
#include "mpi/ordering/flags.h"
#include "mpi/rma/races/regions.h"

static inline bool direct_is_followed(const WindowMemory *memory) { return memory->home && flags_are_seen(); }

// Whether the access may be part of the ranks' synchronisation. If so it races with no load or store, and its bytes
// must keep their marks.
bool direct_synchronises(Range range, Touch touch, const Site *site);
void direct_count_touch(void);
void direct_count_run(void);
void direct_end_segment(void);
void direct_forget(Range range); // the memory is no longer shared

void direct_keep_for_owner(WindowMemory *memory, const Record *record);
