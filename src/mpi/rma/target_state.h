// target_state.h: what a passive-target call must learn of its target without that rank's help: who holds its lock, the
// clocks that its lock and its atomics pass on, and the memory that it has attached. Each rank exports one block of
// words for each window (exported.h). All of it needs the channel's lock unless it says otherwise, and may release it.
#pragma once
#include "mpi/deadlock/wait.h"
#include "mpi/ordering/clock.h"
#include "mpi/rma/exported.h"

typedef struct Window Window;
typedef struct Peer Peer;

// The block's words. The lock changes often, so it has a cache line to itself.
enum { WORD_LOCK, WORD_LOG_STATE = 8, WORD_LOG_ADDRESSES, WORD_CLOCKS = WORD_LOG_ADDRESSES + 2 };

// ---- target_lock.c. This lock is taken before the library's, so that a rank never waits where it cannot be asked.
// ----

// Without the channel's lock. False if `at_once` and another rank holds a conflicting lock; it is taken all the same.
bool target_lock(Window *window, int rank, bool exclusive, bool at_once, Call *call);
void target_unlock(Window *window, int rank, bool exclusive);
Answerer holds_no_conflicting_lock;

// ---- target_clocks.c ----

typedef enum {
  CLOCK_OF_SHARED_LOCKS,
  CLOCK_OF_EXCLUSIVE_LOCKS,
  CLOCK_OF_ATOMICS,
  CLOCK_OF_FILES, // goes with each of the others
  TARGET_CLOCKS,
  CLOCK_OF_FLAGS = TARGET_CLOCKS, // only to acquire: see ordering/flags.h
} TargetClock;

// This rank's dealings with one target's clocks.
typedef struct {
  uint64_t released[TARGET_CLOCKS]; // the version of this rank's clock that each has
  unsigned acquired;                // a bit for each that has been read in this epoch
} TargetClocks;

size_t target_block_words(void);
void target_clocks_note_access(void); // this rank has done something that can race
// Returns the timestamp that this rank is known by there.
Timestamp target_clocks_release(Peer *peer, TargetClock which);
void target_clocks_acquire(Peer *peer, unsigned clocks); // a bit for each

// ---- attachments.c ----

typedef struct Attachments Attachments; // of one rank, as far as this one knows them
bool is_attached(Window *window, Peer *peer, Range range);
void attachments_free(Window *window, Peer *peer);
