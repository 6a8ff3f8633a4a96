#include "mpi/rma/exported.h"
#include "base/table.h"
#include "mpi/transport/node.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum { FIRST_CHUNK_BYTES = 256 << 10, SIZE_CLASSES = 48, OFFSET_BITS = 32 };
// A window that cannot grow holds the blocks of this many of the program's, within these bounds.
enum { USUAL_BLOCKS = 4096, USUAL_BYTES = 16 << 20, FEWEST_BLOCKS = 16 };

typedef struct {
  ExportedAddress *items;
  size_t count;
} FreeBlocks;

struct ExportedHeap {
  Link link;
  uint64_t id, members; // `members` is a hash of the group's world ranks
  bool grows, is_closing;
  int references;
  MPI_Win window;
  char *base;    // of a window that cannot grow
  void **chunks; // of one that can
  size_t chunk_count, capacity;
  ExportedAddress next, end; // what has never been handed out
  FreeBlocks free[SIZE_CLASSES];
};

// An address in it is a System V id, plus one, above an offset. It serves every group within the node.
static ExportedHeap node_heap = {.id = 1, .grows = true};
static List heaps; // the others, oldest first

typedef struct {
  Keyed by_id;
  char *start;
} Segment;
static Table segments;

static void must(int code) {
  if (code != MPI_SUCCESS) rs_fail("the MPI library refuses a one-sided call that the checking of a window needs");
}

// ---- Shared memory ----

static int64_t *map_shared(ExportedAddress address) {
  int id = (int)(address >> OFFSET_BITS) - 1;
  Segment *segment = table_find(&segments, (uint64_t)id, 0);
  if (!segment) {
    segment = table_add_new(&segments, sizeof *segment, (uint64_t)id, 0);
    segment->start = shmat(id, NULL, 0);
    if (segment->start == MAP_FAILED) rs_fail("there is no System V shared memory left for the checking of windows");
  }
  return (int64_t *)(segment->start + (uint32_t)address);
}

// Linux lets others attach a segment that is marked for removal, so even a killed job leaves none behind.
static ExportedAddress new_shared_chunk(size_t bytes) {
  CHECK(bytes < 1ULL << OFFSET_BITS);
  int id = shmget(IPC_PRIVATE, bytes, IPC_CREAT | SHM_NORESERVE | 0600);
  ExportedAddress address = ((ExportedAddress)id + 1) << OFFSET_BITS;
  map_shared(address);
  shmctl(id, IPC_RMID, NULL);
  return address;
}

// ---- Blocks ----

static unsigned class_of(size_t words) {
  return 64 - (unsigned)__builtin_clzll(max_size(words * sizeof(int64_t), CACHE_LINE_BYTES) - 1);
}

// Open MPI refuses two attached regions that share a page.
static ExportedAddress new_attached_chunk(ExportedHeap *heap, size_t bytes) {
  heap->chunks = with_room(heap->chunks, heap->chunk_count, sizeof *heap->chunks);
  void *chunk = heap->chunks[heap->chunk_count++] = rs_private_alloc(bytes + PAGE_BYTES);
  uintptr_t start = round_up((uintptr_t)chunk, PAGE_BYTES);
  must(REAL(MPI_Win_attach)(heap->window, (void *)start, (MPI_Aint)bytes));
  return (ExportedAddress)start;
}

static void grow(ExportedHeap *heap, size_t at_least) {
  size_t bytes = max_size(max_size(FIRST_CHUNK_BYTES, at_least), min_size(heap->capacity, 1 << 30));
  heap->next = heap == &node_heap ? new_shared_chunk(bytes) : new_attached_chunk(heap, bytes);
  heap->end = heap->next + (ExportedAddress)bytes;
  heap->capacity += bytes;
}

