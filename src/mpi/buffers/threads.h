// threads.h: a buffer as an access of the calling thread, for the check of data races.
#pragma once
#include "mpi/buffers/buffer.h"

void buffer_touch(const Buffer *buffer, int64_t bytes, Access access); // its first `bytes`, while threads overlap
