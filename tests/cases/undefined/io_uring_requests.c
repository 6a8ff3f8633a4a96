// check: ranks=0 flags=-O0,-luring needs=translator expect=uninit-use,invalid-write
// What a request reads is defined, wherever it lies and even if it is zero. What it writes must be.
#include <fcntl.h>
#include <liburing.h>
#include <stdlib.h>
#include <unistd.h>

#define USE(value) \
  if ((value) == 77) abort()

static struct io_uring ring;
static int has_ring;

static void prepare(int writes, int file, const struct iovec *vector) {
  struct io_uring_sqe *request = io_uring_get_sqe(&ring);
  if (writes) io_uring_prep_write(request, file, vector->iov_base, vector->iov_len, 0);
  else if (vector->iov_len == 8) io_uring_prep_readv(request, file, vector, 1, 0);
  else io_uring_prep_read(request, file, vector->iov_base, vector->iov_len, 0);
}

// Containers often forbid io_uring, and then the plain calls stand in.
#define TRANSFER(writes, start, size) \
  do { \
    struct iovec vector = {start, size}; \
    if (has_ring) prepare(writes, zeroes, &vector); \
    if ((has_ring ? io_uring_submit_and_wait(&ring, 1) : (writes ? writev : readv)(zeroes, &vector, 1)) < 1) abort(); \
    if (has_ring) io_uring_cq_advance(&ring, 1); \
  } while (0)

int main(void) {
  int zeroes = open("/dev/zero", O_RDWR);
  has_ring = !io_uring_queue_init(4, &ring, 0);
  for (size_t size = 4; size < 60; size += 4) {
    char local[64], *block = malloc(64);
    TRANSFER(0, block, size);
    TRANSFER(0, local, size);
    USE(block[size - 1] + local[size - 1]);
    USE(block[size]); // <- here: uninit-use
    TRANSFER(1, block, size);
    free(block);
  }
  char *block = malloc(10);
  TRANSFER(1, block, 10); // <- here: uninit-use
  TRANSFER(0, block, 11); // <- here: invalid-write
  free(block);
  if (has_ring) io_uring_queue_exit(&ring);
}
