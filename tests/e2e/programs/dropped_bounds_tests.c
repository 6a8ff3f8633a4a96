// A function for each cause for which tests of array bounds are left out.
#include <stdlib.h>

#define ROUTINE __attribute__((noipa)) static
enum { N = 4, ARRAYS = 32, CALLS = 4000000 };
static volatile long sink;

ROUTINE void very_long(void) { __asm__ volatile("jmp 1f\n.fill 140000, 1, 0x90\n1:"); }

#define CASE(n) \
  case n: \
    for (volatile long *a = arrays[n], i = 0; i < count; i++) a[i] = n; \
    break;
#define FOUR(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3)
ROUTINE void interpret(long **arrays, long count) {
  for (int step = 0; step < ARRAYS; step++) switch (step) {
      FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)
    }
}

ROUTINE long sum_of(const long *values, long count) {
  long sum = 0;
  for (long i = 0; i * i < count * count; i++) sum += values[i * i % (count + 1)];
  return sum;
}

int main(void) {
  long *arrays[ARRAYS];
  for (int i = 0; i < ARRAYS; i++) arrays[i] = calloc(N + 1, sizeof(long));
  very_long();
  interpret(arrays, N);
  for (int call = 0; call < CALLS; call++) sink = sum_of(arrays[call % ARRAYS], N);
  sink = sum_of(arrays[0] + 1, N);
  for (int i = 0; i < ARRAYS; i++) free(arrays[i]);
}
