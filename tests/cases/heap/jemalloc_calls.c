// check: ranks=0 flags=-O0,-ljemalloc needs=translator expect=invalid-write,invalid-free
// jemalloc's own calls mix with the standard ones, as its manual allows, and their blocks are checked.
#include <assert.h>
#include <jemalloc/jemalloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void use_own_arena(void) {
  unsigned arena;
  assert(!mallctl("arenas.create", &arena, &(size_t){sizeof arena}, NULL, 0));
  char *text = strcpy(mallocx(10, MALLOCX_ARENA(arena)), "kept");
  text = rallocx(text, 5000, MALLOCX_ARENA(arena));
  assert(sallocx(text, 0) >= 5000);
  text = realloc(text, 9000);
  assert(!strcmp(text, "kept"));
  free(text);
  free(mallocx(10, MALLOCX_ARENA(arena)));
}

int main(void) {
  free(mallocx(100, MALLOCX_ALIGN(64)));
  for (int i = 0; i < 5000; i++) sdallocx(memset(malloc(100), 1, nallocx(100, 0)), 100, 0);
  char *cells = mallocx(10, MALLOCX_ZERO);
  cells[0] = 7;
  cells = rallocx(cells, 300, MALLOCX_ZERO | MALLOCX_ALIGN(256));
  assert((uintptr_t)cells % 256 == 0 && cells[0] == 7 && !cells[9] && !cells[299]);
  memset(cells, 1, xallocx(cells, 301, 0, 0));
  use_own_arena();
  cells[300] = 1; // <- here: invalid-write "300-byte"
  dallocx(cells, 0);
  sdallocx(cells, 300, 0); // <- here: invalid-free
}
