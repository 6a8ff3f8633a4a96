#include "supervisor/report/snapshot.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/stack.h"

enum { MAX_WAITERS = 24, MAX_SITES = 256, MAX_BRANCHES = 256 };

// ---- The tree ----

static uint64_t frame_key(const SourceFrame *frame) {
  uint64_t key = hash_number(hash_text(hash_text(0, frame->name), frame->file), frame->line);
  return frame->name ? key : hash_number(hash_text(key, frame->module), frame->offset);
}

// NULL if the node has too many.
static TreeNode *child_for(TreeNode *parent, const SourceFrame *frame, const char *doing, int rank) {
  uint64_t key = hash_text(frame_key(frame), doing);
  size_t i = 0;
  while (i < parent->child_count &&
         hash_text(frame_key(&parent->children[i]->frame), parent->children[i]->doing) != key)
    i++;
  if (i == MAX_BRANCHES) return NULL;
  if (i == parent->child_count) {
    APPEND(parent->children, parent->child_count, XCNEW(TreeNode));
    *parent->children[i] = (TreeNode){*frame, .doing = doing ? xstrdup(doing) : NULL};
  }
  ranks_add(&parent->children[i]->ranks, rank);
  parent->children[i]->threads++;
  return parent->children[i];
}

static char *doing_text(const ThreadEntry *thread, bool has_stack) {
  static const char *const activities[] = {
      [THREAD_RUNNING] = "running", [THREAD_ASLEEP] = "asleep in a system call", [THREAD_STOPPED] = "stopped"};
  if (*thread->call.name) return concat("in ", thread->call.name, NULL);
  return concat(activities[thread->activity], has_stack ? "" : ", at a place that cannot be seen", NULL);
}

static void add_to_tree(Snapshot *snapshot, Symbols *symbols, const ThreadEntry *thread, int rank) {
  Stack stack = stack_for_user(symbols, &thread->stack, false);
  TreeNode *node = &snapshot->root;
  for (size_t i = stack.count; node && i--;) {
    node = child_for(node, &stack.frames[i], NULL, rank);
    if (node && i == stack.user && stack.quote && !node->statement) node->statement = xstrdup(stack.statements[0]);
  }
  char *doing = doing_text(thread, stack.count);
  if (node) child_for(node, &(SourceFrame){0}, doing, rank);
  free(doing);
  stack_free(&stack);
}

// ---- Waits and memory ----

// Also makes equal calls equal byte for byte.
static StatusCall checked_call(const StatusCall *given) {
  StatusCall call = {.wait_count = given->wait_count, .ends_with_any = !!given->ends_with_any};
  memcpy(call.name, given->name, strnlen(given->name, sizeof call.name - 1));
  for (size_t i = 0; i < call.wait_count && i < STATUS_WAITS; i++) {
    const StatusWait *wait = &given->waits[i];
    call.waits[i].rank = wait->rank >= 0 && wait->rank < MAX_RANKS ? wait->rank : ONE_OF_SEVERAL;
    memcpy(call.waits[i].what, wait->what, strnlen(wait->what, sizeof wait->what - 1));
  }
  return call;
}

static void add_waiter(Snapshot *snapshot, const StatusCall *call, int rank) {
  ranks_add(&snapshot->waiting, rank);
  for (size_t i = 0; i < call->wait_count && i < STATUS_WAITS; i++)
    if (call->waits[i].rank != ONE_OF_SEVERAL) ranks_add(&snapshot->awaited, call->waits[i].rank);
  size_t i = 0;
  while (i < snapshot->waiter_count && memcmp(&snapshot->waiters[i].call, call, sizeof *call) != 0) i++;
  snapshot->waiters_left_out |= i == MAX_WAITERS;
  if (i == MAX_WAITERS) return;
  if (i == snapshot->waiter_count) APPEND(snapshot->waiters, snapshot->waiter_count, (Waiters){.call = *call});
  ranks_add(&snapshot->waiters[i].ranks, rank);
}

static uint64_t grown(const Growth *growth) { return growth->bytes - growth->first_bytes; }

