// exported.h: 64-bit words of the checker's own that a rank exports, and that the other ranks of a window read and
// update without its help. All of it needs the channel's lock, unless it says otherwise.
//
// Within a node they lie in shared memory. A group that spans nodes gets one MPI window for all the windows that the
// program makes on it. The functions that wait for that window release the channel's lock meanwhile.
#pragma once
#include "mpi/collectives/context.h"

typedef struct ExportedHeap ExportedHeap;
typedef int64_t ExportedAddress; // of a word, in the eyes of its owner's heap; 0 is none

// ---- Heaps ----

// Takes a reference to a heap that the group could use, or returns NULL. A heap that `grows` never runs out.
ExportedHeap *exported_heap_find(const CollectiveContext *group, bool grows);
// Collective, and without the lock. It has room for many blocks of `words`. NULL if the library cannot make one.
ExportedHeap *exported_heap_new(const CollectiveContext *group, MPI_Comm comm, bool grows, size_t words);
ExportedHeap *exported_node_heap(void);              // for ranks that are known to share memory; it needs no reference
uint64_t exported_heap_id(const ExportedHeap *heap); // the same on all ranks
// Drops a reference, and returns whether it was the last. Nothing finds the heap then, until it is freed or kept.
bool exported_heap_drop(ExportedHeap *heap);
void exported_heap_keep(ExportedHeap *heap);
void exported_heap_free(ExportedHeap *heap); // collective, and without the lock
void exported_heaps_close(void);             // likewise, for all that are left

// ---- This rank's words ----

ExportedAddress exported_alloc(ExportedHeap *heap, size_t words); // zeroed; 0 if the heap is full
void exported_free(ExportedHeap *heap, ExportedAddress address, size_t words);

// ---- Any rank's words. Each word is read or updated atomically. ----

typedef struct {
  ExportedHeap *heap;
  int rank; // in the group
  ExportedAddress address;
  int64_t *mapped; // NULL between nodes
} ExportedWords;
ExportedWords exported_words(ExportedHeap *heap, int rank, ExportedAddress address);

// MPI does not make different operators atomic together, so each word must always be updated with the same one.
typedef enum { UPDATE_REPLACE, UPDATE_MAX, UPDATE_OR } Update;
void exported_update(const ExportedWords *words, size_t first, const int64_t *values, size_t count, Update update);
int64_t exported_fetch_and_add(const ExportedWords *words, size_t index, int64_t change);
void exported_read(const ExportedWords *words, size_t first, int64_t *values, size_t count);
