// check: ranks=0 flags=-O2,-fopenmp compiler=gcc,clang expect=clean
// Threads write neighbouring bytes, shorts, floats and members, and copy odd lengths that end inside a word.
#include <omp.h>
#include <string.h>

enum { N = 1001, THREADS = 4, NAME = 13 };
static char inside[N], names[THREADS * NAME];
static short owner[N];
static float level[N];
static struct {
  char converged, restarted;
  short sweeps;
} state;

int main(void) {
  int ranks, wrong = 0;
  ranks = omp_get_max_threads() > 0;
#pragma omp parallel num_threads(THREADS)
  {
    int me = omp_get_thread_num(), length = NAME * ranks;
    memset(names + me * length, 'a' + me, length);
#pragma omp for schedule(static, 1) nowait
    for (int i = 0; i < N; i++) inside[i] = i % 3 == 0, owner[i] = me, level[i] = 0.5f * i;
#pragma omp sections
    {
#pragma omp section
      state.converged = 1;
#pragma omp section
      state.restarted = 1;
#pragma omp section
      state.sweeps = 7;
    }
  }
  for (int i = 0; i < N; i++) wrong |= inside[i] != (i % 3 == 0) || owner[i] != i % THREADS || level[i] != 0.5f * i;
  return wrong || names[NAME] != 'b' || state.converged + state.restarted + state.sweeps != 9;
}