ExportedAddress exported_alloc(ExportedHeap *heap, size_t words) {
  FreeBlocks *free = &heap->free[class_of(words)];
  ExportedAddress address, bytes = (ExportedAddress)1 << class_of(words);
  bool is_reused = free->count;
  if (is_reused) {
    address = free->items[--free->count];
  } else {
    if (heap->end - heap->next < bytes && !heap->grows) return 0;
    if (heap->end - heap->next < bytes) grow(heap, (size_t)bytes);
    address = heap->next;
    heap->next += bytes;
  }
  if (heap == &node_heap) {
    if (is_reused) memset(map_shared(address), 0, words * sizeof(int64_t));
  } else {
    memset((void *)((uintptr_t)heap->base + (uintptr_t)address), 0, words * sizeof(int64_t));
    must(REAL(MPI_Win_sync)(heap->window));
  }
  return address;
}

void exported_free(ExportedHeap *heap, ExportedAddress address, size_t words) {
  if (!address) return;
  FreeBlocks *free = &heap->free[class_of(words)];
  free->items = with_room(free->items, free->count, sizeof *free->items);
  free->items[free->count++] = address;
}

// ---- Heaps ----

static uint64_t hash_of_members(const CollectiveContext *group) {
  uint64_t hash = 0;
  for (int rank = 0; rank < group->size; rank++) hash = hash_words(hash, (uint64_t)context_world_rank(group, rank) + 1);
  return hash;
}

static bool is_within_node(const CollectiveContext *group) {
  for (int rank = 0; rank < group->size && group->size > 1; rank++)
    if (!node_part(context_world_rank(group, rank))) return false;
  return true;
}

static ExportedHeap *newest_heap_of(uint64_t members, bool grows) {
  for (Link *link = heaps.last; link; link = link->earlier) {
    ExportedHeap *heap = RECORD_OF(link, ExportedHeap, link);
    if (heap->members == members && heap->grows == grows && !heap->is_closing) return heap;
  }
  return NULL;
}

ExportedHeap *exported_heap_find(const CollectiveContext *group, bool grows) {
  ExportedHeap *heap = is_within_node(group) ? &node_heap : newest_heap_of(hash_of_members(group), grows);
  if (heap) heap->references++;
  return heap;
}

// Only a dynamic window can grow. Libraries serve those with the target's help more often than other kinds, so one
// stands only beside the program's own dynamic windows.
ExportedHeap *exported_heap_new(const CollectiveContext *group, MPI_Comm comm, bool grows, size_t words) {
  ExportedHeap made = {.id = group->id, .members = hash_of_members(group), .grows = grows, .references = 1};
  if (!grows) {
    size_t block = (size_t)1 << class_of(words);
    channel_lock();
    const ExportedHeap *full = newest_heap_of(made.members, false);
    made.capacity =
        full ? 4 * full->capacity : max_size(FEWEST_BLOCKS * block, min_size(USUAL_BLOCKS * block, USUAL_BYTES));
    channel_unlock();
    made.next = CACHE_LINE_BYTES;
    made.end = made.next + (ExportedAddress)made.capacity;
  }
  if ((grows ? REAL(MPI_Win_create_dynamic)(MPI_INFO_NULL, comm, &made.window)
             : REAL(MPI_Win_allocate)(made.end, 1, MPI_INFO_NULL, comm, &made.base, &made.window)) != MPI_SUCCESS)
    return NULL;
  must(REAL(MPI_Win_set_errhandler)(made.window, MPI_ERRORS_RETURN));
  must(REAL(MPI_Win_lock_all)(MPI_MODE_NOCHECK, made.window));
  ExportedHeap *heap = NEW(ExportedHeap, 1);
  *heap = made;
  channel_lock();
  list_append(&heaps, &heap->link);
  channel_unlock();
  return heap;
}

ExportedHeap *exported_node_heap(void) { return &node_heap; }
uint64_t exported_heap_id(const ExportedHeap *heap) { return heap->id; }

bool exported_heap_drop(ExportedHeap *heap) {
  CHECK(heap->references > 0);
  return heap->is_closing = --heap->references == 0 && heap != &node_heap;
}

void exported_heap_keep(ExportedHeap *heap) { heap->is_closing = false; }

static void forget_blocks(ExportedHeap *heap) {
  for (size_t i = 0; i < SIZE_CLASSES; i++) rs_private_free(heap->free[i].items);
}

