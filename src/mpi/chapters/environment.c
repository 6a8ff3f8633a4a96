#include "mpi/chapters/environment.h"
#include "mpi/core/handles.h"
#include <stdio.h>
#include <stdlib.h>

static size_t alignment_asked(MPI_Info info) {
  enum { USUAL = 16 };
  char text[24];
  int found = 0;
  if (info != MPI_INFO_NULL) REAL(MPI_Info_get)(info, "mpi_minimum_memory_alignment", sizeof text - 1, text, &found);
  size_t asked = found ? strtoul(text, NULL, 10) : 0;
  return asked > USUAL && !(asked & (asked - 1)) ? asked : USUAL;
}

int allocate_memory(Call *call) {
  void *block =
      rs_mpi_alloc((size_t)arg(call, ARG_size), alignment_asked(ARG_AS(MPI_Info, call, ARG_info)), &call->site);
  if (block) {
    *(void **)arg_pointer(call, ARG_baseptr) = block;
    return MPI_SUCCESS;
  }
  set_arg(call, ARG_size, INTPTR_MAX / 2); // so that the library fails too, and reports it in its own way
  return call_real(call);
}

int free_memory(Call *call) {
  rs_library_leave(); // the free is the program's, so the owners of the block must hear of it
  rs_mpi_free(arg_pointer(call, ARG_base), &call->site);
  rs_library_enter(call_name(call), &call->site);
  return MPI_SUCCESS;
}

void record_returned_errhandler(Call *call) {
  if (call->result) handle_made(call, HANDLE_ERRHANDLER, call->result);
}

void mark_fortran_booleans(Call *call) {
  size_t size = (size_t)arg(call, ARG_logical_size);
  rs_mark_defined((Range){(uintptr_t)arg(call, ARG_logical_true), size});
  rs_mark_defined((Range){(uintptr_t)arg(call, ARG_logical_false), size});
}

void note_unchecked_extension(Call *call) {
  char why[MAX_TEXT];
  snprintf(why, sizeof why, "the program calls %s, and ranksan does not check that extension", call_name(call));
  rs_incomplete(why);
}

void retain_attribute(Call *call) { rs_retain((uintptr_t)arg(call, ARG_attribute_val)); }
