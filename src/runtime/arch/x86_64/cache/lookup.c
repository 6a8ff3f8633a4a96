// The tables that indirect branches look their targets up in.
#include "runtime/arch/x86_64/cache/chunks.h"
#include <sys/mman.h>

enum { LOOKUP_ENTRIES = 1 << 16 };

const uint8_t **lookup_tables[LOOKUP_KINDS];

void lookup_start(void) {
  // The top is out of reach of most offsets from a null pointer, but a huge static array may lie there.
  static const uintptr_t places[] = {0x7fe00000, 0x80000};
  const size_t bytes = COUNT_OF(lookup_tables) * LOOKUP_ENTRIES * sizeof(void *);
  long start = -1;
  for (size_t i = 0; i < COUNT_OF(places) && syscall_failed(start); i++)
    start = RAW_SYSCALL(SYS_mmap, places[i], bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
  if (syscall_failed(start)) rs_fail("there is no room below 2 GB for the translator's tables");
  pages_note_own((Range){(uintptr_t)start, bytes});
  for (size_t kind = 0; kind < LOOKUP_KINDS; kind++)
    lookup_tables[kind] = (const uint8_t **)start + kind * LOOKUP_ENTRIES;
  lookup_forget_all();
}

void lookup_forget_all(void) {
  const Chunk *chunk = chunk_for((uintptr_t)lookup_start);
  for (LookupKind kind = 0; kind < LOOKUP_KINDS; kind++)
    for (uintptr_t pc = 0; pc < LOOKUP_ENTRIES; pc++) lookup_remember(kind, pc, chunk->missed[kind]);
}

void lookup_remember(LookupKind kind, uintptr_t pc, const uint8_t *code) {
  __atomic_store_n(&lookup_tables[kind][(uint16_t)pc], code, __ATOMIC_RELEASE);
}

void lookup_forget(LookupKind kind, uintptr_t pc, const uint8_t *code) {
  if (lookup_tables[kind][(uint16_t)pc] == code)
    lookup_remember(kind, pc, chunk_holding((uintptr_t)code)->missed[kind]);
}
