// watch.h: sees the owner's own loads and stores in window memory. Private to src/mpi/rma/races.
//
// Every byte is marked. A touch takes the mark off until the rank's next release, since a second touch before then
// can race with nothing that the first does not. A loop that sweeps a large window would still pay for every byte, so
// once the contested bytes (those that other ranks access while the owner is at work in the window) have long stayed
// the same, the rest are skimmed: one touch stands for a whole chunk. A race there is then undecided, and ends that.
#pragma once
#include "mpi/rma/races/exposure.h"

typedef struct {
  Range range;
  StackId attached;
  const char *attached_by;
  bool is_programs, is_on_stack, lost;
} Region;

struct Exposure {
  Exposure *next;
  uintptr_t base;
  StackId made;
  Region *regions; // ascending
  size_t region_count, region_room;
  History history;
  Epoch epoch;
  bool polls;
  bool is_accessed; // by another rank, ever
  StackId first_store;
  // The watch.
  Pattern *disarmed;
  size_t disarmed_count, disarmed_room;
  uint64_t touches;                      // in this stretch
  uint64_t exact_touches;                // how many of them are followed one by one
  uint64_t calm_touches, calm_stretches; // since the contested bytes last grew
  uint64_t *contested;                   // a bit for each GRANULE bytes of its only region
};

// One lock guards every exposure. The functions below need it.
extern Lock exposures_lock;
extern Exposure *exposures;
extern bool exposures_touched;

// The index of the first region that ends after `address`.
size_t region_reaching(const Exposure *exposure, uintptr_t address);
void region_report_lost(Region *region, Fault fault, StackId stack, const char *seen_by);
bool region_is_in_scope(Region *region); // reports it if not

void watch_begin(Exposure *exposure);
void watch_unsettle(Exposure *exposure); // other ranks do something new: follow every touch again
void watch_arm(const Region *region);
void watch_disarm(const Region *region); // leaves the marks that other windows need
void watch_close_runs(void);             // moves the touches so far into the histories
void watch_rearm(Exposure *exposure);    // after watch_close_runs
void watch_note(Exposure *exposure, const Record *record);

bool is_contested(const Exposure *exposure, const Pattern *bytes);
void contest(Exposure *exposure, const Pattern *bytes);
