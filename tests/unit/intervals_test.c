// The interval tree against a plain list, under seeded additions and removals.
// sources: src/base/intervals.c
#include "base/intervals.h"
#include "expect.h"

enum { NODES = 300, ROUNDS = 20000, SPACE = 2000, MANY = 100000 };

static bool count_one(Interval *node, void *count) {
  (void)node;
  ++*(int *)count;
  return false;
}

static int depth(const Interval *node) {
  if (!node) return 0;
  int left = depth(node->children[0]), right = depth(node->children[1]);
  return 1 + (left > right ? left : right);
}

static void finds_what_a_list_finds(void) {
  static Interval nodes[NODES];
  static bool present[NODES];
  Intervals set = {0};
  unsigned short seed[3] = {1, 2, 3};
  for (int round = 0; round < ROUNDS; round++) {
    long chosen = nrand48(seed) % NODES;
    if (present[chosen]) {
      intervals_remove(&set, &nodes[chosen]);
    } else {
      nodes[chosen].start = nrand48(seed) % SPACE;
      nodes[chosen].end = nodes[chosen].start + 1 + nrand48(seed) % 50;
      intervals_add(&set, &nodes[chosen]);
    }
    present[chosen] ^= true;

    Range range = {nrand48(seed) % SPACE, 1 + nrand48(seed) % 30};
    int found = 0, expected = 0;
    uintptr_t lowest = UINTPTR_MAX;
    for (int i = 0; i < NODES; i++) {
      expected += present[i] && nodes[i].start < range.start + range.size && nodes[i].end > range.start;
      if (present[i] && nodes[i].start < lowest) lowest = nodes[i].start;
    }
    EXPECT_EQUAL(intervals_exist(&set) ? intervals_lowest(&set)->start : UINTPTR_MAX, lowest);
    if (nrand48(seed) % 8) continue; // so that some nodes come and go between two searches
    intervals_find(&set, range, count_one, &found);
    EXPECT_EQUAL(found, expected);
  }
}

static void stays_shallow_when_filled_in_order(void) {
  static Interval nodes[MANY];
  Intervals set = {0};
  for (uintptr_t i = 0; i < MANY; i++) {
    nodes[i] = (Interval){.start = i, .end = i + 1};
    intervals_add(&set, &nodes[i]);
  }
  EXPECT(!set.root);
  int found = 0;
  intervals_find(&set, (Range){MANY / 2, 1}, count_one, &found);
  EXPECT(found == 1 && depth(set.root) < 100);
}

int main(void) {
  finds_what_a_list_finds();
  stays_shallow_when_filled_in_order();
}
