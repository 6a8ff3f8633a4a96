// flags: -O2 -pthread
// Code that is patched so often that the cache must be flushed, beside threads that patch, compute and sleep.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PATCHES = 100000, MOST_GROWTH_MB = 40 };

static atomic_bool done;

static unsigned char *writable_code(void) {
  void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) exit(77);
  return page;
}

// The first version overwrites %r8 and the flags, and the second reads them.
static long reads_what_older_code_overwrote(void) {
  static const unsigned char overwrites[] = {0x41, 0xb8, 1, 0, 0, 0, 0x31, 0xc0, 0xc3}; // mov r8d, 1; xor eax, eax
  static const unsigned char reads[] = {0x49, 0x83, 0xd0, 0, 0x4c, 0x89, 0xc0, 0xc3};   // adc r8, 0; mov rax, r8
  static const unsigned char caller[] = {0x49, 0x89, 0xf8, 0xf9, 0xeb, 10};             // mov r8, rdi; stc; jmp
  unsigned char *code = writable_code();
  long sum = 0;
  memcpy(code, caller, sizeof caller);
  for (long round = 0; round < 6; round++) {
    memcpy(code + 16, round % 2 ? reads : overwrites, round % 2 ? sizeof reads : sizeof overwrites);
    sum = 100 * sum + ((long (*)(long))code)(round);
  }
  return sum;
}

static void *patch(void *sum) {
  unsigned char *code = writable_code();
  code[0] = 0xb8, code[5] = 0xc3; // mov eax, N; ret
  for (int i = 0; i < PATCHES; i++) {
    memcpy(code + 1, &i, sizeof i);
    *(long *)sum += ((int (*)(void))code)();
  }
  return NULL;
}

static void *compute(void *wrong) {
  char text[32];
  for (int i = 0; !done; i++) *(long *)wrong += snprintf(text, sizeof text, "%d", i) && atoi(text) != i;
  return NULL;
}

static void *wait_for_byte(void *pipe_ends) { return (void *)read(*(int *)pipe_ends, &(char){0}, 1); }

static long resident_mb(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || fscanf(file, "%*d %ld", &pages) != 1) exit(77);
  fclose(file);
  return pages * PAGE >> 20;
}

int main(void) {
  printf("%ld\n", reads_what_older_code_overwrote());
  long sums[2] = {0, 0}, wrong = 0, before = resident_mb();
  int pipe_ends[2];
  if (pipe(pipe_ends)) return 77;
  pthread_t patcher, computer, sleeper;
  pthread_create(&sleeper, NULL, wait_for_byte, pipe_ends);
  pthread_create(&computer, NULL, compute, &wrong);
  pthread_create(&patcher, NULL, patch, &sums[0]);
  patch(&sums[1]);
  pthread_join(patcher, NULL);
  done = 1;
  close(pipe_ends[1]);
  pthread_join(computer, NULL);
  pthread_join(sleeper, NULL);
  printf("%ld %ld, %ld wrong, %s\n", sums[0], sums[1], wrong,
         resident_mb() - before > MOST_GROWTH_MB ? "grew" : "small");
}
