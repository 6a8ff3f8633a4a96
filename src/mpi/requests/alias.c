// The library is always given the true handle in an alias's place, so aliases can be used again and again.
#include "mpi/requests/alias.h"
#include "base/table.h"
#include "mpi/core/call.h"
#include "mpi/core/empty_request.h"

// Where handles are integers, bindings pass them on unread, and real requests are scarce: MPICH has 2^18. The values
// after MPI_REQUEST_NULL are none of the library's. Other bindings look into the request, so it must be a real one.
static const bool IS_INVENTED = sizeof(MPI_Request) == sizeof(int);
enum { INVENTED_VALUES = 1 << 26, QUARANTINE_LENGTH = 64 };

static MPI_Request *spares;
static size_t spare_count, made;
static MPI_Request quarantine[QUARANTINE_LENGTH]; // 0 for none
static size_t given_back;

MPI_Request alias_take(void) {
  COUNT(ALIASES);
  if (spare_count) return spares[--spare_count];
  spares = with_room(spares, made++, sizeof(MPI_Request));
  if (IS_INVENTED) {
    if (made == INVENTED_VALUES) rs_fail("this rank holds more than 67 million requests");
    return (MPI_Request)((uintptr_t)MPI_REQUEST_NULL + made);
  }
  MPI_Request alias = empty_request_start();
  REAL(MPI_Grequest_complete)(alias);
  return alias;
}

void alias_give_back(MPI_Request alias) {
  MPI_Request *oldest = &quarantine[given_back++ % QUARANTINE_LENGTH];
  if (*oldest) spares[spare_count++] = *oldest;
  *oldest = alias;
}

void aliases_free(void) {
  for (int i = 0; i < QUARANTINE_LENGTH; i++) alias_give_back(0);
  while (spare_count && !IS_INVENTED) REAL(MPI_Wait)(&spares[--spare_count], MPI_STATUS_IGNORE);
}
