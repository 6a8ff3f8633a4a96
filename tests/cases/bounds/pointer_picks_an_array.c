// check: ranks=0 flags=-O2 expect=clean compiler=gcc,clang
// One instruction visits several arrays in one call: by a condition, by swapping buffers, and through a table.
#include <stdio.h>

enum { N = 32 };
static double density[N], momentum[N], energy[N];

__attribute__((noinline)) static double step(int n, int rounds) {
  double even[N], odd[N], left[N] = {0}, right[N] = {0};
  double *from = even, *to = odd, *fields[] = {density, momentum, energy, left}, sum = 0;
  for (int i = 0; i < n; i++) even[i] = odd[i] = i * 7 % 5;
  for (int round = 0; round < rounds; round++) {
    for (int i = 1; i < n - 1; i++) to[i] = 0.5 * (from[i - 1] + from[i + 1]);
    double *spare = from;
    from = to, to = spare;
  }
  for (int i = 0; i < n; i++) {
    double *side = from[i] < 2 ? &left[i] : &right[i];
    *side += from[i];
  }
  for (int f = 0; f < rounds - 1; f++)
    for (int i = 0; i < n; i++) sum += fields[f][i] += right[i];
  return sum;
}

int main(int argc, char **argv) {
  int ranks;
  ranks = argc;
  printf("%g\n", step(N / ranks, 4 + ranks));
}
