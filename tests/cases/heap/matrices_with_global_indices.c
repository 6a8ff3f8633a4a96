// check: ranks=0 flags=-O1 expect=memory-leak
// A rank's part of a matrix, indexed by global row and column: every pointer lands in some other row, or in none.
#include <stdlib.h>

static double **volatile kept[8];

#define MATRIX(into, first_row, rows, first_column, columns) \
  do { \
    double **table = (double **)calloc(rows, sizeof *table) - (first_row); \
    for (long i = 0; i < (rows); i++) \
      table[(first_row) + i] = (double *)calloc(columns, sizeof(double)) - (first_column); \
    (into) = table; \
  } while (0)

int main(void) {
  MATRIX(kept[0], 200, 100, 400, 100);
  MATRIX(kept[1], 200, 100, 400, 100);
  MATRIX(kept[2], 1, 1000, 1000, 1000);
  MATRIX(kept[3], 0, 5000, 1, 3);
  MATRIX(kept[4], 0, 5000, 1, 3);
  MATRIX(kept[5], 0, 50, 100000, 30);
  MATRIX(kept[6], 0, 20, -2, 44); // <- here: "352 bytes in 1 block"
  kept[6][19] = NULL;
}
