// sources.h: reads the journals of a run directory as they grow, and those that come over the network, and gives each
// supervisor's entries by themselves.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/job/heartbeat.h"
#include "supervisor/job/run_dir.h"
#include "supervisor/protocol/entry.h"

// One supervisor, or one inner job.
typedef struct {
  char *pending; // read, but not yet taken
  size_t pending_size;
  bool alive; // more may follow
  // The reader's own notes:
  bool seated, settled;
  bool inner, spawned; // it is an inner job, and has no seat
  size_t seat;
} Source;

typedef struct {
  char *name;     // NULL if it comes by
  int connection; // this
  size_t offset;  // of what has been read
  bool finished;
  size_t *sources, source_count, current; // indices: several if a relay writes it
  char *partial;                          // the beginning of an entry
  size_t partial_size;
  Listener listener;
} Journal;

typedef struct {
  const RunDir *dir;
  Map known; // hashes of the journals' names
  Journal *journals;
  size_t journal_count;
  Source *items;
  size_t count;
} Sources;

static inline Sources sources_in(const RunDir *dir) { return (Sources){.dir = dir, .known = map_new(NULL)}; }
void sources_add_connection(Sources *sources, int connection);
void sources_send_state(const Sources *sources, JobState state); // over each connection
// Returns whether there was anything new. A silent node is given up only if someone is `waiting` for the job's end.
bool sources_read(Sources *sources, bool waiting);
void source_take(Source *source, size_t size); // the first bytes of what is pending
bool sources_any_alive(const Sources *sources);
