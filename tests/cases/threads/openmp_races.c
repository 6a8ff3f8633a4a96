// check: ranks=0 flags=-O1,-fopenmp compiler=gcc,clang needs=translator expect=data-race
// Each race stands beside the nearest correct code.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CELLS = 4096, ROW = 100 };
double flux[CELLS + 1], u[CELLS], scratch[ROW], rows[2][ROW];
long total, shared_value, first, second;

__attribute__((noinline)) static void missing_barrier(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp for schedule(static)
    for (int i = 0; i < CELLS; i++) flux[i] = u[i];
#pragma omp for schedule(static)
    for (int i = 0; i < CELLS; i++) u[i] = flux[i + 1];
#pragma omp for schedule(static) nowait
    for (int i = 0; i < CELLS; i++) flux[i] = 2 * u[i]; // <- here: data-race "'flux'"
#pragma omp for schedule(static)
    for (int i = 0; i < CELLS; i++) u[i] -= flux[i + 1]; // <- here
  }
}

__attribute__((noinline)) static void two_locks(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp critical
    total++;
#pragma omp barrier
    if (omp_get_thread_num()) {
#pragma omp critical(odd)
      total += 2; // <- here: data-race "'total'"
    } else {
#pragma omp critical(even)
      total *= 3; // <- here
    }
  }
}

__attribute__((noinline)) static void shared_scratch(size_t size) {
#pragma omp parallel num_threads(2)
  {
    memcpy(rows[omp_get_thread_num()], u, size);
    memcpy(scratch, u, size); // <- here: data-race "memcpy"
  }
}

__attribute__((noinline)) static void missing_dependence(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp task depend(out : first)
    first = usleep(1000);
#pragma omp task depend(out : second)
    second = usleep(50000); // <- here: data-race "'second'"
#pragma omp task depend(in : first)
    shared_value = first + second; // <- here
  }
}

__attribute__((noinline)) static void freed_too_early(void) {
  long *block = malloc(sizeof *block);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    *block = getpid(); // <- here
  } else {
    usleep(100000);
    free(block); // <- here: data-race "free"
    usleep(1);
  }
}

int main(int argc, char **argv) {
  missing_barrier();
  two_locks();
  shared_scratch(argc * sizeof scratch);
  missing_dependence();
  freed_too_early();
  return !argv;
}