void exported_heap_free(ExportedHeap *heap) {
  CHECK(heap != &node_heap);
  channel_lock();
  list_remove(&heaps, &heap->link);
  channel_unlock();
  REAL(MPI_Win_unlock_all)(heap->window);
  for (size_t i = 0; i < heap->chunk_count; i++)
    REAL(MPI_Win_detach)(heap->window, (void *)round_up((uintptr_t)heap->chunks[i], PAGE_BYTES));
  REAL(MPI_Win_free)(&heap->window);
  for (size_t i = 0; i < heap->chunk_count; i++) rs_private_free(heap->chunks[i]);
  rs_private_free(heap->chunks);
  forget_blocks(heap);
  rs_private_free(heap);
}

// MPICH aborts at the end if a window is left. Freeing one blocks, so all ranks go in the order of the ids.
void exported_heaps_close(void) {
  while (heaps.first) {
    ExportedHeap *first = RECORD_OF(heaps.first, ExportedHeap, link);
    for (Link *link = heaps.first->later; link; link = link->later)
      if (RECORD_OF(link, ExportedHeap, link)->id < first->id) first = RECORD_OF(link, ExportedHeap, link);
    exported_heap_free(first);
  }
  EACH_IN_TABLE(Segment, segment, &segments) shmdt(segment->start);
  table_free(&segments);
  forget_blocks(&node_heap);
  node_heap = (ExportedHeap){.id = node_heap.id, .grows = true};
}

// ---- Any rank's words ----

ExportedWords exported_words(ExportedHeap *heap, int rank, ExportedAddress address) {
  CHECK(address);
  return (ExportedWords){heap, rank, address, heap == &node_heap ? map_shared(address) : NULL};
}

static void accumulate(const ExportedWords *words, size_t first, const int64_t *values, int64_t *results, size_t count,
                       MPI_Op op) {
  MPI_Aint at = (MPI_Aint)words->address + (MPI_Aint)(first * sizeof *values);
  MPI_Win window = words->heap->window;
  int length = (int)count, rank = words->rank;
  channel_unlock();
  must(results ? REAL(MPI_Get_accumulate)(values, values ? length : 0, MPI_INT64_T, results, length, MPI_INT64_T, rank,
                                          at, length, MPI_INT64_T, op, window)
               : REAL(MPI_Accumulate)(values, length, MPI_INT64_T, rank, at, length, MPI_INT64_T, op, window));
  must(REAL(MPI_Win_flush)(rank, window));
  channel_lock();
}

static void update_word(int64_t *word, int64_t value, Update update) {
  if (update == UPDATE_REPLACE) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    return;
  }
  int64_t old = __atomic_load_n(word, __ATOMIC_RELAXED), updated;
  do updated = update == UPDATE_MAX ? larger(old, value) : old | value;
  while (updated != old && !__atomic_compare_exchange_n(word, &old, updated, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
}

void exported_update(const ExportedWords *words, size_t first, const int64_t *values, size_t count, Update update) {
  if (!words->mapped)
    accumulate(words, first, values, NULL, count,
               update == UPDATE_MAX  ? MPI_MAX
               : update == UPDATE_OR ? MPI_BOR
                                     : MPI_REPLACE);
  for (size_t i = 0; words->mapped && i < count; i++) update_word(words->mapped + first + i, values[i], update);
}

int64_t exported_fetch_and_add(const ExportedWords *words, size_t index, int64_t change) {
  if (words->mapped) return __atomic_fetch_add(words->mapped + index, change, __ATOMIC_ACQ_REL);
  int64_t before;
  accumulate(words, index, &change, &before, 1, MPI_SUM);
  return before;
}

void exported_read(const ExportedWords *words, size_t first, int64_t *values, size_t count) {
  if (!words->mapped) accumulate(words, first, NULL, values, count, MPI_NO_OP);
  for (size_t i = 0; words->mapped && i < count; i++)
    values[i] = __atomic_load_n(words->mapped + first + i, __ATOMIC_ACQUIRE);
}
