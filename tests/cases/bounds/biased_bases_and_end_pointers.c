// check: ranks=0 flags=-O2 expect=clean compiler=gcc,clang
// The optimiser folds a subscript's constant into the base, which then lies in a neighbour. One array's end pointer is
// the next one's start, and the same instruction is reached with both.
#include <stdio.h>

enum { N = 16, FIRST_GLOBAL = 20 };
double north[N], south[N], east[N];

__attribute__((noipa)) static void fill(double *first, double *end) {
  while (end != first) *--end = 1.5;
}

__attribute__((noipa)) static double at(const double *origin, long offset) { return origin[offset]; }

__attribute__((noipa)) static double owned_sum(long first, long last, long stride) {
  double a[N], b[N], c[N], sum = 0;
  fill(a, a + N), fill(b, b + N), fill(c, c + N);
  for (long g = first; g < last; g += stride)
    sum += a[g - FIRST_GLOBAL] * b[g - FIRST_GLOBAL] + c[g - FIRST_GLOBAL] * south[g - FIRST_GLOBAL];
  sum += b[first - FIRST_GLOBAL] + north[last - FIRST_GLOBAL - 1];
  return sum + at(a + N, -1) + at(b, 0) + at(b + N, -1) + at(c, 0) + at(a, 0);
}

int main(int argc, char **argv) {
  fill(north, north + N), fill(south, south + N), fill(east, east + N);
  printf("%g\n", owned_sum(FIRST_GLOBAL, FIRST_GLOBAL + N, 1) + at(south + N, -1) + at(east + N, -N));
}
