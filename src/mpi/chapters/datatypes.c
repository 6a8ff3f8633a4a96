#include "mpi/chapters/datatypes.h"
#include "mpi/chapters/elements.h"
#include "mpi/datatypes/datatype.h"
#include "mpi/datatypes/handles.h"
#include <limits.h>

void check_subarray(Call *call) {
  for (Word d = 0; d < arg(call, ARG_ndims) && !call->rejected; d++) {
    Word size = arg_element(call, ARG_sizes, d), subsize = arg_element(call, ARG_subsizes, d);
    if (subsize > size) reject_element(call, ARG_subsizes, d, "is more than the array's size");
    else if (arg_element(call, ARG_starts, d) > size - subsize)
      reject_element(call, ARG_starts, d,
                     "puts the subarray past the array's end; starts count from 0, in Fortran too");
  }
}

static void check_distribution(Call *call, Word d) {
  Word distribution = arg_element(call, ARG_distribs, d), processes = arg_element(call, ARG_psizes, d);
  if (distribution == MPI_DISTRIBUTE_NONE) return;
  if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC) {
    reject_element(call, ARG_distribs, d, "is no MPI_DISTRIBUTE constant");
    return;
  }
  if (!call_check_input(call, ARG_dargs, range_at((const int *)arg_pointer(call, ARG_dargs) + d, sizeof(int)))) return;
  Word block = arg_element(call, ARG_dargs, d);
  if (block == MPI_DISTRIBUTE_DFLT_DARG) return;
  if (block <= 0) reject_element(call, ARG_dargs, d, "must be positive or MPI_DISTRIBUTE_DFLT_DARG");
  else if (distribution == MPI_DISTRIBUTE_BLOCK && block * processes < arg_element(call, ARG_gsizes, d))
    reject_element(call, ARG_dargs, d, "leaves part of the array to no rank");
}

void check_darray(Call *call) {
  Word processes = 1;
  for (Word d = 0; d < arg(call, ARG_ndims) && !call->rejected; d++) {
    check_distribution(call, d);
    processes = smaller(processes, INT_MAX) * arg_element(call, ARG_psizes, d);
  }
  if (!call->rejected && arg(call, ARG_ndims) && processes != arg(call, ARG_size))
    RAISE_RECOVERABLE(call, GRID_MISFITS, .numbers = {processes, arg(call, ARG_size)});
}

static void commit(Handle *handle) {
  if (handle && handle->kind == HANDLE_DATATYPE && !handle->type)
    handle->type = datatype_decode((MPI_Datatype)handle->value);
}

void commit_datatypes(Call *call) {
  for (unsigned position = 0; position < call->contract->parameter_count; position++) commit(call->handles[position]);
}

void inherit_commit(Call *call) {
  if (arg_handle(call, ARG_oldtype)->type) commit(arg_handle(call, ARG_newtype));
}

// Whether these types are committed is left open by the standard, so they count as committed.
void record_contents(Call *call) {
  Word count = smaller(datatype_ingredients(ARG_AS(MPI_Datatype, call, ARG_datatype)), arg(call, ARG_max_datatypes));
  for (Word i = 0; i < count; i++) commit(datatype_made(call, arg_element(call, ARG_datatypes, i)));
}

void check_status(Call *call) {
  const MPI_Status *status = arg_pointer(call, ARG_status);
  if (status == MPI_STATUS_IGNORE)
    RAISE_RECOVERABLE(call, UNSUITABLE_ARGUMENT, .texts = {[1] = "status", "is MPI_STATUS_IGNORE"});
  else call_check_input(call, ARG_status, range_at(status, sizeof *status));
}
