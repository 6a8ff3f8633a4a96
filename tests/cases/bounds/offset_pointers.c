// check: ranks=0 flags=-O0 expect=clean compiler=gcc,clang
// Numerical codes shift a pointer so that subscripts start at 1, or at the rank's first global row. ISO C frowns on
// the pointer, which may lie in another object, but every access is inside its own and AddressSanitizer is silent.
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 500, FIRST = 750, FIELDS = 6 };

static double *vector(int low, int high) { return (double *)malloc((high - low + 1) * sizeof(double)) - low; }

static double dot_from_one(int n, const double *x, const double *y) {
  double sum = 0;
  for (int i = 1; i <= n; i++) sum += x[i] * y[i];
  return sum;
}

static double translated_from_fortran(int n, double *x) {
  --x;
  return x[1] + x[n];
}

int main(int argc, char **argv) {
  double *field[FIELDS], x[8], y[8], sum = 0;
  for (int f = 0; f < FIELDS; f++) field[f] = vector(FIRST, FIRST + ROWS - 1);
  for (int f = 0; f < FIELDS; f++)
    for (int row = FIRST; row < FIRST + ROWS; row++) sum += field[f][row] = row;
  double *x1 = x - 1, *y1 = y - 1;
  for (int i = 1; i <= 8; i++) x1[i] = y1[i] = i;
  printf("%g\n", sum + dot_from_one(8, x1, y1) + translated_from_fortran(8, x));
  for (int f = 0; f < FIELDS; f++) free(field[f] + FIRST);
}
