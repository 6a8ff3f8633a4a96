#include "mpi/buffers/threads.h"

typedef struct {
  int64_t bytes_left;
  bool writes;
} Touching;

static bool touch_run(Range run, void *context) {
  Touching *touching = context;
  run.size = min_size(run.size, (size_t)touching->bytes_left);
  rs_buffer_touched(run, touching->writes);
  return touching->bytes_left -= (int64_t)run.size;
}

void buffer_touch(const Buffer *buffer, int64_t bytes, Access access) {
  if (bytes <= 0 || !buffer->type) return;
  // Runs come by address, so of a part only the whole elements are certain.
  int64_t count = datatype_is_one_run(buffer->type, buffer->count) ? buffer->count
                                                                   : smaller(buffer->count, bytes / buffer->type->size);
  datatype_each_run(buffer->type, count, buffer->address, touch_run, &(Touching){bytes, access == ACCESS_WRITE});
}
