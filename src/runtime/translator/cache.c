#include "runtime/translator/cache.h"

enum { MAX_EXITS = 1 << 26 };
static const size_t DATA_BYTES = 1ULL << 32;

Exit *exit_table;
static uint32_t exit_count;
static uint8_t *data;
static size_t data_used;

void cache_start(void) {
  exit_table = pages_map(MAX_EXITS * sizeof *exit_table);
  _Static_assert(EXIT_RESUME == EXIT_ID_RESUME, "assembly code leaves by this id");
  for (; exit_count < FIXED_EXITS; exit_count++) exit_table[exit_count].kind = (uint8_t)exit_count;
}

void cache_full(void) { rs_fail("the program has run more generated code than the code cache holds"); }

void *cache_allocate(size_t size) {
  size = round_up(size, sizeof(void *));
  if (!data) data = pages_map(DATA_BYTES);
  if (size > DATA_BYTES - data_used) cache_full();
  data_used += size;
  return data + data_used - size;
}

void cache_empty(void) {
  memset(data, 0, data_used);
  data_used = 0;
  exit_count = FIXED_EXITS;
}

Exit *exit_add(Exit exit) {
  if (exit_count == MAX_EXITS) cache_full();
  exit_table[exit_count] = exit;
  return &exit_table[exit_count++];
}
