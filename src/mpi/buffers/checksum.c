#include "mpi/buffers/checksum.h"
#include "mpi/buffers/devices.h"
#include <string.h>

static uint64_t add_bytes(uint64_t sum, const char *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return hash_step(sum, word);
}

static bool add_run(Range run, void *context) {
  enum { WORD = sizeof(uint64_t), LANES = 8, ROUND = LANES * WORD }; // independent, so that the multiplications overlap
  if (is_beyond_host(run)) return true;
  uint64_t *sum = context, lanes[LANES] = {0};
  const char *at = (const char *)run.start, *end = at + run.size;
  for (; end - at >= ROUND; at += ROUND) {
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++) lanes[i] = add_bytes(lanes[i], at + i * WORD, WORD);
  }
  for (size_t i = 0; run.size >= ROUND && i < LANES; i++) *sum = hash_step(*sum, lanes[i]);
  for (; end - at >= WORD; at += WORD) *sum = add_bytes(*sum, at, WORD);
  for (; at < end; at++) *sum = add_bytes(*sum, at, 1);
  return true;
}

uint64_t checksum_of(const Buffer *buffer) {
  uint64_t sum = 0;
  datatype_each_run(buffer->type, buffer->count, buffer->address, add_run, &sum);
  return sum;
}

static bool run_is_readable(Range run, void *site) {
  return is_beyond_host(run) || rs_addressable_prefix(run, false, site) == run.size;
}

bool checksum_holds(const Buffer *buffer, uint64_t checksum, const Site *site) {
  bool is_readable = !(buffer_inspect(buffer, buffer->address, ACCESS_READ, site) & FOUND_SUSPECT) ||
                     datatype_each_run(buffer->type, buffer->count, buffer->address, run_is_readable, (void *)site);
  return is_readable && checksum_of(buffer) == checksum;
}
