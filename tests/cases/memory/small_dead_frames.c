// check: ranks=0 flags=-O0 needs=translator expect=invalid-read,invalid-write
// A frame that has just died lies within the red zone. A leaf that really keeps an array there is in order.
#include <stdio.h>

static int *identity(int *pointer) { return pointer; }

static int *own_local(void) {
  int local = 1;
  return identity(&local);
}

static int leaf_with_array(int n) {
  int cells[8], *cell = cells;
  for (int i = 0; i < 8; i++) cell[i] = n + i;
  return cell[n % 8];
}

int main(int argc, char **argv) {
  (void)argv;
  printf("%d\n", leaf_with_array(argc));
  int *dead = own_local();
  int value = *dead; // <- here: invalid-read
  dead = own_local();
  *dead = value; // <- here: invalid-write
}
