// files.c: each rank writes its part of a file, and reads a part back when the step is due.
#include "data.h"
#include <stdio.h>
#include <unistd.h>

typedef enum { AT, AT_ALL, SEEK, SEEK_ALL, SPLIT, NONBLOCKING_AT, NONBLOCKING_AT_ALL, NONBLOCKING_SEEK, WAYS } Way;

typedef struct {
  MPI_File handle;
  char name[64];
  const Type *type;
  int count;
  bool interleaved; // a view deals the elements out to the ranks in turn
} File;

// Returns where the part of `owner` begins in the view.
static MPI_Offset open_file(Step *step, int mode, int owner) {
  File *file = step->state;
  int size, failed = MPI_File_open(step->comm.handle, file->name, mode, MPI_INFO_NULL, &file->handle);
  require(step, !failed, "cannot open %s", file->name);
  MPI_File_set_errhandler(file->handle, MPI_ERRORS_ARE_FATAL);
  MPI_Type_size(file->type->handle, &size);
  if (!file->interleaved) return (MPI_Offset)owner * file->count * size;
  MPI_Datatype view;
  MPI_Type_vector(file->count, size, size * step->comm.size, MPI_BYTE, &view);
  MPI_Type_commit(&view);
  MPI_File_set_view(file->handle, (MPI_Offset)owner * size, MPI_BYTE, view, "native", MPI_INFO_NULL);
  MPI_Type_free(&view);
  return 0;
}

#define TRANSFER(step, verb, at, buffer) \
  do { \
    MPI_File handle = ((File *)(step)->state)->handle; \
    MPI_Status status; \
    Way way = below(&(step)->shared, WAYS); \
    describe(step, #verb " in way %d", way); \
    if (way == SEEK || way == SEEK_ALL || way == NONBLOCKING_SEEK) MPI_File_seek(handle, at, MPI_SEEK_SET); \
    switch (way) { \
    case AT: MPI_File_##verb##_at(handle, at, DATA(buffer), &status); break; \
    case AT_ALL: MPI_File_##verb##_at_all(handle, at, DATA(buffer), &status); break; \
    case SEEK: MPI_File_##verb(handle, DATA(buffer), MPI_STATUS_IGNORE); break; \
    case SEEK_ALL: MPI_File_##verb##_all(handle, DATA(buffer), &status); break; \
    case SPLIT: \
      MPI_File_##verb##_at_all_begin(handle, at, DATA(buffer)); \
      MPI_File_##verb##_at_all_end(handle, (buffer).start, &status); \
      break; \
    case NONBLOCKING_AT: MPI_File_i##verb##_at(handle, at, DATA(buffer), pending_request(step)); break; \
    case NONBLOCKING_AT_ALL: MPI_File_i##verb##_at_all(handle, at, DATA(buffer), pending_request(step)); break; \
    default: MPI_File_i##verb(handle, DATA(buffer), pending_request(step)); \
    } \
  } while (0)

static void read_back(Step *step) {
  File *file = step->state;
  complete(&step, 1);
  MPI_File_close(&file->handle);
  MPI_Barrier(step->comm.handle);
  int owner = (step->comm.me + 1) % step->comm.size;
  MPI_Offset at = open_file(step, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, owner);
  Buffer buffer = buffer_unset(step, type_like(step, file->type), file->count);
  expect(step, buffer, (Contents){.key = key_between(step, owner, 0)});
  TRANSFER(step, read, at, buffer);
}

static void close_file(Step *step) { MPI_File_close(&((File *)step->state)->handle); }

void start_file(Step *step) {
  File *file = step->state = step_alloc(step, sizeof *file);
  file->type = type_draw_typed(step);
  if (DEFECT_NESTED_TYPE_IN_FILE)
    file->type = file->type->count > 1 ? type_record(step) : type_basic(step, file->type->fields[0].basic);
  file->interleaved = one_in(&step->shared, 2);
  file->count = draw_count(step, file->type, step->comm.size * (file->interleaved ? 100 : 4));
  describe(step, "%d x %s%s", file->count, file->type->name, file->interleaved ? ", interleaved" : "");
  if (step->comm.me == 0) snprintf(file->name, sizeof file->name, "generated-%d-%d.data", getpid(), step->number);
  MPI_Bcast(file->name, sizeof file->name, MPI_CHAR, 0, step->comm.handle);
  MPI_Offset at = open_file(step, MPI_MODE_CREATE | MPI_MODE_RDWR, step->comm.me);
  Buffer buffer = buffer_filled(step, file->type, file->count, key_between(step, step->comm.me, 0));
  TRANSFER(step, write, at, buffer);
  if (DEFECT_STATUS_OF_FILE_REQUEST) step->unusable = 1 << GET_STATUS;
  step->resume = read_back;
  step->finish = close_file;
}
