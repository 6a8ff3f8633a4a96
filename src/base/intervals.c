// A treap, ordered by start and then by the node's own address, of which its priority is a hash.
#include "base/general_registers.h"

#include "base/intervals.h"

static uint64_t priority(const Interval *node) { return hash_words((uintptr_t)node, 0); }

static bool goes_after(const Interval *node, const Interval *other) {
  return node->start != other->start ? node->start > other->start : (uintptr_t)node > (uintptr_t)other;
}

static void refresh(Interval *node) {
  node->highest_end = node->end;
  for (int side = 0; side < 2; side++)
    if (node->children[side] && node->children[side]->highest_end > node->highest_end)
      node->highest_end = node->children[side]->highest_end;
}

static void lift_child(Interval **root, int side) {
  Interval *parent = *root, *child = parent->children[side];
  parent->children[side] = child->children[!side];
  child->children[!side] = parent;
  refresh(parent);
  *root = child;
}

static void tree_add(Interval **root, Interval *node) {
  if (*root) {
    int side = goes_after(node, *root);
    tree_add(&(*root)->children[side], node);
    if (priority((*root)->children[side]) > priority(*root)) lift_child(root, side);
  } else {
    node->children[0] = node->children[1] = NULL;
    *root = node;
  }
  refresh(*root);
}

static void tree_remove(Interval **root, Interval *node) {
  if (*root == node) {
    if (!node->children[0] || !node->children[1]) {
      *root = node->children[!node->children[0]];
      return;
    }
    lift_child(root, priority(node->children[1]) > priority(node->children[0]));
  }
  tree_remove(&(*root)->children[goes_after(node, *root)], node);
  refresh(*root);
}

static Interval *tree_find(Interval *root, Range range, bool (*test)(Interval *, void *), void *context) {
  for (; root && root->highest_end > range.start; root = root->children[1]) {
    Interval *found = tree_find(root->children[0], range, test, context);
    if (found || root->start >= range.start + range.size) return found;
    if (root->end > range.start && test(root, context)) return root;
  }
  return NULL;
}

// ---- The set ----

static void plant_waiting(Intervals *set) {
  while (set->waiting.first) {
    Interval *node = RECORD_OF(set->waiting.first, Interval, waiting);
    list_remove(&set->waiting, &node->waiting);
    tree_add(&set->root, node);
  }
  set->lowest_waiting = NULL;
}

inline void intervals_add(Intervals *set, Interval *node) {
  if (!set->waiting.first || (set->lowest_waiting && node->start < set->lowest_waiting->start))
    set->lowest_waiting = node;
  node->highest_end = 0;
  list_append(&set->waiting, &node->waiting);
  set->count++;
}

inline void intervals_remove(Intervals *set, Interval *node) {
  if (node->highest_end) tree_remove(&set->root, node);
  else list_remove(&set->waiting, &node->waiting);
  if (node == set->lowest_waiting) set->lowest_waiting = NULL;
  set->count--;
}

Interval *intervals_find(Intervals *set, Range range, bool (*test)(Interval *, void *), void *context) {
  plant_waiting(set);
  return tree_find(set->root, range, test, context);
}

Interval *intervals_lowest(Intervals *set) {
  if (!set->lowest_waiting) plant_waiting(set);
  Interval *lowest = set->root;
  while (lowest && lowest->children[0]) lowest = lowest->children[0];
  return !lowest || (set->lowest_waiting && set->lowest_waiting->start < lowest->start) ? set->lowest_waiting : lowest;
}

GENERAL_REGISTERS_END
