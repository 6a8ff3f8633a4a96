// flags: -O3 -march=native
// Loops that get range tests, with many streams, few free registers, and steps of every kind. Signals arrive meanwhile.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

enum { N = 20000, ARRAYS = 9, CALLS = 300 };
typedef unsigned long Number;
static Number *arrays[ARRAYS], in_data[N];
static int indices[N];

#define LOOP(name, round) \
  __attribute__((noipa)) static Number name(Number *restrict a, const Number *b, const Number *c, long n, long s) { \
    const Number *d = arrays[3], *e = arrays[4], *f = arrays[5], *g = arrays[6], *h = arrays[7], *k = arrays[8]; \
    Number sum = 0; \
    for (long i = 0; i < n; i++) round; \
    return sum + *b + *c + *d + *e + *f + *g + *h + *k + a[s & 7]; \
  }
LOOP(many, a[i] += b[i] + c[i + 1] * d[i] + (e[i] ^ f[i + 2]) + g[i] * h[i] + k[i])
LOOP(downwards, a[n - i] = b[i] + c[2 * (n - i)])
LOOP(odd_steps, sum += (a[3 * i] ^= b[5 * i] + c[7 * i + 1]))
LOOP(strided, a[N / 2 + i * s] += b[N / 2 + i * s] * c[i] + d[N / 2 - i * s])
LOOP(gathered, sum = sum * 3 + (a[indices[i]] += b[indices[i + 1]] + in_data[i]))
LOOP(chased, sum = b[(sum + i) % N] / (c[i] | 1))

static void ignore(int number) { (void)number; }

int main(void) {
  static __typeof__(many) *const loops[] = {many, downwards, odd_steps, strided, gathered, chased};
  signal(SIGALRM, ignore);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  for (int i = 0; i < ARRAYS; i++) arrays[i] = malloc(N * sizeof(Number));
  for (int i = 0; i < ARRAYS * N; i++) arrays[i / N][i % N] = in_data[i % N] = indices[i % N] = rand() % N;
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    Number sum = 0;
    for (int call = 0; call < CALLS; call++) {
      long stride = rand() % 7 - 3, rounds = rand() % (N / 8);
      sum += loops[which](arrays[0], arrays[1], arrays[2], rounds, stride);
    }
    for (int i = 0; i < N; i++) sum = sum * 31 + arrays[0][i];
    printf("%lx\n", sum);
  }
}
