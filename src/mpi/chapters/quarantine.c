// The library hands a freed datatype's value to the very next one, and a stale copy would pass for that. So it hears of
// a free only some frees later, as a heap block waits in quarantine.
#include "mpi/chapters/datatypes.h"
#include "mpi/core/handles.h"

enum { RETIRED_TYPES = 16 };

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static MPI_Datatype retired[RETIRED_TYPES]; // 0 for none
static size_t next_slot;
static bool has_attributes; // whose callbacks must run when the program frees their type

static void free_oldest(MPI_Datatype replacement) {
  lock_acquire(&lock);
  MPI_Datatype oldest = retired[next_slot];
  retired[next_slot] = replacement;
  next_slot = (next_slot + 1) % RETIRED_TYPES;
  lock_release(&lock);
  if (oldest) REAL(MPI_Type_free)(&oldest);
}

void quarantine_empty(void) {
  for (int i = 0; i < RETIRED_TYPES; i++) free_oldest(0);
}

int retire_datatype(Call *call) {
  if (__atomic_load_n(&has_attributes, __ATOMIC_RELAXED) || !arg_handle(call, ARG_datatype)->made)
    return call_real(call);
  MPI_Datatype *variable = arg_pointer(call, ARG_datatype);
  free_oldest(*variable);
  *variable = MPI_DATATYPE_NULL;
  return MPI_SUCCESS;
}

// A retired type would also keep alive those that it was built from.
void stop_retiring(Call *call __attribute__((unused))) {
  if (!__atomic_exchange_n(&has_attributes, true, __ATOMIC_RELAXED)) quarantine_empty();
}
