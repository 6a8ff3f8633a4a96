// run_dir.h: the private directory through which a job's supervisors reach their collector.
//
// Each supervisor appends entries to a journal of its own. The collector reads them, and answers in one state file.
// Each keeps its file locked for as long as it lives, so a death needs no timeout. A FIFO wakes the collector sooner.
//
// Locks may not reach other nodes. So a job that may span them has such a directory on each node, with a relay in the
// collector's place, and one shared directory in which nothing is locked: see relay.h and heartbeat.h.
#pragma once
#include "record/collector.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define RUN_DIR_PREFIX ".ranksan-%u-" // with the user's id
#define SHARED_SUFFIX "-shared"

typedef struct {
  char *path;
  int descriptor;
  bool shared; // its name ends in SHARED_SUFFIX
} RunDir;

typedef enum {
  JOB_RUNNING,
  JOB_STOPPING, // programs that still run must be killed
  JOB_RELEASED, // every program is gone, and the ranks' supervisors may exit; the launcher has yet to
  JOB_REPORTED,
  JOB_ORPHANED, // the collector is gone
} JobPhase;

typedef struct {
  uint32_t phase;
  int32_t status;           // the job's exit status, once it is reported
  int32_t interrupt;        // the signal that ended the launcher, which programs get before they are killed
  uint32_t status_round;    // rises when `ranksan --status` asks
  bool status_from_program; // one of the ranks exits with it anyway
  bool partial;             // other nodes may still be checking
  bool closing;             // the relay is about to exit, so nobody may join
  bool has_front;
  bool by_network; // it comes from the collector of another run directory
  CollectorAddress collector;
  bool has_tried_network; // to listen or to connect, which a collector does only once
} JobState;

// With `create`, makes it if need be. False unless it belongs to this user alone.
bool run_dir_open(RunDir *dir, const char *path, bool create);
void run_dir_close(RunDir *dir);
void run_dir_remove(const RunDir *dir);

// A large job looks at its shared directory less often, to spare the file server.
static inline int shared_pause_ms(int ranks) { return ranks / 200; }

enum { COLLECTOR_EXISTS = -1, COLLECTOR_FAILED = -2, COLLECTOR_IS_STALE = -3 };
// Returns the state file if the job has no collector yet, and clears away what a dead job left. In a shared directory
// that could race with other nodes, so the answer is COLLECTOR_IS_STALE.
int run_dir_claim(const RunDir *dir);
static inline bool state_is_news(JobState state, JobState old) {
  if (state.phase != old.phase) return state.phase > old.phase;
  return state.status_round > old.status_round || state.has_tried_network > old.has_tried_network ||
         (state.collector.id && !old.collector.id);
}
bool state_publish(int state_file, JobState state);
JobState state_read(const RunDir *dir);
int64_t state_stamp(const RunDir *dir);

// From a node's directory to the shared one.
bool run_dir_link(const RunDir *node, const RunDir *job);
char *run_dir_linked(const RunDir *node); // NULL if there is none yet; the caller frees it

int doorbell_open(const RunDir *dir); // -1 does no harm
void doorbell_ring(int doorbell);
void doorbell_wait(int doorbell, int timeout_ms);

// A file in memory that the supervisors of one node share, and that goes with the last of them; -1 on failure.
int node_file_open(const RunDir *dir, uint64_t node);

// For `ranksan --status`. Each question adds a byte to one file, whose size is the number of the round.
uint32_t question_ask(const RunDir *dir); // 0 on failure
uint32_t questions_asked(const RunDir *dir);
FILE *answer_begin(const RunDir *dir, uint32_t round); // NULL on failure
void answer_end(const RunDir *dir, FILE *answer);
FILE *answer_open(const RunDir *dir, uint32_t round); // NULL until that round or a later one has been answered

int journal_create(const RunDir *dir); // -1 on failure
void journals_visit(const RunDir *dir, void (*visit)(void *context, const char *name), void *context);
bool journal_append(const RunDir *dir, int journal, const void *bytes, size_t size);
typedef struct {
  bool locked; // judged first, so nothing follows once it is false
  int64_t stamp;
} JournalFacts;
// Appends to `*bytes` what the journal holds beyond `offset`, and returns how much that is.
size_t journal_read(const RunDir *dir, const char *name, size_t offset, char **bytes, size_t size, JournalFacts *facts);
