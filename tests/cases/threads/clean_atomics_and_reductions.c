// check: ranks=0 flags=-O2,-fopenmp compiler=gcc,clang expect=clean
// Atomic updates, captures, reads and writes, and reductions of one variable, of several and of an array.

enum { N = 4000, BINS = 8 };
static int slots[N];

int main(void) {
  int used = 0, found = 0, counts[BINS] = {0};
  double weights[BINS] = {0}, sum = 0, largest = 0, total = 0;
#pragma omp parallel num_threads(4)
  {
#pragma omp for schedule(dynamic, 50) reduction(+ : total)
    for (int i = 0; i < N; i++) {
      int slot;
#pragma omp atomic
      weights[i % BINS] += 0.5;
#pragma omp atomic capture
      slot = used++;
      slots[slot] = i;
      total += i;
    }
#pragma omp for reduction(+ : sum, counts[:BINS]) reduction(max : largest)
    for (int i = 0; i < N; i++) {
      sum += slots[i], counts[slots[i] % BINS]++;
      if (slots[i] > largest) largest = slots[i];
    }
#pragma omp for
    for (int i = 0; i < N; i++) {
      int stop;
#pragma omp atomic read
      stop = found;
      if (!stop && slots[i] % 100 == 99) {
#pragma omp atomic write
        found = 1;
      }
    }
  }
  return !(found && sum == total && largest == N - 1 && counts[3] == N / BINS && weights[3] == 0.5 * N / BINS);
}
