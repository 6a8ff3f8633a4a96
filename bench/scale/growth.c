// Loops whose cost under a checker easily grows faster than their length. Usage: growth KIND ROUNDS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, RECORD = 64, WRITABLE = PROT_READ | PROT_WRITE, EXECUTABLE = PROT_READ | PROT_EXEC };

static long grow_block(int rounds) {
  char *block = NULL;
  long sum = 0;
  for (size_t i = 0; i < (size_t)rounds; i++) {
    char *larger = realloc(block, (i + 1) * RECORD);
    if (!larger) exit(1);
    block = larger;
    memset(block + i * RECORD, (int)i, RECORD);
    sum += block[i / 2 * RECORD];
  }
  free(block);
  return sum;
}

// The libraries are ./plugin0.so and so on.
static long call_plugin(int number, int closes) {
  char name[32];
  snprintf(name, sizeof name, "./plugin%d.so", number);
  void *library = dlopen(name, RTLD_NOW);
  if (!library) exit(1);
  long result = ((long (*)(long))dlsym(library, "plugin"))(number + 1);
  if (closes) dlclose(library);
  return result;
}

static long load_many(int rounds) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) sum += call_plugin(i, 0);
  return sum;
}

static long load_again(int rounds) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) sum += call_plugin(0, 1);
  return sum;
}

static long patch(int rounds, int protects) {
  unsigned char *code = mmap(NULL, PAGE, WRITABLE | EXECUTABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED) exit(1);
  code[0] = 0xb8, code[5] = 0xc3; // mov eax, N; ret
  long sum = 0;
  for (int i = 0; i < rounds; i++) {
    if (protects) mprotect(code, PAGE, WRITABLE);
    memcpy(code + 1, &i, sizeof i);
    if (protects) mprotect(code, PAGE, EXECUTABLE);
    sum += ((int (*)(void))code)();
  }
  return sum;
}

static long patch_protected(int rounds) { return patch(rounds, 1); }
static long patch_writable(int rounds) { return patch(rounds, 0); }

static const struct {
  const char *name;
  long (*run)(int rounds);
} kinds[] = {{"realloc", grow_block},
             {"dlopen", load_many},
             {"dlclose", load_again},
             {"patch-protected", patch_protected},
             {"patch-writable", patch_writable}};

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv); // an MPI library watches the mappings too
  for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++)
    if (!strcmp(argv[1], kinds[i].name)) printf("result %ld\n", kinds[i].run(atoi(argv[2])));
  MPI_Finalize();
}
