// Five kinds of OpenMP work, none with a race. Arguments: the kind, and how many rounds of it.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t scrambled(uint64_t number) { return (uint32_t)((number + 1) * 0x9e3779b97f4a7c15ULL >> 33); }

static double *filled(size_t count) {
  double *values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = scrambled(i) % 16;
  return values;
}

static double dense(int rounds) {
  enum { N = 256, CELLS = N * N };
  double *a = filled(CELLS), *b = filled(CELLS), *c = filled(CELLS);
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) c[i * N + j] += a[i * N + k] * b[k * N + j];
  }
  double result = c[N + 1];
  free(a), free(b), free(c);
  return result;
}

// A five-point stencil.
static double grid(int rounds) {
  enum { N = 1024, CELLS = N * N };
  double *from = filled(CELLS), *to = filled(CELLS);
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for
    for (int i = 1; i < N - 1; i++)
      for (int at = i * N + 1; at < (i + 1) * N - 1; at++)
        to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - N] + from[at + N]);
    double *older = from;
    from = to, to = older;
  }
  double result = from[CELLS / 2 + N / 2];
  free(from), free(to);
  return result;
}

// PageRank on a random graph.
static double irregular(int rounds) {
  enum { NODES = 1 << 18, DEGREE = 16, EDGES = NODES * DEGREE };
  double *rank = filled(NODES), *next = filled(NODES);
  int *sources = malloc(EDGES * sizeof *sources);
  for (int edge = 0; edge < EDGES; edge++) sources[edge] = (int)(scrambled(scrambled(edge)) % NODES);
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for schedule(dynamic, 1024)
    for (int node = 0; node < NODES; node++) {
      double sum = 0;
      for (int edge = node * DEGREE; edge < (node + 1) * DEGREE; edge++) sum += rank[sources[edge]];
      next[node] = 0.15 + 0.85 * sum / DEGREE;
    }
    double *older = rank;
    rank = next, next = older;
  }
  double result = rank[1];
  free(rank), free(next), free(sources);
  return result;
}

// Particles are counted in cells, and their charge is added up there.
static double atomics(int rounds) {
  enum { PARTICLES = 1 << 19, CELLS = 1 << 16 };
  double *charge = filled(PARTICLES), *density = filled(CELLS);
  int *counts = calloc(CELLS, sizeof *counts);
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for
    for (int i = 0; i < PARTICLES; i++) {
      uint32_t cell = scrambled(i + round) % CELLS;
#pragma omp atomic
      counts[cell]++;
#pragma omp atomic
      density[cell] += charge[i];
    }
  }
  double result = density[1] + counts[1];
  free(charge), free(density), free(counts);
  return result;
}

// A hash table with a lock for each bucket.
static double locks(int rounds) {
  enum { BUCKETS = 1 << 10, SLOTS = 8, INSERTS = 1 << 18 };
  struct {
    omp_lock_t lock;
    long keys[SLOTS], counts[SLOTS];
  } *table = calloc(BUCKETS, sizeof *table);
  for (int i = 0; i < BUCKETS; i++) omp_init_lock(&table[i].lock);
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for
    for (int i = 0; i < INSERTS; i++) {
      long key = 1 + scrambled(i + round) % (BUCKETS * SLOTS), bucket = key % BUCKETS, slot = 0;
      omp_set_lock(&table[bucket].lock);
      while (table[bucket].keys[slot] && table[bucket].keys[slot] != key) slot++;
      table[bucket].keys[slot] = key;
      table[bucket].counts[slot]++;
      omp_unset_lock(&table[bucket].lock);
    }
  }
  double result = 0;
  for (int slot = 0; slot < SLOTS; slot++) result += (double)table[1].counts[slot];
  for (int i = 0; i < BUCKETS; i++) omp_destroy_lock(&table[i].lock);
  free(table);
  return result;
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    double (*run)(int);
  } kernels[] = {{"dense", dense}, {"grid", grid}, {"irregular", irregular}, {"atomics", atomics}, {"locks", locks}};
  for (size_t i = 0; argc == 3 && i < sizeof kernels / sizeof *kernels; i++)
    if (!strcmp(argv[1], kernels[i].name)) return printf("result %.9g\n", kernels[i].run(atoi(argv[2]))) < 0;
  fputs("usage: threaded dense|grid|irregular|atomics|locks ROUNDS\n", stderr);
  return 2;
}
