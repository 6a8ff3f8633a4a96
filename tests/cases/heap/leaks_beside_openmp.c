// check: ranks=0 flags=-O0,-fopenmp expect=memory-leak
// libgomp loses the dependence table of a task. What the program loses inside a region, or from omp_alloc, is its own.
#include <omp.h>
#include <stdlib.h>

int main(void) {
  int total = 0;
  for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(3)
    {
#pragma omp single
      for (int i = 0; i < 2; i++) {
#pragma omp task depend(inout : total) shared(total)
        total++;
      }
      if (!round && omp_get_thread_num() == 1) *(char *)malloc(10) = 1; // <- here: "10 bytes"
    }
  }
  *(char *)omp_alloc(30, omp_default_mem_alloc) = 1; // <- here
  return total != 40;
}
