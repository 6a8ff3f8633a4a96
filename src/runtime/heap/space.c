// Takes pages of HEAP_SPACE into use, and gives them back.
#include "runtime/heap/block.h"
#include <errno.h>
#include <sys/mman.h>

bool heap_keeps_pages;

bool space_open(Range range) { return RAW_SYSCALL(SYS_mprotect, range.start, range.size, PROT_READ | PROT_WRITE) == 0; }

// MPI libraries hook libc's madvise to learn that pages which they registered with the network are gone.
bool space_give_back(Range pages) {
  if (heap_keeps_pages) return false;
  int saved = errno;
  bool given = !madvise((void *)pages.start, pages.size, MADV_DONTNEED); // it fails for locked pages
  errno = saved;
  return given;
}

bool is_all_zero(const void *bytes, size_t size) {
  static const uint8_t zeroes[SMALLEST_PAGE];
  return !memcmp(bytes, zeroes, size);
}

// Reading an untouched page takes no memory.
void space_discard(Range pages) {
  if (space_give_back(pages)) return;
  for (uintptr_t page = pages.start; page < range_end(pages); page += SMALLEST_PAGE)
    if (!is_all_zero((void *)page, SMALLEST_PAGE)) memset((void *)page, 0, SMALLEST_PAGE);
}
