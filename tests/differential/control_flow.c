// Ways in which a program leaves the straight path: threads, processes, coroutines, jumps and signals.
// flags: -O2 -pthread
// env: RANKSAN_DEBUG=inline-caches
#include <alloca.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa)) static
enum { STACK_BYTES = 1 << 16, THREADS = 6 };

static ucontext_t caller, coroutine;
OPAQUE void count_up(void) {
  for (volatile int own = 1; own < 4; own++) {
    printf("coroutine at %d\n", own);
    swapcontext(&coroutine, &caller);
  }
}

OPAQUE void alternate(char *stack) {
  volatile int kept = 42;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){stack, 0, STACK_BYTES};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, count_up, 0);
  for (int turn = 0; turn < 4; turn++) swapcontext(&caller, &coroutine);
  printf("the caller still has %d\n", kept);
}

static void coroutines(void) {
  static char in_data[STACK_BYTES];
  char in_frame[STACK_BYTES], *on_heap = malloc(STACK_BYTES);
  char *low = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  alternate(in_data);
  alternate(in_frame);
  alternate(on_heap);
  alternate(low);
  free(on_heap);
}

static sigjmp_buf way_out;
OPAQUE int descend(int depth) {
  volatile char *room = memset(alloca(100 + depth), depth, 100);
  if (!depth) siglongjmp(way_out, 7);
  return descend(depth - 1) + room[5];
}

static void leave_by_jump(int signal) { siglongjmp(way_out, signal); }

static void jumps(void) {
  int *volatile nowhere = NULL;
  void (*volatile no_code)(void) = (void (*)(void)) & way_out;
  volatile int zero = 0, faults = 0;
  int reason = sigsetjmp(way_out, 1);
  printf("arrived with %d\n", reason);
  if (!reason) descend(50);
  signal(SIGSEGV, leave_by_jump), signal(SIGFPE, leave_by_jump), signal(SIGTRAP, leave_by_jump);
  switch (faults++) {
  case 0: printf("%d\n", *nowhere); break;
  case 1: printf("%d\n", faults / zero); break;
  case 2: no_code(); break;
  case 3: __asm__ volatile("int3"); break;
  default: signal(SIGSEGV, SIG_DFL);
  }
}

static int ends[2];
static void write_byte(int signal) { (void)!write(ends[1], &(char){(char)signal}, 1); }

static void interrupted_calls(void) {
  if (pipe(ends)) exit(2);
  for (int flags = 0; flags <= SA_RESTART; flags += SA_RESTART) {
    char byte = 0;
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_byte, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL);
    ssize_t got = read(ends[0], &byte, 1);
    if (got < 0 && errno == EINTR && !flags) got = read(ends[0], &byte, 1);
    printf("read %zd byte: %d\n", got, byte);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    raise(SIGALRM);
    sigset_t none;
    sigemptyset(&none);
    printf("suspended: %d\n", sigsuspend(&none));
    printf("then read %zd\n", read(ends[0], &byte, 1));
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
  }
}

static __thread long own_total;
static long shared_total;
static void *add_up(void *limit) {
  for (long i = 0; i < (long)limit; i++) own_total += i, __atomic_fetch_add(&shared_total, 1, __ATOMIC_RELAXED);
  return (void *)own_total;
}

static void note_cancelled(void *flag) { *(int *)flag = 1; }
static void *wait_for_ever(void *flag) {
  pthread_cleanup_push(note_cancelled, flag);
  for (;;) pause();
  pthread_cleanup_pop(0);
}

static void threads(void) {
  for (int round = 0; round < 20; round++) {
    pthread_t workers[THREADS];
    void *result;
    for (long i = 0; i < THREADS; i++) pthread_create(&workers[i], NULL, add_up, (void *)(1000 * i));
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i], &result);
    if (round == 19) printf("%ld and %ld\n", (long)result, shared_total);
  }
  pthread_t sleeper;
  int cancelled = 0;
  pthread_create(&sleeper, NULL, wait_for_ever, &cancelled);
  usleep(10000);
  pthread_cancel(sleeper);
  pthread_join(sleeper, NULL);
  printf("cancelled: %d\n", cancelled);
}

static void processes(void) {
  int status;
  fflush(stdout);
  pid_t child = fork();
  if (!child) _exit((int)(long)add_up((void *)5));
  waitpid(child, &status, 0);
  printf("forked: %d\n", WEXITSTATUS(status));
  printf("spawning nothing: %d\n",
         posix_spawn(&child, "/nothing", NULL, NULL, (char *[]){"nothing", NULL}, (char *[]){NULL}));
  fflush(stdout);
  printf("shell: %d\n", WEXITSTATUS(system("exit 3")));
}

// The processor's own flags and odd branches.
static void rare_instructions(void) {
  char text[] = "abcdef", *from = text + 3, *to = text + 5;
  long count = 4, sum = 0;
  __asm__ volatile("std; rep movsb; cld" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
  count = 5;
  __asm__ volatile("1: add %%rcx, %0; loop 1b; jrcxz 2f; neg %0; 2:" : "+r"(sum), "+c"(count));
  void *frames[8];
  printf("%s %ld %d\n", text, sum, backtrace(frames, 8) > 2);
}

int main(void) {
  coroutines();
  jumps();
  interrupted_calls();
  threads();
  processes();
  rare_instructions();
}
