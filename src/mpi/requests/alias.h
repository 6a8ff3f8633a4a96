// alias.h: the request handles that the program holds. Most are aliases, which it gets in place of the library's.
// A library gives one handle to all requests that complete at once, and gives that of a completed request to the very
// next, for which a stale copy would then pass. All of it needs the lock.
#pragma once
#include "mpi/requests/request.h"

// It stays after its request has gone, until its handle is used again, so that a stale copy can be explained.
typedef struct Entry {
  Keyed by_handle;
  Request *request;
  struct Entry *next_alias; // the one that is taken after it
  const char *made_by, *ended_by;
  StackId made, ended;
} Entry;

extern Table entries;
static inline MPI_Request entry_handle(const Entry *entry) { return (MPI_Request)entry->by_handle.major; }
Entry *entry_find(MPI_Request handle);
Entry *entry_of_library(MPI_Request handle); // finds it or makes it
Entry *alias_take(void);
void alias_give_back(Entry *alias);
void entries_free(void);
