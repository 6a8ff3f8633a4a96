// watch.h: sees this rank's loads and stores in window memory. Private to this folder; needs the regions' lock.
//
// Every byte is marked. A touch takes the mark off until the rank's next release, since a second touch before then
// can race with nothing that the first does not.
#pragma once
#include "mpi/rma/races/regions.h"

void watch_arm(const Region *region);
void watch_disarm(Region *region); // leaves the marks that other windows need
void watch_note_touched(WindowMemory *memory);
void watch_add_access(WindowMemory *memory, const Record *record);
void watch_end_segment_locked(void);
