// check: ranks=0 flags=-O0,-w needs=translator expect=invalid-read,invalid-write,invalid-free,uninit-use,memory-leak
// Allocators and tests that were written for Memcheck work as they are.
#include <assert.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

static volatile char sink;
static char arena[4096] __attribute__((aligned(16)));

static void declared_states(void) {
  char *block = calloc(32, 1), bits[2];
  VALGRIND_MAKE_MEM_NOACCESS(block + 16, 16);
  sink = block[15];
  sink = block[16]; // <- here: invalid-read
  VALGRIND_DISABLE_ERROR_REPORTING;
  sink = block[17];
  VALGRIND_ENABLE_ERROR_REPORTING;
  assert(VALGRIND_COUNT_ERRORS == 1);
  VALGRIND_MAKE_MEM_UNDEFINED(block + 16, 16);
  assert(!VALGRIND_CHECK_MEM_IS_ADDRESSABLE(block, 32));
  assert(VALGRIND_GET_VBITS(block + 15, bits, 2) == 1 && bits[0] == 0 && bits[1] == -1);
  char *first = (char *)VALGRIND_CHECK_MEM_IS_DEFINED(block, 32); // <- here: uninit-use
  assert(first == block + 16 && VALGRIND_SET_VBITS(block, "\x01", 1) == 1);
  if (block[0] & 2) sink = 1;
  if (block[0] & 1) sink = 1; // <- here: uninit-use
  VALGRIND_MAKE_MEM_DEFINED(block, 32);
  if (block[0] & 1) sink = 1;
  free(block);
}

static void declared_blocks(void) {
  char *block = arena + 64;
  VALGRIND_MALLOCLIKE_BLOCK(block, 20, 16, 0);
  block[19] = 1;
  block[20] = 1; // <- here: invalid-write "20-byte"
  VALGRIND_RESIZEINPLACE_BLOCK(block, 20, 30, 16);
  block[29] = block[19];
  VALGRIND_FREELIKE_BLOCK(block, 16);
  sink = block[0];                                  // <- here: invalid-read "freed"
  VALGRIND_FREELIKE_BLOCK(block, 16);               // <- here: invalid-free
  VALGRIND_MALLOCLIKE_BLOCK(block + 128, 7, 16, 1); // <- here: memory-leak "7 bytes"
}

static void pools(void) {
  char *pool = malloc(1024);
  VALGRIND_CREATE_MEMPOOL(pool, 8, 1);
  VALGRIND_MAKE_MEM_NOACCESS(pool, 1024);
  for (int i = 0; i < 3; i++) VALGRIND_MEMPOOL_ALLOC(pool, pool + 16 + 64 * i, 40);
  VALGRIND_MEMPOOL_FREE(pool, pool + 16);
  VALGRIND_MEMPOOL_TRIM(pool, pool, 100);
  if (pool[99]) sink = 1;
  sink = pool[100]; // <- here: invalid-read
  sink = pool[144]; // <- here: invalid-read "freed"
  assert(VALGRIND_MEMPOOL_EXISTS(pool));
  VALGRIND_DESTROY_MEMPOOL(pool);
  assert(!VALGRIND_MEMPOOL_EXISTS(pool));
  free(pool);
}

int main(void) {
  unsigned long lost, possible, reachable, suppressed;
  assert(RUNNING_ON_VALGRIND);
  declared_states();
  declared_blocks();
  pools();
  VALGRIND_DO_QUICK_LEAK_CHECK;
  VALGRIND_COUNT_LEAKS(lost, possible, reachable, suppressed);
  assert(lost == 7);
}
