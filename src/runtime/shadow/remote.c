#include "runtime/shadow/remote.h"
#include "runtime/shadow/words.h"
#include <sys/uio.h>

// It lies in the shadow of the null page, which is otherwise unused. The skew tells builds with other layouts apart.
static const uint64_t SIGNATURE = 0x6e61736b6e6172ULL << 8 ^ SHADOW_SKEW;

void remote_start(void) { store_word(shadow_of(0), SIGNATURE); }

static bool transfer(long call, int process, void *ours, uintptr_t address, size_t size) {
  struct iovec here = {ours, size}, there = {shadow_of(address), size};
  return RAW_SYSCALL(call, process, &here, 1, &there, 1, 0) == (long)size;
}

// Only runs of changed bytes go back, since the process may be changing their neighbours.
static void define_piece(int process, Range piece) {
  uint8_t before[PAGE_BYTES] = {0}, after[PAGE_BYTES] = {0};
  if (!transfer(SYS_process_vm_readv, process, before, piece.start, piece.size)) return;
  for (size_t at = 0; at < piece.size; at += 8)
    store_word(after + at, changed(load_word(before + at), repeated(BYTE_STATE_BITS), 0));
  for (size_t at = 0, end; at < piece.size; at = end + 1) {
    for (end = at; end < piece.size && before[end] != after[end];) end++;
    if (end > at) transfer(SYS_process_vm_writev, process, after + at, piece.start + at, end - at);
  }
}

void remote_mark_defined(int process, Range range) {
  uint64_t signature = 0;
  if (!transfer(SYS_process_vm_readv, process, &signature, 0, sizeof signature) || signature != SIGNATURE) return;
  range = covered_part(range);
  for (size_t at = 0; at < range.size; at += PAGE_BYTES)
    define_piece(process, (Range){range.start + at, min_size(range.size - at, PAGE_BYTES)});
}
