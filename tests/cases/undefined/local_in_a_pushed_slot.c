// check: ranks=0 flags=-O2 compiler=gcc,clang needs=translator expect=uninit-use
// clang allocates eight bytes of locals by pushing a register. A push that passes an argument stays defined.
#include <stdio.h>

#define OPAQUE __attribute__((noinline))

OPAQUE void look_up(int key, void *found, size_t size) {
  if (key > 5) __builtin_memset(found, 1, size);
  __asm__ volatile("" : : "r"(found) : "memory");
}

OPAQUE void unset_int(int key) {
  int found;
  look_up(key, &found, sizeof found);
  if (found) puts("found"); // <- here
}

OPAQUE int unset_long(int key) {
  long found;
  look_up(key, &found, sizeof found);
  if (found == 7) puts("seven"); // <- here
  return key;
}

OPAQUE void set_int(int key) {
  int found;
  look_up(key + 9, &found, sizeof found);
  if (found) puts("found");
}

OPAQUE long seventh(long a, long b, long c, long d, long e, long f, long g) {
  if (g == 99) printf("%ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f);
  return g;
}

OPAQUE long passes_seven(long a, long b, long c, long d, long e, long f) {
  return seventh(a, b, c, d, e, f, a * b) + 1;
}

int main(int argc, char **argv) {
  for (int round = 0; round < 50; round++) {
    unset_int(argc);
    unset_long(argc);
    set_int(argc);
    passes_seven(argc, round, 1, 2, 3, (long)argv);
  }
}
