// check: ranks=0 flags=-O0,-pthread needs=real-pages expect=memory-leak
// Shifted, unaligned and tagged pointers keep their blocks, and hide no neighbour that is lost.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct __attribute__((packed)) {
  char tag;
  void *text;
} Packed;
typedef struct {
  double values[40];
} Cell;

static double *from_one, **matrix, *slabs[3], *large, *end, *with_base[2];
static double *plain, *from_seventy, *grid, *rows[4], *padded, *past_ghosts;
static Cell *first_cells, *cells;
static Packed header, *records;
static uintptr_t tagged;
static char words[][8] = {"matrix", "energy"}; // each looks like an address near the heap

static void keep(void) {
  from_one = (double *)calloc(100, sizeof(double)) - 1;
  matrix = (double **)calloc(5, sizeof *matrix) - 1;
  for (int row = 1; row <= 5; row++) matrix[row] = (double *)calloc(7, sizeof(double)) - 1;
  for (int i = 0; i < 3; i++) slabs[i] = (double *)calloc(302, sizeof(double)) - (5 * 300 - 1);
  large = (double *)calloc(1 << 17, sizeof(double)) - (3 << 17);
  end = (double *)calloc(50, sizeof(double)) + 50;
  first_cells = calloc(4, sizeof(Cell));
  cells = (Cell *)calloc(4, sizeof(Cell)) - 1; // into the block before
  plain = calloc(401, sizeof(double));
  from_seventy = (double *)calloc(401, sizeof(double)) - 70; // likewise
  header.text = malloc(20);
  records = calloc(40000, sizeof *records);
  for (int i = 0; i < 40000; i++) records[i].text = malloc(1);
  tagged = (uintptr_t)malloc(24) | 0xbeefUL << 48;
  FILE *file = tmpfile();
  if (ftruncate(fileno(file), 4096)) abort();
  *(void **)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0) = malloc(25);
}

static void lose(void) {
  with_base[0] = calloc(200, sizeof(double));
  with_base[1] = with_base[0] - 1;
  (void)!calloc(200, sizeof(double)); // <- here: "1600 bytes in 1 block"
  (void)!calloc(100, sizeof(double)); // <- here: "800 bytes in 1 block"
  header.text = malloc(21);           // <- here: "21 bytes in 1 block"
}

static void lose_beside_inner_pointers(void) {
  grid = calloc(4 * 150, sizeof(double));
  for (int row = 0; row < 4; row++) rows[row] = grid + row * 150;
  padded = calloc(600, sizeof(double));
  past_ghosts = padded + 2;
  (void)!calloc(600, sizeof(double)); // <- here: "4800 bytes in 1 block"
}

static void *lose_in_thread(void *unused) {
  void *volatile scratch = malloc(26); // <- here: "26 bytes in 1 block"
  return scratch ? unused : words;
}

int main(void) {
  pthread_t thread;
  keep();
  void *kept = header.text;
  lose();
  lose_beside_inner_pointers();
  header.text = kept;
  return pthread_create(&thread, NULL, lose_in_thread, NULL) || pthread_join(thread, NULL);
}
