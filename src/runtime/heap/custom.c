// A treap ordered by address. Its nodes are recycled and never freed, so a Block stays readable.
#include "runtime/heap/custom.h"

typedef struct Node {
  Record record;
  Range range;
  size_t red_zone;
  uintptr_t pool;
  struct Node *lower, *higher;
  struct Node *next_made, *next_spare;
} Node;

bool custom_blocks_exist;
static Lock lock;
static Node *root, *made, *spare;

void custom_start(void) { lock_enrol(&lock, HEAP_LOCK_ORDER); }

static uint64_t priority(const Node *node) { return hash_step(hash_step(0, (uintptr_t)node), 0); }

// Into the nodes that start below `address`, and the rest.
static void split(Node *tree, uintptr_t address, Node **lower, Node **higher) {
  while (tree) {
    if (tree->range.start < address) *lower = tree, lower = &tree->higher, tree = tree->higher;
    else *higher = tree, higher = &tree->lower, tree = tree->lower;
  }
  *lower = *higher = NULL;
}

static Node *join(Node *lower, Node *higher) {
  Node *tree, **link = &tree;
  while (lower && higher) {
    if (priority(lower) > priority(higher)) *link = lower, link = &lower->higher, lower = lower->higher;
    else *link = higher, link = &higher->lower, higher = higher->lower;
  }
  *link = lower ? lower : higher;
  return tree;
}

static void recycle(Node *tree) {
  if (!tree) return;
  recycle(tree->lower);
  recycle(tree->higher);
  tree->record.live = false;
  tree->next_spare = spare;
  spare = tree;
}

static void neighbours(uintptr_t address, Node **at_or_below, Node **above) {
  *at_or_below = *above = NULL;
  for (Node *node = root; node;) {
    if (node->range.start <= address) *at_or_below = node, node = node->higher;
    else *above = node, node = node->lower;
  }
}

static Node *new_node(void) {
  Node *node = spare;
  if (node) {
    spare = node->next_spare;
    return node;
  }
  node = rs_private_alloc(sizeof *node);
  node->next_made = made;
  __atomic_store_n(&made, node, __ATOMIC_RELEASE);
  return node;
}

void custom_add(Range range, size_t red_zone, uintptr_t pool, StackId allocated) {
  lock_acquire(&lock);
  Node *before, *after, *lower, *in_the_way, *higher;
  neighbours(range.start, &before, &after);
  split(root, before && range_holds(before->range, range.start) ? before->range.start : range.start, &lower, &higher);
  split(higher, range.start + max_size(range.size, 1), &in_the_way, &higher);
  recycle(in_the_way);
  Node *node = new_node();
  *node = (Node){{.allocated = allocated, .used = true, .live = true, .skips_canaries = true},
                 range,
                 red_zone,
                 pool,
                 .next_made = node->next_made};
  root = join(join(lower, node), higher);
  custom_blocks_exist = true;
  lock_release(&lock);
}

Block custom_search(uintptr_t address) {
  Node *before, *after;
  lock_acquire(&lock);
  neighbours(address, &before, &after);
  Node *node = before && address - before->range.start < max_size(before->range.size + before->red_zone, 1) ? before
               : after && after->range.start - address <= after->red_zone                                   ? after
                                                                                                            : NULL;
  Block block = node ? (Block){node->range, &node->record} : (Block){0};
  lock_release(&lock);
  return block;
}

Block custom_find(uintptr_t address, uintptr_t pool) {
  Block block = custom_search(address);
  bool found =
      block.record && block.record->live && block.range.start == address && ((Node *)block.record)->pool == pool;
  return found ? block : (Block){0};
}

static void visit_where(bool any_pool, uintptr_t pool, BlockVisitor *visit, void *argument) {
  for (Node *node = __atomic_load_n(&made, __ATOMIC_ACQUIRE); node; node = node->next_made)
    if (node->record.live && (any_pool || node->pool == pool)) visit((Block){node->range, &node->record}, argument);
}

void custom_visit_pool(uintptr_t pool, BlockVisitor *visit, void *argument) {
  visit_where(false, pool, visit, argument);
}
void custom_visit_live(BlockVisitor *visit, void *argument) { visit_where(true, 0, visit, argument); }
