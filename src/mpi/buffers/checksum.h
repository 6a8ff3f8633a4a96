// checksum.h: sees a change in a send buffer where stores are not watched, at --level=calls.
#pragma once
#include "mpi/buffers/buffer.h"

uint64_t checksum_of(const Buffer *buffer);
bool checksum_holds(const Buffer *buffer, uint64_t checksum, const Site *site); // false also if the memory is gone
