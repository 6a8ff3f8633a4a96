// Preloaded, it gives each rank file locks of its own, as Lustre's localflock and NFS's nolock give each node.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int file, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  struct flock *lock = va_arg(arguments, struct flock *);
  va_end(arguments);
  const char *rank = getenv("PMI_RANK");
  if (rank && (command == F_OFD_SETLK || command == F_OFD_GETLK)) {
    lock->l_start = strtol(rank, NULL, 10);
    lock->l_len = 1;
  }
  return (int)syscall(SYS_fcntl, file, command, lock);
}
