// check: ranks=0 flags=-O1,-fopenmp,-mavx512f,-mavx512vl needs=avx512f,avx512vl compiler=gcc,clang expect=data-race
// One thread writes the odd elements of each row. The other uses the even ones, and on marked lines an odd one too.
#include <immintrin.h>
#include <omp.h>
#include <unistd.h>

enum { LANES = 8, ROWS = 7 };
double loaded[LANES], stored[LANES], by_signs[LANES], gathered[LANES], scattered[LANES], low[LANES], high[LANES];
double *contested[ROWS] = {loaded, stored, by_signs, gathered, scattered, low, high}, own[LANES];
int even = 0x55, six = 6;

#define KEEP(vector) __asm__ volatile("" : : "v"(vector) : "memory")
#define SHUFFLE(instruction, row, out) \
  __asm__("vmovupd (%0), %%xmm0; " instruction " 16(%0), %%xmm0, %%xmm0; vmovupd %%xmm0, (%1)" \
          : \
          : "r"(row), "r"(&out) \
          : "xmm0", "memory")

__attribute__((noinline)) static void use_lanes(double *row[ROWS]) {
  __m256d ones = _mm256_set1_pd(1);
  __m128d pair;
  KEEP(_mm512_maskz_loadu_pd(even, row[0]));
  KEEP(_mm512_maskz_loadu_pd(even | 8, row[0])); // <- here: data-race
  _mm512_mask_storeu_pd(row[1], even, _mm512_set1_pd(six));
  _mm512_mask_storeu_pd(row[1], even | 128, _mm512_set1_pd(even)); // <- here: data-race
  _mm256_maskstore_pd(row[2], _mm256_set_epi64x(0, -1, six, -1), ones);
  _mm256_maskstore_pd(row[2], _mm256_set_epi64x(0, -1, -six, -1), ones); // <- here: data-race
  KEEP(_mm256_i32gather_pd(row[3], _mm_set_epi32(six, 4, 2, 0), 8));
  KEEP(_mm256_i32gather_pd(row[3] + 4, _mm_set_epi32(-3, six - 4, -2, 0), 8)); // <- here: data-race
  _mm256_mask_i32scatter_pd(row[4], six, _mm_set_epi32(7, 6, 0, 1), ones, 8);
  _mm256_mask_i32scatter_pd(row[4], six | 8, _mm_set_epi32(7, 6, 0, 1), ones, 8); // <- here: data-race
  SHUFFLE("vunpcklpd", row[5], pair);
  SHUFFLE("vunpckhpd", row[6], pair); // <- here: data-race
}

int main(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    for (int i = 1; i < ROWS * LANES; i += 2) contested[i / LANES][i % LANES] = i; // <- here
  } else {
    // After its first run, a shuffled load is translated again.
    use_lanes((double *[ROWS]){own, own, own, own, own, own, own});
    usleep(100000);
    use_lanes(contested);
  }
}
