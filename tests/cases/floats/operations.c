// check: ranks=0 flags=-O2 compiler=gcc,clang needs=translator expect=invalid-float
// Each NaN is made by another operation, travels another way, and arrives among NaNs that are harmless.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static
enum { CELLS = 64 };
static volatile double zero = 0, one = 1, huge = INFINITY;
static volatile float single_zero = 0;
static volatile long double long_zero = 0;
static volatile long kept;
static FILE *out;

APART double ratio(double a, double b) { return a / b; }

static void scalars(void) {
  double first = zero / zero; // <- here: invalid-float "0 / 0 gives a NaN, which reaches the program's output"
  double replaced = ratio(zero, zero);
  if (isnan(replaced)) replaced = NAN;
  fprintf(out, "%g\n", replaced);
  fprintf(out, "%g\n", fabs(3 * first + 1));
  fprintf(out, "%g\n", huge - huge);               // <- here: invalid-float "inf - inf"
  fprintf(out, "%a\n", single_zero * (float)huge); // <- here: invalid-float "inf"
  fprintf(out, "%g\n", fmax(ratio(huge, huge), 2));
  fprintf(out, "%g\n", ratio(zero, zero) + NAN);
}

static void library(void) {
  fprintf(out, "%g\n", sqrt(-2.5 * one));         // <- here: invalid-float "sqrt(-2.5)"
  fprintf(out, "%g\n", exp(log(-3 * one)));       // <- here: invalid-float "log(-3)"
  fprintf(out, "%g\n", sin(acos(one + 0x1p-52))); // <- here: invalid-float "acos(1.0000000000000002)"
  fprintf(out, "%g\n", pow(-8 * one, one / 4));   // <- here: invalid-float "pow(-8, 0.25)"
  fprintf(out, "%g\n", log10f(single_zero - 2));  // <- here: invalid-float "log10f(-2)"
  fprintf(out, "%g\n", fmod(one, zero));          // <- here: invalid-float "fmod(1, 0)"
  fprintf(out, "%Lg\n", logl(long_zero - 4));     // <- here: invalid-float "logl(-4)"
  double root = sqrt(-one);
  fprintf(out, "%g\n", root == root ? root : 0);
}

static void x87(void) {
  long double quotient = long_zero / long_zero; // <- here: invalid-float "0 / 0"
  volatile long double dropped = long_zero * huge;
  volatile double narrowed = (double)(quotient * 2 + 1);
  fprintf(out, "%g %d\n", narrowed, isnan(dropped));
  fprintf(out, "%Lg\n", (long double)huge - huge); // <- here: invalid-float "inf - inf"
}

APART void means(float *restrict mean, const float *sum, const float *weight) {
  for (int i = 0; i < CELLS; i++) {
    float quotient = sum[i] / weight[i];
    mean[i] = weight[i] > 0 ? quotient : NAN;
  }
}

APART void differences(float *restrict to, const float *a, const float *b) {
  for (int i = 0; i < CELLS; i++)
    to[i] = a[i] - b[i]; // <- here: invalid-float "-inf - -inf gives a NaN, which reaches a file"
}

APART void reverse(double *restrict to, const float *from) {
  for (int i = 0; i < CELLS; i++) to[i] = from[CELLS - 1 - i];
}

static void vectors(void) {
  float sum[CELLS] = {0}, weight[CELLS] = {0}, mean[CELLS], difference[CELLS];
  double wide[CELLS];
  means(mean, sum, weight);
  kept = write(fileno(out), mean, sizeof mean);
  sum[37] = weight[37] = (float)-huge;
  differences(difference, sum, weight);
  reverse(wide, difference);
  kept = write(fileno(out), wide, 26 * sizeof *wide);
  kept = write(fileno(out), wide + 27, (CELLS - 27) * sizeof *wide);
  fprintf(out, "%g\n", wide[25] + wide[27]);
  char *record = malloc(1 + sizeof wide);
  memcpy(record + 1, wide, sizeof wide);
  kept = write(fileno(out), record + 1, sizeof wide);
  free(record);
}

static void big_endian(void) {
  volatile double quotient = huge / huge; // <- here: invalid-float "inf / inf gives a NaN, which reaches a file"
  double value = quotient;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  bits = __builtin_bswap64(bits);
  fwrite(&bits, sizeof bits, 1, out);
}

static void integers(void) {
  kept = (int)(zero * huge) + 1;   // <- here: invalid-float "converted to a meaningless integer"
  kept = lround(asin(2 * one));    // <- here: invalid-float "asin(2)"
  kept = (long)(long_zero / zero); // <- here: invalid-float "converted to a meaningless integer"
  double guarded = ratio(zero, zero);
  kept = isnan(guarded) ? 0 : (long)guarded;
  kept = (int)huge;
}

int main(void) {
  out = tmpfile();
  scalars();
  library();
  x87();
  vectors();
  big_endian();
  integers();
  return fclose(out);
}
