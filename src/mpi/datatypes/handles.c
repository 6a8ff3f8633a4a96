#include "mpi/datatypes/handles.h"
#include "mpi/datatypes/datatype.h"

void datatype_adopt(Handle *handle) {
  MPI_Datatype value = (MPI_Datatype)handle->value;
  if (!handle->constant && datatype_is_predefined(value)) handle->constant = "a predefined datatype";
  if (!handle->type) handle->type = datatype_decode(value);
}

Handle *datatype_made(Call *call, Word value) {
  if ((MPI_Datatype)value == MPI_DATATYPE_NULL || !datatype_is_predefined((MPI_Datatype)value))
    return handle_made(call, HANDLE_DATATYPE, value);
  Handle *handle = handle_adopt(HANDLE_DATATYPE, value, NULL);
  datatype_adopt(handle);
  return handle;
}
