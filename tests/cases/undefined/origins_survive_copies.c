// check: ranks=0 flags=-O0 needs=translator expect=uninit-use
// Undefined bytes keep their place and their origin through copies, overlapping moves and realloc. The marks on
// allocations and declarations are met by the origins of the findings.
#include <stdlib.h>
#include <string.h>

static volatile int sink;
static volatile size_t five_cells = 5 * sizeof(int);

static void shift_up_and_down(void) {
  int *cells = malloc(8 * sizeof *cells); // <- here
  for (int i = 0; i < 8; i++)
    if (i != 2) cells[i] = i;
  memmove(cells + 1, cells, five_cells);
  if (cells[2] || cells[4]) sink = 1;
  if (cells[3]) sink = 2; // <- here
  memmove(cells, cells + 2, five_cells);
  if (cells[3] > cells[2]) sink = 3;
  if (cells[1]) sink = 4; // <- here
  free(cells);
}

static void copy_to_heap(const int *cells, int *copy) { memcpy(copy, cells, five_cells); }

static int *from_a_frame_that_ends(void) {
  int half_set[5], *copy = calloc(5, sizeof *copy);
  half_set[0] = 1;
  copy_to_heap(half_set, copy); // <- here
  return copy;
}

int main(void) {
  shift_up_and_down();
  int *cells = realloc(from_a_frame_that_ends(), 1 << 20);
  if (cells[0]) sink = 5;
  if (cells[4]) sink = 6; // <- here
  free(cells);
}