static void add_site(Snapshot *snapshot, Symbols *symbols, const GrowthEntry *entry, int rank) {
  Stack stack = stack_for_user(symbols, &entry->stack, false);
  uint64_t key = stack_key(&stack, CALLERS_COMPARED, false);
  size_t i = 0;
  while (i < snapshot->site_count && stack_key(&snapshot->sites[i].stack, CALLERS_COMPARED, false) != key) i++;
  if (i < snapshot->site_count || i == MAX_SITES) stack_free(&stack);
  else APPEND(snapshot->sites, snapshot->site_count, (GrowingSite){.stack = stack});
  if (i == MAX_SITES) return;
  GrowingSite *site = &snapshot->sites[i];
  ranks_add(&site->ranks, rank);
  if (grown(&entry->growth) > grown(&site->growth)) site->growth = entry->growth, site->rank = rank;
}

bool snapshot_add(Snapshot *snapshot, Symbols *symbols, const Entry *entry) {
  if (entry->type != ENTRY_THREAD && entry->type != ENTRY_GROWTH && entry->type != ENTRY_INSPECTED) return false;
  const ThreadEntry *given = ENTRY_AS(entry, ENTRY_THREAD, ThreadEntry);
  const GrowthEntry *growth = ENTRY_AS(entry, ENTRY_GROWTH, GrowthEntry);
  const uint32_t *round = ENTRY_AS(entry, ENTRY_INSPECTED, uint32_t);
  if (entry->rank < 0 || entry->rank >= MAX_RANKS || !snapshot->round) return true;
  if (round && *round == snapshot->round) ranks_add(&snapshot->answered, entry->rank);
  if (growth && growth->round == snapshot->round && growth->stack.count <= MAX_FRAMES)
    add_site(snapshot, symbols, growth, entry->rank);
  if (!given || given->round != snapshot->round || given->stack.count > MAX_FRAMES || given->activity > THREAD_STOPPED)
    return true;
  ThreadEntry thread = *given;
  thread.call = checked_call(&given->call);
  ranks_add(&snapshot->seen, entry->rank);
  add_to_tree(snapshot, symbols, &thread, entry->rank);
  if (thread.call.wait_count) add_waiter(snapshot, &thread.call, entry->rank);
  return true;
}

// ---- Order, and the end ----

static int by_first_rank(const RankSet *a, const RankSet *b) { return a->runs->first - b->runs->first; }

static int by_node(const void *a, const void *b) {
  const TreeNode *x = *(TreeNode *const *)a, *y = *(TreeNode *const *)b;
  return by_first_rank(&x->ranks, &y->ranks) ?: x->frame.line - y->frame.line;
}

static int by_waiters(const void *a, const void *b) {
  return by_first_rank(&((const Waiters *)a)->ranks, &((const Waiters *)b)->ranks);
}

static int by_growth(const void *a, const void *b) {
  uint64_t x = grown(&((const GrowingSite *)a)->growth), y = grown(&((const GrowingSite *)b)->growth);
  return (x < y) - (x > y);
}

static void sort_tree(TreeNode *node) {
  if (node->child_count) qsort(node->children, node->child_count, sizeof(TreeNode *), by_node);
  for (size_t i = 0; i < node->child_count; i++) sort_tree(node->children[i]);
}

void snapshot_sort(Snapshot *snapshot) {
  sort_tree(&snapshot->root);
  if (snapshot->waiter_count) qsort(snapshot->waiters, snapshot->waiter_count, sizeof(Waiters), by_waiters);
  if (snapshot->site_count) qsort(snapshot->sites, snapshot->site_count, sizeof(GrowingSite), by_growth);
}

static void clear_tree(TreeNode *node) {
  for (size_t i = 0; i < node->child_count; i++) clear_tree(node->children[i]), free(node->children[i]);
  free(node->children);
  free(node->doing);
  free(node->statement);
  free(node->ranks.runs);
}

void snapshot_clear(Snapshot *snapshot) {
  clear_tree(&snapshot->root);
  for (size_t i = 0; i < snapshot->waiter_count; i++) free(snapshot->waiters[i].ranks.runs);
  for (size_t i = 0; i < snapshot->site_count; i++)
    free(snapshot->sites[i].ranks.runs), stack_free(&snapshot->sites[i].stack);
  void *arrays[] = {snapshot->waiters,   snapshot->sites,        snapshot->answered.runs,
                    snapshot->seen.runs, snapshot->waiting.runs, snapshot->awaited.runs};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  *snapshot = (Snapshot){0};
}
