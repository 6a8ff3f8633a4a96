// check: ranks=0 flags=-O2,-fopenmp compiler=gcc,clang expect=clean
// Tiles are updated by tasks that only their dependences order: after writers, and after several readers.
#include <unistd.h>

enum { TILES = 6, TILE = 64, STEPS = 4 };
static double grid[2][TILES + 2][TILE];

static void average(double *to, const double *left, const double *middle, const double *right) {
  usleep(500); // so that the tiles go to different threads
  for (int i = 0; i < TILE; i++) to[i] = (left[i] + 2 * middle[i] + right[i]) / 4;
}

int main(void) {
  double checked = 0;
#pragma omp parallel num_threads(4)
#pragma omp single
  {
#pragma omp taskloop grainsize(1)
    for (int t = 0; t < TILES + 2; t++)
      for (int i = 0; i < TILE; i++) grid[0][t][i] = grid[1][t][i] = t;
#pragma omp taskgroup
    for (int step = 0; step < STEPS; step++)
      for (int t = 1; t <= TILES; t++) {
        double(*from)[TILE] = grid[step % 2], (*to)[TILE] = grid[1 - step % 2];
#pragma omp task depend(in : from[t - 1][0], from[t][0], from[t + 1][0]) depend(out : to[t][0])
        average(to[t], from[t - 1], from[t], from[t + 1]);
      }
    for (int t = 1; t <= TILES; t++) checked += grid[STEPS % 2][t][TILE - 1];
  }
  return checked != TILES * (TILES + 1) / 2.0;
}
