// ledger.h: a window of the checker's own beside each of the program's, for what passive-target calls must learn of a
// rank without its help: who holds its lock, the clocks that its lock and its atomics pass on, and the memory that it
// has attached. All of it needs the channel's lock, unless it says otherwise.
#pragma once
#include "mpi/deadlock/wait.h"
#include "mpi/ordering/clock.h"

typedef struct Window Window;
typedef struct Peer Peer;

// In this order, so that each reader wants adjacent ones.
typedef enum { CLOCK_OF_SHARED_LOCKS, CLOCK_OF_EXCLUSIVE_LOCKS, CLOCK_OF_ATOMICS, LEDGER_CLOCKS } LedgerClock;

enum { LISTED_REGIONS = 63 };
typedef struct {
  struct {
    int64_t start, end;
  } regions[LISTED_REGIONS + 1]; // the last is the bounds of all that found no place in the list
} Attachments;

typedef struct {
  MPI_Win handle;
  Attachments *own; // of a dynamic window
  int64_t *times;   // room for all the clocks of one rank
} Ledger;

// What this rank knows of a peer's part of the ledger.
typedef struct {
  uint64_t published[LEDGER_CLOCKS]; // the edition of this rank's clock that each has
  unsigned unread, read; // a bit for each clock: to be read when the pending fetches end; read in this epoch
  Attachments *attachments;
  Clock *known_when_read; // those attachments
} LedgerPage;

bool ledger_open(Window *window, MPI_Comm comm); // collective, and without the lock; likewise ledger_close
void ledger_close(Ledger *ledger);
void ledger_page_free(LedgerPage *page);

// ---- Clocks ----

void ledger_note_news(void); // this rank has done something that can race
Stamp ledger_publish(Window *window, Peer *peer,
                     LedgerClock which);      // returns the stamp that this rank is known by there
void ledger_read(Window *window, Peer *peer); // the page's unread clocks

// ---- Locks. The ledger's is taken before the library's, so that a rank never waits where it cannot be asked. ----

// Without the channel's lock. False if `at_once` and another rank holds a conflicting lock; it is taken all the same.
bool ledger_lock(Window *window, int rank, bool exclusive, bool at_once, Call *call);
void ledger_unlock(Window *window, int rank, bool exclusive);

// ---- Dynamic windows ----

void ledger_attach(Window *window, Range range);
void ledger_detach(Window *window, uintptr_t start);
bool ledger_is_attached(Window *window, Peer *peer, Range range);
Answerer is_out_of_the_way;
