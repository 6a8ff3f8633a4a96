// regions.h: what the files of this folder share. One lock guards all of it.
#pragma once
#include "base/intervals.h"
#include "mpi/rma/races/granularity.h"
#include "mpi/rma/races/window_memory.h"

// A range whose bytes carry the marks of watch.h.
struct Region {
  Interval interval; // in `regions`
  Link link;         // in its window's
  WindowMemory *memory;
  StackId attached;
  const char *attached_by;
  Range guarded; // of a red zone: the memory that it follows
  bool is_programs, is_on_stack;
  bool is_gone;      // it carries no marks any more
  bool rearms_whole; // its touches in this segment were too many to list
};

struct WindowMemory {
  uintptr_t base;
  uint64_t group;
  StackId made;
  List regions;
  Region *fixed, *red_zone;
  History history;
  Granularity granularity;
  Epoch epoch;
  bool polls;
  StackId first_store;
  WindowMemory *home; // in a shared window: this rank's part, which may be this one
  Peer *owner;        // of another rank's part, which has no history
  Records for_owner;  // `in_remembering` then lists the parts that have some
  // Releases and collectives visit only these, so that idle windows cost nothing.
  Link in_touched, in_remembering;
  bool is_touched, is_remembering; // in this segment; its history is not empty
};

extern Lock regions_lock;
extern Intervals regions; // of all windows

static inline Range region_range(const Region *region) {
  return (Range){region->interval.start, region->interval.end - region->interval.start};
}
void region_report_gone(Region *region, Fault fault, StackId stack, const char *seen_by);
bool region_is_in_scope(Region *region); // reports it if not
void region_report_overrun(const Region *red_zone, Range range, bool writes, const Site *site);

void window_memory_remember(WindowMemory *memory, const Record *record);
void window_memory_search(WindowMemory *memory);
