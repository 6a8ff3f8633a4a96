// check: ranks=0 flags=-O0 compiler=gcc,clang needs=translator expect=invalid-read,invalid-write
// Even a first access is judged, and a member against its own size. Each fault follows the last legal access.
#include <alloca.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  int neighbours[12], count;
  double weight;
} Cell;

static int table[10], after_table[10];
static volatile int sink;

static void first_access(int n, size_t wide) {
  int before[8] = {0}, local[8] = {0}, after[8] = {0};
  sink = local[n - 1] + local[wide - 1] + before[0] + after[0];
  sink = local[n];     // <- here: invalid-read "local[8] is read, but dimension 1 of local[8] ends at 7"
  sink = local[n - 9]; // <- here: invalid-read "local[-1] is read"
  sink = local[wide];  // <- here: invalid-read "offset 32 of local"
  sink = table[wide + 1];
  sink = table[wide + 2]; // <- here: invalid-read "offset 40 of table"
}

static void member(Cell *cell, int n) {
  cell->neighbours[n - 1] = 1;
  cell->neighbours[n] = 1; // <- here: invalid-write "neighbours[12] is written"
}

static int sum(const int *values, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += values[i]; // <- here: invalid-read "offset 40 of after_table"
  return total;
}

static void on_the_stack(int n) {
  int varying[n];
  unsigned char *bytes = alloca(4 * n);
  memset(bytes, 1, 4 * n);
  memset(varying, 1, sizeof varying);
  for (int i = 0; i < n; i++) sink = varying[i];
  for (int i = 0; i <= n; i++) sink = varying[i]; // <- here: invalid-read "varying["
  for (int i = 0; i < 4 * n; i++) sink = bytes[i];
  for (int i = 0; i < 4 * n + 32; i++) sink = bytes[i]; // <- here: invalid-read "allocated on the stack"
}

static void ranges(size_t size) {
  static char name[8], spare[8];
  char wide[16] = "fifteen letters";
  memcpy(name, wide, size);
  memcpy(wide, name, size + 1); // <- here: invalid-read "memcpy reads 9 bytes at offset 0 of name"
  int ends[2];
  if (pipe(ends)) return;
  sink = (int)write(ends[1], spare, size);
  sink = (int)write(ends[1], spare, size + 1); // <- here: invalid-read "write reads 9 bytes"
}

int main(void) {
  Cell cell = {0};
  first_access(8, 8);
  member(&cell, 12);
  sink = sum(table, 10) + sum(after_table, 10);
  sink = sum(after_table, 11);
  on_the_stack(8);
  ranges(8);
}
