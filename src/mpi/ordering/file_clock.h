// file_clock.h: the part of a rank's clock that orders accesses to files: its NOTE_FILES entries. Any thread may call.
//
// Nearly every program touches some file, so these entries do not go with every message. They change only when a rank
// has accessed a file, and each peer and each kind of collective is told of a change once. They are kept for the whole
// process, so its threads count as ordered with each other.
#pragma once
#include "mpi/ordering/joined_clock.h"
#include "mpi/transport/channel.h"

typedef struct {
  uint32_t version; // rises when the clock changes; 0 while it is empty
  uint32_t *told;   // by rank: the version that it has been sent
  size_t unheard;   // clocks that have come, and wait for their messages
} FileClock;
extern FileClock file_clock;

void file_clock_start(void);           // from now on the runtime follows files
VectorClock *file_clock_release(void); // a reference
void file_clock_learn(const Timestamp *entries, size_t count);
// Adds it, unless the same ranks have been told already. `audience` names them; 0 names none.
void file_clock_contribute(JoinedClock *joined, uint64_t audience);

void file_clock_post(int to, uint64_t serial);
void file_clock_take_up(int from, uint64_t serial);
Handler take_file_clock;

// Before the header with that serial is posted, with the channel's lock. 0 is for any other post.
static inline void file_clock_announce(int to, uint64_t serial) {
  if (UNLIKELY(file_clock.version) && file_clock.told[to] != file_clock.version) file_clock_post(to, serial);
}

// The message with that serial has been received.
#define EVERY_SERIAL UINT64_MAX
static inline void file_clock_hear(int from, uint64_t serial) {
  if (UNLIKELY(file_clock.unheard)) file_clock_take_up(from, serial);
}
