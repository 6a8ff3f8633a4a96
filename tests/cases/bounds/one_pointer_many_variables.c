// check: ranks=0 flags=-O2 compiler=gcc,clang expect=clean
// A loader reaches static variables through a table of offsets, and a search may stop long before its limit.
#include <stdio.h>

static void *first, *second, *third;
static int numbers[8] = {1, 2, 3, 4, 5, 6, 7, 0}, others[8];

__attribute__((noinline)) static void relocate(char *base, const int *offsets, int n) {
#pragma GCC unroll 1
  for (int i = 0; i < n; i++) *(void **)(base + offsets[i]) = base;
}

__attribute__((noinline)) static long length(const int *values, long limit) {
  long i = 0;
  while (i < limit && values[i]) i++;
  return i;
}

int main(int argc, char **argv) {
  char *volatile base = (char *)&second;
  int offsets[] = {(int)((char *)&third - base), 0, (int)((char *)&first - base)};
  relocate(base, offsets, argc + 2);
  printf("%d %ld %ld\n", first == third, length(numbers, argc * 1000L), length(others, argc * 1000L));
}
