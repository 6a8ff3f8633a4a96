// heap.h: the program's heap, as the rest of the runtime sees it. Any thread may call, from any instruction.
// Invariant: what is known about a block lies far from every block, so no overrun can damage it.
#pragma once
#include "runtime/shadow/shadow.h"

// The routine that made a block decides which one may release it. Only a releasing routine is of FAMILY_ANY.
typedef enum { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY, FAMILY_MPI, FAMILY_MKL, FAMILY_ANY } Family;

// Whose code called the allocator. What libc allocates may be meant for the program, as with strdup.
typedef enum { OWNER_PROGRAM, OWNER_LIBC, OWNER_LOADER, OWNER_LIBRARY } Owner;

typedef struct {
  Range range;
  StackId allocated, freed; // either may be empty for a block that is not the program's
  bool live;
  Family family;
  Owner owner;
} HeapBlock;

// While this is set, no page of a block goes back to the system, so an address keeps the page that it once had.
extern bool heap_keeps_pages;

// Needs the shadow, the settings and the module list.
void heap_start(void);
// The live or freed block that holds `address`, or whose red zone does. Takes constant time.
bool heap_block_near(uintptr_t address, HeapBlock *block);
// Hands the thread's cached memory back. The thread may still allocate and free afterwards.
void heap_thread_exit(void);
// For a thread that ends with this stack pointer. glibc keeps its stack, in which stale pointers would hide leaks.
void heap_clear_dead_stack(uintptr_t sp);
// The last checks of a process, after its exit handlers and destructors: red zones, leaks, the profile and the totals.
// What lies on this thread's stack below `site` is dead. It calls nothing in libc, so any exit path can use it.
void heap_finish(const Site *site);
