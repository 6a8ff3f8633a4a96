// check: ranks=0 flags=-O2,-fopenmp compiler=gcc,clang expect=clean
// Iterations pass values on, in an ordered block and then through sink and source dependences.

enum { N = 24 };
static long offsets[N + 1], paths[N][N];

int main(void) {
#pragma omp parallel for ordered num_threads(3) schedule(static, 2)
  for (int i = 0; i < N; i++) {
    long size = i + 1;
    paths[0][i] = paths[i][0] = 1;
#pragma omp ordered
    offsets[i + 1] = offsets[i] + size;
  }
#pragma omp parallel for ordered(2) num_threads(2) schedule(static)
  for (int i = 1; i < N; i++)
    for (int j = 1; j < N; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      paths[i][j] = paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered depend(source)
    }
  return !(offsets[N] == N * (N + 1) / 2 && paths[N - 1][2] == N * (N + 1) / 2);
}
