// flags: -O2 -pthread -frounding-math
// The bits of NaNs, the exception flags and the traps are as they are natively, wherever the program looks at them.
#define _GNU_SOURCE
#include <fenv.h>
#include <immintrin.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile double zero, tiny = 0x1p-1060, fill = NAN, result;
static volatile long double long_zero, long_result;
static sigjmp_buf after_trap;

static void show(const char *when) {
  _Alignas(16) uint32_t state[128];
  fenv_t environment;
  uint64_t bits;
  double value = result;
  memcpy(&bits, &value, sizeof bits);
  _fxsave(state);
  fegetenv(&environment);
  printf("%s: %" PRIx64 " %x %x %x %x\n", when, bits, _mm_getcsr(), state[6], environment.__mxcsr,
         fetestexcept(FE_ALL_EXCEPT));
  feclearexcept(FE_ALL_EXCEPT);
}

static void *compute(void *when) {
  result = zero + 1;
  show(when);
  result = -(zero / zero);
  show(when);
  return NULL;
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  printf("signal %d, code %d, %x\n", signal, signal == SIGFPE ? info->si_code : 0,
         ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr);
  compute("in a handler");
  if (signal == SIGFPE) siglongjmp(after_trap, 1);
}

static void trap(int exception) {
  if (!sigsetjmp(after_trap, 1)) {
    feenableexcept(exception);
    result = zero / zero;
    result = 1 / zero;
  }
  fedisableexcept(exception);
  show("after a trap");
}

int main(void) {
  compute("first");
  result = fill < zero;
  show("compared");
  result = sqrt(zero - 1) + acos(zero + 2);
  show("libm");
  long_result = long_zero / long_zero;
  result = (double)long_result;
  show("x87");
  for (int i = 0; i < 600000; i++) result = i % 3 ? zero / zero : sin(i) * tiny;
  show("often");

  sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  result = zero + 1;
  raise(SIGUSR1);
  compute("after a signal");
  trap(FE_INVALID);
  trap(FE_DIVBYZERO);

  pthread_t thread;
  result = zero + 1;
  pthread_create(&thread, NULL, compute, "thread");
  pthread_join(thread, NULL);
  fflush(stdout);
  result = zero + 1;
  if (fork()) wait(NULL);
  compute("forked");
}
