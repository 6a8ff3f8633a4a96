// Questions to the kernel about the program's memory and descriptors.
#include "runtime/base/base.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/stat.h>

// Below select's limit, so that the kernel's table stays small, and with room for a few.
enum { DESCRIPTOR_CEILING = 1024, HIDDEN_DESCRIPTORS = 8 };

// The kernel reads the set before it looks at the invalid first argument. It would take address 0 for no set.
bool page_is_readable(uintptr_t address) {
  return RAW_SYSCALL(SYS_rt_sigprocmask, -1, round_down(address, PAGE_BYTES) + 8, NULL, 8) != -EFAULT;
}

// Atomically adds zero to a word of the page, and wakes nobody.
bool page_is_writable(uintptr_t address) {
  static int no_waiters;
  return RAW_SYSCALL(SYS_futex, &no_waiters, FUTEX_WAKE_OP_PRIVATE, 0, 0, round_down(address, 4),
                     FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) != -EFAULT;
}

size_t copy_from_program(void *to, uintptr_t from, size_t size) {
  size_t copied = 0;
  while (copied < size && page_is_readable(from + copied)) {
    size_t piece = min_size(size - copied, PAGE_BYTES - (from + copied) % PAGE_BYTES);
    memcpy((char *)to + copied, (const void *)(from + copied), piece);
    copied += piece;
  }
  return copied;
}

Descriptor descriptor_hide(int number) {
  struct rlimit limit = {0};
  RAW_SYSCALL(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  long high = RAW_SYSCALL(SYS_fcntl, number, F_DUPFD_CLOEXEC,
                          min_size(limit.rlim_cur, DESCRIPTOR_CEILING) - HIDDEN_DESCRIPTORS);
  if (!syscall_failed(high)) {
    RAW_SYSCALL(SYS_close, number);
    number = (int)high;
  }
  struct stat status = {0};
  RAW_SYSCALL(SYS_fstat, number, &status);
  return (Descriptor){number, status.st_dev, status.st_ino};
}

bool descriptor_intact(const Descriptor *descriptor) {
  struct stat status = {0};
  return descriptor->inode && !RAW_SYSCALL(SYS_fstat, descriptor->number, &status) &&
         status.st_ino == descriptor->inode && status.st_dev == descriptor->device;
}

long open_briefly(const char *path, int flags) {
  long file = RAW_SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
  struct rlimit limit;
  if (file != -EMFILE || RAW_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit)) return file;
  RAW_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){limit.rlim_max, limit.rlim_max}), NULL);
  file = RAW_SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
  RAW_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
  return file;
}

void *real_function(const char *name) { return dlsym(RTLD_NEXT, name); }
