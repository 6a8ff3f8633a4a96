// check: ranks=0 flags=-O1,-fopenmp needs=translator expect=data-race
// Threads run more distinct loads than a cell has room for at first, and then race.
#include <omp.h>

long table[2], guarded, contested;

int main(void) {
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    for (int round = 0; round < 2; round++) {
      if (me) __asm__ volatile(".rept 140000; mov (%0), %%rax; .endr" : : "r"(table + me) : "rax");
#pragma omp critical
      guarded++;
    }
#pragma omp barrier
    contested += me + 1; // <- here: data-race "'contested'"
  }
}
