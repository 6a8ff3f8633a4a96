// check: ranks=0 flags=-O2,-mavx2 needs=translator expect=invalid-read
// One index of a gather lies just past the table; the rounds before it are in bounds.
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 64 };

__attribute__((noipa)) static double sum_four(const double *table, int first) {
  __m256d cells = _mm256_i32gather_pd(table, _mm_setr_epi32(0, first, 1, 2), 8); // <- here
  return cells[0] + cells[1];
}

int main(void) {
  double *table = calloc(CELLS, sizeof *table), sum = 0;
  for (int first = 0; first <= CELLS; first++) sum += sum_four(table, first);
  printf("%d\n", sum > 0);
  free(table);
}
