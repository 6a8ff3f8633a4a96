#include "runtime/translator/cache.h"

enum { MAX_EXITS = 1 << 26, DATA_BYTES = 1 << 20 };

Exit *exit_table;
static uint32_t exit_count;

void cache_start(void) {
  exit_table = pages_map(MAX_EXITS * sizeof *exit_table);
  _Static_assert(EXIT_RESUME == EXIT_ID_RESUME, "assembly code leaves by this id");
  for (; exit_count < FIXED_EXITS; exit_count++) exit_table[exit_count].kind = (uint8_t)exit_count;
}

void cache_full(void) { rs_fail("the program has run more generated code than the code cache holds"); }

void *cache_allocate(size_t size) {
  static uint8_t *next, *end;
  size = round_up(size, sizeof(void *));
  if (size > (size_t)(end - next)) {
    next = pages_map(DATA_BYTES);
    end = next + DATA_BYTES;
  }
  next += size;
  return next - size;
}

Exit *exit_add(Exit exit) {
  if (exit_count == MAX_EXITS) cache_full();
  exit_table[exit_count] = exit;
  return &exit_table[exit_count++];
}
