// Puts memory at a fixed address with mmap, mremap or shmat: at the address given, or else over a mapping of its own.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum { SIZE = 1 << 20 };

static char *map(void *address, int placement) {
  return mmap(address, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | placement, -1, 0);
}

static char *attach(void *address) {
  int segment = shmget(IPC_PRIVATE, SIZE, 0600);
  shmat(segment, NULL, 0);
  shmctl(segment, IPC_RMID, NULL); // it goes when the process does, however that ends
  return shmat(segment, address, SHM_REMAP);
}

int main(int argc, char **argv) {
  char *wanted = argc > 2 ? (char *)strtoul(argv[2], NULL, 16) : map(NULL, 0);
  char *got = !strcmp(argv[1], "mmap")     ? map(wanted, MAP_FIXED)
              : !strcmp(argv[1], "mremap") ? mremap(map(NULL, 0), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, wanted)
                                           : attach(wanted);
  if (got != wanted) return 1;
  memset(got, 7, SIZE);
  printf("%d\n", got[SIZE - 1]);
  return 0;
}
