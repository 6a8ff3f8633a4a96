// Dies in the way that its argument names. The comment on a line is the name of the way that must be blamed on it.
#include <assert.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include <emmintrin.h>
#define store_aligned(to) (*(__m128i *)(to) = (__m128i){1, 2})
#else
#define store_aligned(to) __asm__ volatile("ldxp x0, x1, [%0]" : : "r"(to) : "x0", "x1")
#endif

static const char *way;
static int is(const char *name) { return !strcmp(way, name); }

static int recurse(int depth) { return recurse(depth + 1) + 1; } // recursion thread-recursion
static void *recurse_in_thread(void *unused) { return (char *)unused + recurse(0); }

static void use_huge_frame(void) {
  volatile char cells[64 << 20];
  cells[0] = 1; // huge-frame
}

static void overrun_local(size_t size) {
  char name[8];
  memset(name, 'A', size);
} // smashed

// As the handlers of Fortran's runtime and of MPI libraries do.
static void print_and_raise(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(int argc, char **argv) {
  way = argv[argc - 1];
  int *volatile null = NULL, *volatile wild = (int *)0xdeadbeefdeadbeef, *volatile unmapped = (int *)0x123456789a0;
  void (*volatile no_function)(void) = NULL, (*volatile wild_function)(void) = (void (*)(void))wild;
  char *volatile literal = "text", *volatile block = calloc(64, 1);
  volatile int zero = 0, result = 0;
  volatile double nothing = 0;
  pthread_t thread;

  if (is("null-read")) result = null[2];                                       // null-read
  if (is("null-in-libc")) result = atoi((char *)null);                         // null-in-libc
  if (is("wild-write")) *wild = 1;                                             // wild-write
  if (is("unmapped-read")) result = *unmapped;                                 // unmapped-read
  if (is("literal")) literal[1] = 'a';                                         // literal
  if (is("null-call")) no_function();                                          // null-call
  if (is("wild-call")) wild_function();                                        // wild-call
  if (is("misaligned")) store_aligned(block + 4);                              // misaligned
  if (is("assertion")) assert(zero);                                           // assertion
  if (is("division")) result = argc / zero;                                    // division
  if (is("trap")) __builtin_trap();                                            // trap
  if (is("float") && feenableexcept(FE_DIVBYZERO) >= 0) nothing = 1 / nothing; // float
  if (is("handled") && signal(SIGSEGV, print_and_raise) != SIG_ERR) *null = 1; // handled
  if (is("short-file")) {
    unsigned char *mapped = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    result = *mapped; // short-file
  }
  if (is("smashed")) overrun_local(zero + 64);
  if (is("recursion")) recurse(0);
  if (is("huge-frame")) use_huge_frame();
  if (is("thread-recursion") && !pthread_create(&thread, NULL, recurse_in_thread, NULL)) pthread_join(thread, NULL);
  free(block);
  return result;
}
