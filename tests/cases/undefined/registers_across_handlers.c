// check: ranks=0 flags=-O0 needs=translator expect=uninit-use
// A register stays undefined while handlers come and go, and what a handler reads or sets is defined.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, ABANDONED = 3 };
static volatile long sink;
static long *unset, *page;
static sigjmp_buf way_out;

static long through_general(long value) {
  __asm__ volatile("int3" : "+a"(value));
  return value;
}

static long through_vector(long value) {
  __asm__ volatile("int3" : "+x"(value));
  return value;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *)) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
}
#define HANDLER(name) static void name(int signal, siginfo_t *info, void *context)
#define SAVED(name) ((ucontext_t *)context)->uc_mcontext.gregs[REG_##name]

HANDLER(look) {
  if (SAVED(RAX)) sink = 1;
}
HANDLER(leave) { siglongjmp(way_out, 1); }
HANDLER(nest) {
  handle(SIGTRAP, leave);
  for (volatile int i = 0; i < ABANDONED; i++)
    if (!sigsetjmp(way_out, 1)) through_general(*unset);
}
HANDLER(set_general) { SAVED(RAX) = 7; }
HANDLER(set_vector) { *(long *)((ucontext_t *)context)->uc_mcontext.fpregs->_xmm = 7; }
HANDLER(repair) { mprotect(page, PAGE, PROT_READ | PROT_WRITE); }

int main(void) {
  unset = malloc(sizeof *unset);
  page = aligned_alloc(PAGE, PAGE);
  for (int round = 0; round < 20; round++) {
    handle(SIGTRAP, nest);
    if (through_general(round)) sink = 1;
  }
  handle(SIGTRAP, nest);
  if (through_general(*unset)) sink = 1; // <- here
  handle(SIGTRAP, look);
  if (through_general(*unset)) sink = 1; // <- here
  if (through_vector(*unset)) sink = 1;  // <- here
  handle(SIGTRAP, set_general);
  if (through_general(*unset)) sink = 1;
  handle(SIGTRAP, set_vector);
  if (through_vector(*unset)) sink = 1;

  handle(SIGSEGV, repair);
  mprotect(page, PAGE, PROT_NONE);
  long loaded = (long)page, held = *unset;
  __asm__ volatile("mov (%0), %0" : "+r"(loaded), "+r"(held) : : "memory");
  if (loaded) sink = 1; // <- here: uninit-use "branch"
  if (held) sink = 1;   // <- here
  free(unset), free(page);
}
