// check: ranks=0 flags=-O1,-fopenmp compiler=gcc,clang needs=translator expect=data-race
// An atomic word does not hide a race on its neighbour.
#include <omp.h>
#include <unistd.h>

_Alignas(8) struct { int hits, sum; } tally, guarded;

int main(void) {
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    usleep(me * 20000);
#pragma omp atomic
    guarded.hits++;
#pragma omp critical
    guarded.sum++;
#pragma omp barrier
    usleep(me * 20000);
#pragma omp atomic
    tally.hits++;
    usleep(1);
    tally.sum += me + 1; // <- here: data-race "'tally'"
    usleep(1);
  }
}
