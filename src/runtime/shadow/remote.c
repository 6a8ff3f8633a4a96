#include "runtime/shadow/remote.h"
#include "runtime/shadow/frames.h"
#include "runtime/shadow/words.h"
#include <fcntl.h>
#include <sys/uio.h>

// It lies in the shadow of the null page, which is otherwise unused. The skew tells builds with other layouts apart.
static const uint64_t SIGNATURE = 0x6e61736b6e6172ULL << 8 ^ SHADOW_SKEW;

void remote_start(void) { store_word(shadow_of(0), SIGNATURE); }

static bool transfer(long call, int process, void *ours, uintptr_t address, size_t size) {
  struct iovec here = {ours, size}, there = {shadow_of(address), size};
  return RAW_SYSCALL(call, process, &here, 1, &there, 1, 0) == (long)size;
}

// The shadow of an idle page of a large frame is write-protected. Only the process's file of memory gets past that.
static void write_protected(int process, const void *ours, uintptr_t address, size_t size) {
  char path[32];
  format_text(path, sizeof path, "/proc/%d/mem", process);
  uintptr_t flags = 0;
  long file = open_briefly(path, O_WRONLY);
  if (syscall_failed(file)) return;
  if (transfer(SYS_process_vm_readv, process, &flags, FRAME_FLAGS_AT, sizeof flags) &&
      RAW_SYSCALL(SYS_pwrite64, file, &(bool){false}, 1, flags + address / PAGE_BYTES) == 1)
    RAW_SYSCALL(SYS_pwrite64, file, ours, size, shadow_of(address));
  RAW_SYSCALL(SYS_close, file);
}

// Only runs of changed bytes go back, since the process may be changing their neighbours.
static void define_piece(int process, Range piece) {
  uint8_t before[SMALLEST_PAGE] = {0}, after[SMALLEST_PAGE] = {0};
  if (!transfer(SYS_process_vm_readv, process, before, piece.start, piece.size)) return;
  for (size_t at = 0; at < piece.size; at += 8)
    store_word(after + at, changed(load_word(before + at), repeated(BYTE_STATE_BITS), 0));
  for (size_t at = 0, end; at < piece.size; at = end + 1) {
    for (end = at; end < piece.size && before[end] != after[end];) end++;
    if (end > at && !transfer(SYS_process_vm_writev, process, after + at, piece.start + at, end - at))
      write_protected(process, after + at, piece.start + at, end - at);
  }
}

void remote_mark_defined(int process, Range range) {
  uint64_t signature = 0;
  if (!transfer(SYS_process_vm_readv, process, &signature, 0, sizeof signature) || signature != SIGNATURE) return;
  range = covered_part(range);
  for (uintptr_t at = range.start, end; at < range_end(range); at = end) {
    end = min_size(round_up(at + 1, SMALLEST_PAGE), range_end(range));
    define_piece(process, (Range){at, end - at});
  }
}
