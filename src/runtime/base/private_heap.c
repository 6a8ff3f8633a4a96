// The checker's own allocator: size classes with a cache in each thread, and whole pages for what is larger.
#include "runtime/base/thread.h"

enum {
  SMALLEST_BITS = 5,
  LARGEST_BITS = 22, // copies of messages come and go at this size, and should not fault their pages in each time
  STEP_BITS = 2,     // four classes to each doubling
  CLASSES = ((LARGEST_BITS - SMALLEST_BITS) << STEP_BITS) + 1,
  BATCH_BYTES = 16 << 10,
  SLAB_BYTES = 64 << 10, // or one block, if that is larger
  ARENA_BYTES = 16 << 20,
};

// Precedes every block, and keeps it aligned to 16.
typedef struct Header {
  struct Header *next; // while it is free
  size_t size : 48;    // as asked for; 0 if the block was never used, and so is still zero
  size_t offset : 16;  // in its slab
} Header;

typedef struct {
  Header *first;
  size_t count;
} List;

// Blocks of one class follow it. Once all are back it hands them out in order again, so that records which are made
// one after another lie one after another, however long the process has run.
typedef struct Slab {
  struct Slab *next; // that has room
  List returned;
  uint32_t carved, capacity;
} Slab;
_Static_assert(sizeof(Slab) % sizeof(Header) == 0, "blocks stay aligned");

static Lock lock;
static Slab *with_room[CLASSES];
static Range arena;
static THREAD_LOCAL List *cached; // CLASSES lists, outside the threads' stacks

static size_t whole_size(size_t size) { return max_size(size + sizeof(Header), 1 << SMALLEST_BITS); }
static bool has_class(size_t size) { return size <= (1 << LARGEST_BITS) - sizeof(Header); }

static unsigned class_of(size_t size) {
  size_t last = whole_size(size) - 1;
  unsigned bits = 63 - __builtin_clzll(last);
  return ((bits - SMALLEST_BITS) << STEP_BITS) + (unsigned)(last >> (bits - STEP_BITS)) - (1 << STEP_BITS) + 1;
}

static size_t class_bytes(unsigned class) {
  size_t steps = (1 << STEP_BITS) + class % (1 << STEP_BITS);
  return round_up(steps << (SMALLEST_BITS - STEP_BITS + (class >> STEP_BITS)), sizeof(Header));
}

static void push(List *list, Header *block) {
  block->next = list->first;
  list->first = block;
  list->count++;
}

static Header *pop(List *list) {
  Header *block = list->first;
  list->first = block->next;
  list->count--;
  return block;
}

static bool is_full(const Slab *slab) { return !slab->returned.first && slab->carved == slab->capacity; }

static Slab *new_slab(size_t block_bytes) {
  size_t capacity = max_size((SLAB_BYTES - sizeof(Slab)) / block_bytes, 1),
         bytes = sizeof(Slab) + capacity * block_bytes;
  if (arena.size < bytes) arena = (Range){(uintptr_t)pages_map(ARENA_BYTES), ARENA_BYTES};
  Slab *slab = (Slab *)arena.start;
  arena = (Range){arena.start + bytes, arena.size - bytes};
  slab->capacity = (uint32_t)capacity;
  return slab;
}

static void refill(unsigned class) {
  size_t bytes = class_bytes(class), wanted = max_size(BATCH_BYTES / 4 / bytes, 1);
  lock_acquire(&lock);
  if (!with_room[class]) with_room[class] = new_slab(bytes);
  Slab *slab = with_room[class];
  for (; wanted && slab->returned.first; wanted--) push(&cached[class], pop(&slab->returned));
  wanted = min_size(wanted, slab->capacity - slab->carved);
  for (size_t i = slab->carved + wanted; i-- > slab->carved;) {
    Header *block = (Header *)((char *)(slab + 1) + i * bytes);
    block->offset = (char *)block - (char *)slab;
    push(&cached[class], block);
  }
  slab->carved += wanted;
  if (is_full(slab)) with_room[class] = slab->next;
  lock_release(&lock);
}

static void give_back(unsigned class, Header *block) {
  Slab *slab = (Slab *)((char *)block - block->offset);
  if (is_full(slab)) slab->next = with_room[class], with_room[class] = slab;
  push(&slab->returned, block);
  if (slab->returned.count == slab->carved) slab->returned = (List){0}, slab->carved = 0;
}

// The blocks that have waited longest go, or a few of them would keep their slabs from ever starting afresh.
static void drain(unsigned class, size_t keep) {
  List *list = &cached[class];
  Header **rest = &list->first;
  lock_acquire(&lock);
  for (list->count = 0; *rest && list->count < keep; list->count++) rest = &(*rest)->next;
  for (Header *block = *rest, *next; block; block = next) {
    next = block->next;
    give_back(class, block);
  }
  *rest = NULL;
  lock_release(&lock);
}

// Begins a critical section.
static List *cache_open(unsigned class) {
  critical_begin();
  if (UNLIKELY(!cached)) cached = pages_map(CLASSES * sizeof *cached);
  return &cached[class];
}

void *rs_private_alloc(size_t size) {
  Header *block;
  size = max_size(size, 1);
  if (LIKELY(has_class(size))) {
    List *list = cache_open(class_of(size));
    while (UNLIKELY(!list->first)) refill(class_of(size));
    block = pop(list);
    critical_end();
    if (block->size) memset(block + 1, 0, size);
  } else {
    block = pages_map(max_size(whole_size(size), size));
  }
  block->size = size;
  return block + 1;
}

void rs_private_free(void *memory) {
  if (!memory) return;
  Header *block = (Header *)memory - 1;
  size_t size = block->size;
  if (UNLIKELY(!has_class(size))) {
    pages_unmap(block, whole_size(size));
    return;
  }
  List *list = cache_open(class_of(size));
  push(list, block);
  if (UNLIKELY((list->count - 1) * whole_size(size) > BATCH_BYTES)) drain(class_of(size), list->count / 2);
  critical_end();
}

void *rs_private_resize(void *memory, size_t size) {
  void *moved = rs_private_alloc(size);
  if (memory) memcpy(moved, memory, min_size(size, ((Header *)memory - 1)->size));
  rs_private_free(memory);
  return moved;
}

static void hand_back_cache(void) {
  if (!cached) return;
  cache_open(0);
  for (unsigned class = 0; class < CLASSES; class ++) drain(class, 0);
  pages_unmap(cached, CLASSES * sizeof *cached);
  cached = NULL;
  critical_end();
}

void private_heap_start(void) {
  lock_enrol(&lock, ORDER_PRIVATE_HEAP);
  thread_on_ending(hand_back_cache);
}
