// check: ranks=0 flags=-O0 expect=clean
// A signal that the processor can raise waits while it is blocked, like any other.
#include <assert.h>
#include <signal.h>
#include <stddef.h>

static volatile int entered, depth, deepest;

static void raise_twice_more(int number) {
  if (++depth > deepest) deepest = depth;
  if (++entered < 3) raise(number);
  depth--;
}

int main(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGFPE);
  signal(SIGFPE, raise_twice_more);
  sigprocmask(SIG_BLOCK, &set, NULL);
  raise(SIGFPE);
  assert(!entered);
  sigprocmask(SIG_UNBLOCK, &set, NULL);
  assert(entered == 3 && deepest == 1);
}
