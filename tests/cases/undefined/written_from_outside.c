// check: ranks=0 flags=-O0 needs=translator expect=uninit-use
// Writes through /proc/self/mem stand in for a device: the kernel makes them, and no checked code names their target.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define USE(value) \
  if ((value) == 77) abort()

static int memory;
static volatile long sink;

static void device_writes(void *to, size_t size, int step) {
  int *values = calloc(size, 1);
  for (size_t i = 0; i < size / sizeof(int); i++) values[i] = (int)i * step;
  if (pwrite(memory, values, size, (off_t)to) != (ssize_t)size) abort();
  free(values);
}

static void leave_garbage(size_t size, int rounds) {
  while (rounds--) free(memset(malloc(size), 0x11, size));
}

// The first value is a zero, and is read first. Every size has slots that were used before.
static void blocks_of(size_t size, int rounds) {
  leave_garbage(size, rounds);
  for (int round = 0; round < 12; round++) {
    int *filled = malloc(size), *unset = malloc(size);
    device_writes(filled, size, 2);
    for (size_t i = 0; i < size / sizeof(int); i++) USE(filled[i]);
    USE(unset[1]); // <- here
    free(memset(filled, 0x11, size));
    free(memset(unset, 0x11, size));
  }
}

static void copied_first(void) {
  int *first = malloc(64), *second = malloc(64), *third = malloc(64), by_call[16], by_loop[16];
  device_writes(first, 64, 2), device_writes(second, 64, 2), device_writes(third, 64, 2);
  memcpy(by_call, first, (size_t)(sink = 64));
  for (int i = 0; i < 16; i++) by_loop[i] = second[i];
  free(first), free(second);
  USE(by_call[0] + by_loop[0]);
  if (write(open("/dev/null", O_WRONLY), third, sizeof(int)) < 0) abort();
  free(third);
}

static void only_zeroes(void) {
  enum { SIZE = 8 << 20 };
  unsigned char *filled = malloc(SIZE), *read_only = malloc(SIZE), *moved = malloc(SIZE), *huge = malloc(SIZE);
  device_writes(filled, SIZE, 0);
  USE(filled[SIZE / 2]);
  sink = read_only[SIZE / 2];
  USE(read_only[SIZE / 2 + 8]); // <- here
  moved = realloc(moved, 2 * SIZE);
  USE(moved[SIZE / 2]); // <- here
  madvise((void *)((size_t)huge & -4096), SIZE, MADV_HUGEPAGE);
  huge[SIZE / 2] = 1;
  USE(huge[SIZE / 2 + 8192]); // <- here
  free(filled), free(read_only), free(moved), free(huge);
}

// Garbage that the program itself copied is no sign of another writer.
static void garbage_copied(void) {
  enum { SIZE = 200000 };
  char garbage[SIZE], *copy = malloc(SIZE), *grown = NULL;
  device_writes(garbage, SIZE, 3);
  memcpy(copy, garbage, (size_t)(sink = SIZE));
  USE(copy[SIZE / 2]); // <- here
  for (size_t size = 1000; size < 1040; size += 10) memset(grown = realloc(grown, size), 0x11, size);
  grown = realloc(realloc(grown, 1000), 1030);
  USE(grown[1020]); // <- here
  free(copy), free(grown);
}

// A checked process that writes another one says exactly where, so zeroes and the stack are no problem.
static void by_another_process(void) {
  int local[2], *block = malloc(sizeof local), *shared = mmap(0, 4096, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int *private = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), status, zeroes[2] = {0};
  for (int i = 0; i < 200; i++) (i % 100 < 50 ? private : shared)[i] = local[0];
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (!fork()) {
    struct iovec from = {zeroes, sizeof zeroes}, to[] = {{local, sizeof(int)}, {block, sizeof(int)}};
    memset(shared, 0, 4096);
    _exit(process_vm_writev(getppid(), &from, 1, to, 2, 0) < 0);
  }
  wait(&status);
  for (int i = 0; i < 200; i++) USE(shared[i]);
  if (!status) USE(local[0] + block[0]);
  USE(local[1]); // <- here
  USE(block[1]); // <- here
  private = mremap(private, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, shared);
  USE(private[3]); // <- here
  private[500] = local[1];
  USE(private[500]); // <- here
  free(block);
}

static void by_vfork(void) {
  volatile long error;
  if (!vfork()) {
    error = 0x123456;
    _exit(0);
  }
  wait(NULL);
  USE(error);
}

// The number of FIOGETOWN states no size.
static void by_driver(void) {
  int owner;
  if (!ioctl(socket(AF_UNIX, SOCK_STREAM, 0), 0x8903, &owner)) USE(owner);
}

// As libunwind asks whether it may read a page.
static void probe(void) {
  int ends[2];
  char unset[8192], *page = (char *)((size_t)(unset + 4095) & -4096);
  if (pipe(ends) || write(ends[1], page, 1) < 0) abort();
  if (write(ends[1], page + 1, 1) < 0) abort(); // <- here
}

int main(void) {
  int in_caller;
  memory = open("/proc/self/mem", O_RDWR);
  only_zeroes();
  blocks_of(16, 5000), blocks_of(3000, 500), blocks_of(40000, 100), blocks_of(1 << 20, 8);
  copied_first();
  garbage_copied();
  by_another_process();
  by_vfork();
  by_driver();
  probe();
  USE(in_caller); // <- here
}
