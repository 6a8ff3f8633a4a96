// The library is always given the true handle in an alias's place, so aliases can be used again and again.
#include "mpi/requests/alias.h"
#include "mpi/core/empty_request.h"

// Where handles are integers, bindings pass them on unread, and real requests are scarce: MPICH has 2^18. The values
// after MPI_REQUEST_NULL are none of the library's. Other bindings look into the request, so it must be a real one.
static const bool IS_INVENTED = sizeof(MPI_Request) == sizeof(int);
enum { INVENTED_VALUES = 1 << 26, QUARANTINE_LENGTH = 64 };

Table entries;
static RequestEntry *first_spare, *last_spare; // a queue, so that a freed alias is not used again soon
static size_t spare_count, made;
static RequestEntry *likely; // a list of requests mostly names them in the order in which they were made

RequestEntry *entry_find(MPI_Request handle) {
  RequestEntry *entry = likely && entry_handle(likely) == handle ? likely : table_find(&entries, (uint64_t)handle, 0);
  if (entry) likely = entry->next_alias;
  return entry;
}

RequestEntry *entry_of_library(MPI_Request handle) {
  RequestEntry *entry = entry_find(handle);
  return entry ? entry : table_add_new(&entries, sizeof *entry, (uint64_t)handle, 0);
}

__attribute__((noinline)) static RequestEntry *alias_new(void) {
  COUNT(ALIASES);
  if (++made == INVENTED_VALUES) rs_fail("this rank holds more than 67 million requests");
  if (IS_INVENTED) return entry_of_library((MPI_Request)((uintptr_t)MPI_REQUEST_NULL + made));
  MPI_Request alias = empty_request_start();
  REAL(MPI_Grequest_complete)(alias);
  return entry_of_library(alias);
}

RequestEntry *alias_take(void) {
  if (UNLIKELY(spare_count <= QUARANTINE_LENGTH)) return alias_new();
  RequestEntry *alias = first_spare;
  first_spare = alias->next_alias;
  spare_count--;
  return alias;
}

void alias_give_back(RequestEntry *alias) {
  *(spare_count++ ? &last_spare->next_alias : &first_spare) = alias;
  last_spare = alias;
}

void entries_free(void) {
  for (; spare_count; spare_count--, first_spare = first_spare->next_alias)
    if (!IS_INVENTED) REAL(MPI_Wait)(&(MPI_Request){entry_handle(first_spare)}, MPI_STATUS_IGNORE);
  likely = NULL;
  table_free(&entries);
}
