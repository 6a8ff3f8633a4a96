// check: ranks=0 flags=-O2 compiler=gcc,clang needs=translator expect=invalid-read,invalid-write
// Loops of each form that the tests of a first round must vouch for. Each runs correctly first, also on the heap.
#include <stdlib.h>
#include <string.h>

#define ROUTINE __attribute__((noinline)) static
enum { N = 32 };

static long grid[N][4], line[N], *blocks[8];
static volatile long sink, zero;

ROUTINE void counted(const volatile long *values, long n) {
  for (long i = 0; i < n; i++) sink = values[i]; // <- here: invalid-read "past the end of a variable"
}

ROUTINE void downwards(const volatile long *values, long last) {
  for (long i = N - 1; i >= last; i--) sink = values[i]; // <- here: invalid-read "before the start of a variable"
}

ROUTINE void strided(const volatile long *values, long stride, int n) {
  for (int i = 0; i < n; i++) sink = values[i * stride]; // <- here: invalid-read
}

ROUTINE void uncounted(const volatile long *values, long n) {
  sink = 0;
  for (; n * n > zero; n--) sink = *values++; // <- here: invalid-read
}

ROUTINE void skips_first_round(const volatile long *values, long n) {
  for (long i = 0; i < n; i++)
    if (i > zero) sink = values[i]; // <- here: invalid-read
}

ROUTINE void short_rows(volatile long (*rows)[4], long n) {
  for (long i = 0; i < n; i++) {
#pragma GCC unroll 1
    for (int k = 0; k < 4; k++) sink = rows[i][k]; // <- here: invalid-read
  }
}

ROUTINE void scatter(long *values, const long *indices, long n) {
#pragma GCC unroll 1
  for (long i = 0; i < n; i++) values[indices[i]] = 0; // <- here: invalid-write "jumps into another heap block"
}

ROUTINE void look_up(long i) {
  sink = line[i]; // <- here: invalid-read "of line"
}

static void run_all(long *values, long excess) {
  counted(values, N + excess);
  downwards(values, -excess);
  strided(values, zero + 2, (int)(N / 2 + excess));
  uncounted(values, N + excess);
  skips_first_round(values, N + excess);
}

int main(void) {
  long indices[N] = {0};
  for (int i = 0; i < 8; i++) blocks[i] = calloc(N, sizeof(long));
  long before[N], local[N], after[N];
  long *arrays[] = {blocks[0], line, before, after, local};
  for (int i = 0; i < 5; i++) run_all(memset(arrays[i], 0, sizeof local), zero);
  long *middle = (local < before) == (local < after) ? (before < local) == (before < after) ? after : before : local;
  run_all(middle, zero + 4);
  short_rows(grid, zero + N);
  short_rows(grid, zero + N + 1);
  look_up(zero + N - 1);
  look_up(zero + N);
  line[zero] = 1;
  scatter(blocks[3], indices, zero + N);
  indices[N / 2] = blocks[4] - blocks[3] + 1;
  scatter(blocks[3], indices, zero + N);
}
