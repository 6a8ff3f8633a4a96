// strands.h: a flat vector clock for each thread of the program, and whether threads are running side by side.
// Any thread may call, from any instruction. What is unknown errs towards "ordered".
//
// A thread's time rises at each release. All that lies below the floor counts as ordered before everything, so raising
// the floor forgets the past and can invent no race.
#pragma once
#include "runtime/shadow/race_map.h"
#include "runtime/sync/threads.h"

enum { MAX_STRANDS = NO_STRAND, IDLE_NS = 50 * 1000 * 1000 };

// What translated code compares cells with. Another thread may spoil it, so that the next access calls out.
typedef struct {
  Cell own;           // the stamp of the thread's accesses
  Cell covering;      // likewise, with all bytes touched and written
  Cell doubled_floor; // a cell is below the floor if it is less than this once `shared` is shifted out
  Cell shared_floor;  // from here on a cell is shared, and not below the floor
  Cell counter;       // the mark of a counter, while an update of one has nothing new to release
  // Masks and constants, which no instruction could hold.
  Cell flip, of_load, of_store, not_masks_or_site;
} Stamps;
extern THREAD_LOCAL Stamps stamps;

typedef enum {
  STRAND_ENDED,
  STRAND_AWAKE,
  STRAND_UNJOINED, // has just ended, and what it did may yet race
  STRAND_ASLEEP,   // has waited long for work
  STRAND_POOLED,   // belongs to a language's run-time library, and counts only as the member of a team
} StrandState;

typedef struct {
  unsigned number;
  StrandState state;
  bool is_paused;   // its accesses are not tested
  unsigned ordinal; // 0 for the main thread, then in order of creation
  uint32_t team_place;
  StackId created;
  uintptr_t handle;    // its pthread_t
  int64_t ended_at;    // in nanoseconds
  int64_t waits_since; // likewise, while it waits for input; else 0
  LogicalThread **logical;
  Stamps *stamps;
  uint64_t *dirty;
  _Alignas(CACHE_LINE_BYTES) uint64_t known[MAX_STRANDS]; // its own time too
} Strand;

extern THREAD_LOCAL Strand *own_strand; // NULL until there are threads, and in those of the MPI library
extern Strand *strands;
extern unsigned strand_count;

typedef struct {
  _Alignas(CACHE_LINE_BYTES) uint64_t floor;
  uint64_t base;  // the time that cells give as 0
  unsigned wipes; // odd while the times in cells change their meaning
} Past;
extern Past past;

static inline uint64_t strand_time(const Strand *strand) { return strand->known[strand->number]; }
static inline Cell mark_for(WordUse use, unsigned bytes) {
  return cell_stamp(past.floor - past.base, NO_STRAND) | cell_access(use, bytes, false);
}
static inline bool stamps_are_spoilt(void) { return cell_strand(stamps.own) == NO_STRAND; }

void cells_make_room_for(unsigned site); // before any access has that number

// ---- Time, of the calling thread, which has a strand ----

void strand_tick(void); // also catches up with the floor
void strand_make_tick(Strand *other);
LogicalThread *strand_logical_thread(const Strand *other);
void floor_raise(void);                       // above every thread's time
void floor_raise_past_barrier(uint64_t time); // that all running threads have reached, by `time` at the latest

// ---- Threads. These do nothing unless data races are checked. ----

// The creator calls the first. NULL if the thread is not to be followed.
Strand *strand_create(bool is_pooled, StackId created);
void strand_discard(Strand *unborn);
void strand_begin(Strand *strand);
void strand_end(void);
void strands_note_join(uintptr_t handle); // 0 for none: it only stops waiting for those that ended long ago
void strand_set_asleep(bool asleep);
// Around a helper's wait for input, which cannot be given a limit. Others put it to sleep once that has lasted.
void strand_begin_wait(void);
void strand_end_wait(void);
void strands_note_long_waits(void);
bool strand_pause(bool paused); // returns what held before

void strands_count_team(int more);                      // of more than one thread
bool runs_alone_with(unsigned teams, unsigned threads); // no more than that many are running
void strands_give_up(const char *why);
void strands_forked(void);
