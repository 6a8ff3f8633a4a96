// alias.h: the request handles that the program holds. Most are aliases, which it gets in place of the library's.
// A library gives one handle to all requests that complete at once, and gives that of a completed request to the very
// next, for which a stale copy would then pass. All of it needs the lock.
#pragma once
#include "mpi/requests/request.h"

// It stays after its request has gone, until its handle is used again, so that a stale copy can be explained.
typedef struct RequestEntry {
  Keyed by_handle;
  Request *request;
  struct RequestEntry *next_alias; // the one that is taken after it
  const char *made_by, *ended_by;
  StackId made, ended;
} RequestEntry;

extern Table entries;
static inline MPI_Request entry_handle(const RequestEntry *entry) { return (MPI_Request)entry->by_handle.major; }
RequestEntry *entry_find(MPI_Request handle);
RequestEntry *entry_of_library(MPI_Request handle); // finds it or makes it
RequestEntry *alias_take(void);
void alias_give_back(RequestEntry *alias);
void entries_free(void);
