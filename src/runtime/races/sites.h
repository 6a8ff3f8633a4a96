// sites.h: the instructions and calls whose accesses the race map records, by number. Any thread may call.
#pragma once
#include "runtime/api/debuginfo.h"
#include "runtime/base/base.h"

typedef enum {
  SITE_LOAD,
  SITE_STORE,   // or an update with no lock
  SITE_ATOMIC,  // a locked update
  SITE_COUNTER, // one whose result decides nothing: it only releases
} SiteAction;

typedef enum {
  LANES_ALL,
  LANES_SHUFFLED, // a load, some of whose bytes may be dropped; always the same
  LANES_CHOSEN,   // by a mask or by indices
} SiteLanes;

typedef struct {
  uintptr_t pc;
  CodeRef code;
  const char *routine;        // that it calls; NULL for an instruction
  const struct Operation *op; // unless it has all its lanes
  uint64_t used_bytes;        // of shuffled lanes, once it is examined
  StackId stack;              // of an MPI call
  uint16_t size;              // of an instruction's access
  uint8_t action;             // a SiteAction
  uint8_t lanes;              // a SiteLanes
  bool uses_vectors, updates;
  bool names_variable; // its address is fixed, so a neighbour in the cell is another variable
  bool synchronises;   // it looks plain, but has been found to be atomic
  bool is_examined;
} AccessSite;

enum { UNKNOWN_SITE };
extern AccessSite *access_sites;

void sites_start(void);
unsigned site_number(AccessSite site); // needs no `code`; UNKNOWN_SITE once there are too many

static inline const VariableAnswer *source_of_access(CodeRef code) {
  return rs_query((VariableQuestion){.topic = ASK_ACCESS, .code = code});
}

// Atomic loads and stores are plain moves, so only the source tells them. Without it, any move of a word may be one.
bool site_may_synchronise(const AccessSite *site);
bool site_is_in_executable(const AccessSite *site);
void site_found_to_synchronise(AccessSite *site);
// For SITE_ATOMIC: makes it a counter, if the source shows that it orders nothing.
void site_examine_update(AccessSite *site);

// ---- The translator defines these ----

void translator_forget(uintptr_t pc);
// The memory that a site without all its lanes is about to touch. `address` lacks the indices. Returns the count.
enum { MAX_LANE_RUNS = 32 };
size_t site_touched_runs(AccessSite *site, uintptr_t address, Range runs[MAX_LANE_RUNS]);
