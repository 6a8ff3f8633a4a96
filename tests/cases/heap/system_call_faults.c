// check: ranks=0 flags=-O0,-w needs=translator expect=invalid-read,invalid-write,uninit-use
// The kernel's reads and writes are checked, and only what it wrote becomes defined.
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static volatile int sink;

int main(void) {
  int ends[2], null = open("/dev/null", O_RDWR);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  char *block = malloc(16), *path = strdup("/"), *unset = malloc(16);
  struct stat *status = malloc(sizeof *status - 1);
  struct pollfd *wanted = malloc(sizeof *wanted);

  write(ends[0], "abcd", 4);
  read(ends[1], block, 16);
  if (block[3] == 'd') sink = 1;
  if (block[4] == 'e') sink = 1; // <- here: uninit-use

  fstat(null, status);                                          // <- here: invalid-write
  readv(null, (struct iovec[]){{block, 8}, {block + 8, 9}}, 2); // <- here: invalid-write "readv"
  send(ends[0], unset, 16, 0);                                  // <- here: uninit-use "sendto"
  wanted->fd = null;
  poll(wanted, 1, 0); // <- here: uninit-use "poll"
  int flags;
  fcntl(null, F_SETFD, flags); // <- here: uninit-use "argument flags of fcntl"
  free(path);
  access(path, R_OK); // <- here: invalid-read "freed"

  char *gone = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(gone, 4096);
  write(ends[0], gone, 10); // <- here: invalid-read "write"
  read(ends[1], NULL, 10);  // <- here: invalid-write "null"
  free(block), free(unset), free(status), free(wanted);
}
