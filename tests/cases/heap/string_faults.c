// check: ranks=0 flags=-O0,-w,-fno-builtin needs=translator expect=invalid-read,invalid-write,overlap,uninit-use
// String routines are judged by the bytes that they logically touch, and copies carry definedness.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static volatile long sink;

static void out_of_bounds(void) {
  char *open = memcpy(malloc(5), "abcde", 5), *small = malloc(5), text[32] = "abcdefgh";
  wchar_t *wide = malloc(3 * sizeof *wide);
  sink = strlen(open);            // <- here: invalid-read "strlen"
  sink = strcmp(open, text);      // <- here: invalid-read "strcmp"
  sink = !memchr(open, 'z', 6);   // <- here: invalid-read "memchr"
  snprintf(text, 32, "%s", open); // <- here: invalid-read
  strcpy(small, "abcde");         // <- here: invalid-write "strcpy"
  strncpy(small, "a", 6);         // <- here: invalid-write "strncpy"
  memset(small, 0, 6);            // <- here: invalid-write "memset"
  strcat(small, "abcde");         // <- here: invalid-write "strcat"
  wcscpy(wide, L"abc");           // <- here: invalid-write "wcscpy"
  free(open);
  memmove(text, open, 1); // <- here: invalid-read "freed"
  free(small);
  free(wide);
}

static void overlapping(void) {
  char text[32] = "abcdefgh";
  memmove(text, text + 1, 8);
  memcpy(text, text, 8);
  memcpy(text, text + 8, 8);
  memcpy(text, text + 7, 8); // <- here: overlap "share 1 byte"
  strcpy(text, "abcdefgh");
  strcpy(text, text + 2); // <- here: overlap "strcpy"
}

static void undefined(void) {
  char *partly = malloc(64), copy[64], zeroes[64] = {0};
  size_t *length = malloc(sizeof *length);
  strcpy(partly, "abc");
  memcpy(copy, partly, 64);
  sink = strlen(copy) + (memcmp(copy, "abd.....", 8) < 0);
  sink = memcmp(copy + 3, zeroes, 2) != 0; // <- here: uninit-use "memcmp"
  memset(copy, 0, *length & 1);            // <- here: uninit-use "memset"
  partly = realloc(strcpy(partly, "abc"), 500);
  if (partly[2] == 'c') sink = 1;
  if (partly[400] == 'c') sink = 1; // <- here: uninit-use
  free(partly);
  free(length);
}

int main(void) {
  out_of_bounds();
  overlapping();
  undefined();
}
