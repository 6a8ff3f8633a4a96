// A field in which NaNs are made and dropped in every step, and another that one NaN fills.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 400, CELLS = SIDE * SIDE, STEPS = 1500 };

int main(int argc, char **argv) {
  (void)argv;
  double *heat = calloc(CELLS, sizeof *heat), *next = calloc(CELLS, sizeof *next), *mass = calloc(CELLS, sizeof *mass);
  double largest = 0;
  for (int i = 0; i < CELLS; i++) mass[i] = i % 3;
  heat[CELLS / 2 + SIDE / 2] = sqrt(getenv("WITHOUT_NANS") ? argc : -argc);
  for (int i = 0; i < CELLS && getenv("WITHOUT_NANS"); i++) mass[i] = 1;
  for (int step = 0; step < STEPS; step++) {
    for (int i = SIDE; i < CELLS - SIDE; i++) {
      double share = mass[i] / (mass[i] + mass[i - 1] * mass[i]);
      next[i] = (heat[i - 1] + heat[i + 1] + heat[i - SIDE] + heat[i + SIDE]) / 4 + (isnan(share) ? 0 : share);
      if (next[i] > largest) largest = next[i];
    }
    double *swap = heat;
    heat = next, next = swap;
  }
  printf("%g %g\n", largest, heat[CELLS / 2]);
  free(heat), free(next), free(mass);
}
