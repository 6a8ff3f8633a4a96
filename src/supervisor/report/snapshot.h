// snapshot.h: what the ranks of a running job answered to one `ranksan --status`, merged.
#pragma once
#include "supervisor/protocol/entry.h"
#include "supervisor/report/model.h"

// A frame that stacks share, with all of its callers; or, at their tips, what the threads are doing.
typedef struct TreeNode TreeNode;
struct TreeNode {
  SourceFrame frame;
  char *doing;     // NULL for a frame
  char *statement; // if it is the user's frame of some stack, and its source is known
  RankSet ranks;
  size_t threads;
  TreeNode **children;
  size_t child_count;
};

// Ranks that wait in one function for the same.
typedef struct {
  RankSet ranks;
  StatusCall call;
} Waiters;

typedef struct {
  RankSet ranks;
  int rank; // on which it has grown most, and which the figures are of
  Growth growth;
  Stack stack;
} GrowingSite;

typedef struct {
  uint32_t round;
  RankSet answered, seen; // those whose answer is whole, and those of which a thread was seen
  RankSet waiting, awaited;
  TreeNode root;
  Waiters *waiters;
  size_t waiter_count;
  GrowingSite *sites;
  size_t site_count;
  bool waiters_left_out;
} Snapshot;

// Returns whether the entry is of a kind that only snapshots take. It may be malformed, or of another round.
bool snapshot_add(Snapshot *snapshot, Symbols *symbols, const Entry *entry);
void snapshot_sort(Snapshot *snapshot); // by rank, and sites by growth
void snapshot_clear(Snapshot *snapshot);
