#include "mpi/chapters/tools.h"
#include "mpi/core/handles.h"
#include <string.h>

typedef struct Variable {
  struct Variable *next;
  Word handle;
  size_t size;
  bool is_text;
} Variable;

static Variable *variables; // a library has some hundreds at most
ENROLLED_LOCK(lock, ORDER_MPI_TABLES)

static Variable *variable_with(Word handle) {
  lock_acquire(&lock);
  Variable **link = &variables;
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  if (!*link) *(*link = NEW(Variable, 1)) = (Variable){.handle = handle};
  Variable *variable = *link;
  lock_release(&lock);
  return variable;
}

// MPI_Type_size may not work yet, and the interface has few types.
static size_t size_of(MPI_Datatype type) {
  if (type == MPI_CHAR || type == MPI_C_BOOL) return 1;
  return type == MPI_INT || type == MPI_UNSIGNED || type == MPI_INT32_T || type == MPI_UINT32_T ? sizeof(int)
                                                                                                : sizeof(int64_t);
}

void note_tool_variable(Call *call) {
  MPI_Datatype type = MPI_CHAR;
  int index = (int)arg(call, ARG_index), none = 0, other;
  MPI_T_enum values;
  if (has_arg(call, ARG_session)) REAL(MPI_T_pvar_get_info)
  (index, NULL, &none, &other, &other, &type, &values, NULL, &(int){0}, &other, &other, &other, &other);
  else REAL(MPI_T_cvar_get_info)(index, NULL, &none, &other, &type, &values, NULL, &(int){0}, &other, &other);
  Variable *variable = variable_with(arg_element(call, ARG_handle, 0));
  variable->size = size_of(type) * (size_t)arg_element(call, ARG_count, 0);
  variable->is_text = type == MPI_CHAR;
}

void mark_tool_value(Call *call) {
  const Variable *variable = variable_with(arg(call, ARG_handle));
  const char *value = arg_pointer(call, ARG_buf);
  rs_mark_defined(range_at(value, variable->is_text ? strlen(value) + 1 : variable->size));
}

void adopt_tool_info(Call *call) {
  const MPI_Info *info = arg_pointer(call, ARG_info);
  if (info && *info != MPI_INFO_NULL) handle_adopt(HANDLE_INFO, (Word)*info, NULL);
}

void note_unsized_output(Call *call) {
  (void)call;
  rs_incomplete("the data of MPI_T events has no known size, so it may be taken for undefined");
}
