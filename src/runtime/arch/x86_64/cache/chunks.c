#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/shadow/shadow.h"
#include <sys/mman.h>

enum {
  HOT_BYTES = 8 << 20,
  COLD_BYTES = 24 << 20, // half is kept for constants, and the stubs that links add later
  CHUNK_BYTES = HOT_BYTES + COLD_BYTES,
  TRACE_ROOM = 256 << 10,
  SCRATCH_BYTES = 64, // a cache line of its own
  MAX_CHUNKS = 128,
  NEAR = 3 << 29, // leaves a module half a gigabyte of its own
};

static Chunk chunks[MAX_CHUNKS];
static size_t chunk_count;

static void emit_leave(Emitter *e, uint32_t id) {
  STORE_CONSTANT(e, 4, CPU(exit), (int32_t)id);
  JUMP_THROUGH(e, CPU(leave));
}

Exit *emit_exit(Emitter *e, Exit exit) {
  Exit *added = exit_add(exit);
  emit_exit_again(e, added);
  return added;
}

void emit_exit_again(Emitter *e, const Exit *exit) { emit_leave(e, exit_id(exit)); }

uint8_t *emit_link_stub(uintptr_t pc, EntryPoint entry) {
  Emitter *cold = &chunk_for(pc)->cold;
  uint8_t *stub = cold->at;
  emit_exit(cold, (Exit){.kind = EXIT_LINK, .pc = pc, .entry = (uint8_t)entry});
  return stub;
}

static bool is_near(const uint8_t *start, uintptr_t pc) { return (uintptr_t)start - pc + NEAR < 2ULL * NEAR; }

static uint8_t *map_chunk(uintptr_t address) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
  long result = RAW_SYSCALL(SYS_mmap, address, CHUNK_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
  return syscall_failed(result) ? NULL : (uint8_t *)result;
}

// The kernel's own choice is near the libraries. For the executable, go below it, or far above if there is no below,
// so that its break can still grow.
static uint8_t *map_chunk_near(uintptr_t pc) {
  uint8_t *start = map_chunk(0);
  if (!start || is_near(start, pc)) return start;
  RAW_SYSCALL(SYS_munmap, start, CHUNK_BYTES);
  for (uintptr_t distance = NEAR - 2 * CHUNK_BYTES; distance >= CHUNK_BYTES; distance -= CHUNK_BYTES) {
    uintptr_t base = round_down(pc, CHUNK_BYTES);
    if ((start = map_chunk(base > NEAR ? base - distance : base + distance))) return start;
  }
  return NULL;
}

static void emit_missed(Emitter *e, LookupKind kind) {
  static const int target_at[] = {[LOOKUP_RETURN] = 0, [LOOKUP_JUMP] = TARGET_AT, [LOOKUP_CALL] = TARGET_AT + 16};
  if (kind == LOOKUP_RETURN) STORE(e, 8, CPU(spill), RCX);
  LOAD(e, 8, RCX, at(RSP, target_at[kind]));
  STORE(e, 8, CPU(target), RCX);
  emit_leave(e, EXIT_RETURN_MISSED + kind);
}

static Chunk *chunk_new(uint8_t *start) {
  if (chunk_count == MAX_CHUNKS || !start) cache_full();
  pages_note_own((Range){(uintptr_t)start, CHUNK_BYTES});
  Chunk *chunk = &chunks[chunk_count];
  *chunk = (Chunk){start, {start}, {start + HOT_BYTES}, (uint64_t *)(start + CHUNK_BYTES), .missed = {0}};
  for (unsigned i = 0; i < COUNT_OF(chunk->recoveries); i++)
    chunk->recoveries[i].list = pages_map(HOT_BYTES * sizeof(RecoveryEntry));
  chunk->shadow_bit = chunk_constant(chunk, 1ULL << SHADOW_BIT);
  chunk->scratch = chunk->cold.at;
  chunk->cold.at += SCRATCH_BYTES;
  chunk->popped_and_missed = chunk->cold.at;
  PUSH(&chunk->cold, reg(RCX));
  for (unsigned kind = LOOKUP_RETURN; kind < COUNT_OF(chunk->missed); kind++) {
    chunk->missed[kind] = chunk->cold.at;
    emit_missed(&chunk->cold, kind);
  }
  chunk->cold_kept = chunk->cold.at;
  __atomic_store_n(&chunk_count, chunk_count + 1, __ATOMIC_RELEASE);
  return chunk;
}

// The pages are kept, since they will soon be filled again.
void code_memory_empty(void) {
  for (Chunk *chunk = chunks; chunk < chunks + chunk_count; chunk++) {
    chunk->hot.at = chunk->start;
    chunk->cold.at = chunk->cold_kept;
    chunk->constants = (uint64_t *)chunk->shadow_bit;
    chunk->recoveries[0].count = chunk->recoveries[1].count = 0;
  }
}

static bool has_room(const Chunk *chunk) {
  return chunk->hot.at + TRACE_ROOM < chunk->start + HOT_BYTES &&
         chunk->cold.at + TRACE_ROOM < chunk->start + HOT_BYTES + COLD_BYTES / 2;
}

Chunk *chunk_for(uintptr_t pc) {
  static uintptr_t crowded = UINTPTR_MAX; // a neighbourhood that has no room for a chunk
  Chunk *far = NULL;
  for (Chunk *chunk = chunks; chunk < chunks + chunk_count; chunk++) {
    if (!has_room(chunk)) continue;
    if (is_near(chunk->start, pc)) return chunk;
    far = chunk;
  }
  uint8_t *start = pc / NEAR == crowded ? NULL : map_chunk_near(pc);
  if (start) return chunk_new(start);
  crowded = pc / NEAR;
  return far ? far : chunk_new(map_chunk(0));
}

Chunk *chunk_holding(uintptr_t address) {
  for (size_t i = __atomic_load_n(&chunk_count, __ATOMIC_ACQUIRE); i--;)
    if (address - (uintptr_t)chunks[i].start < CHUNK_BYTES) return &chunks[i];
  return NULL;
}

const uint64_t *chunk_constant(Chunk *chunk, uint64_t value) {
  *--chunk->constants = value;
  return chunk->constants;
}

void recovery_add(Chunk *chunk, const Emitter *e, RecoveryEntry recovery) {
  RecoveryList *recoveries = &chunk->recoveries[e == &chunk->cold];
  recovery.offset = (uint32_t)(e->at - chunk->start);
  size_t count = recoveries->count;
  const RecoveryEntry *last = &recoveries->list[count ? count - 1 : 0];
  if (count && recovery.verbatim && last->verbatim && recovery.relies_on_trap == last->relies_on_trap &&
      recovery.pc - last->pc == recovery.offset - last->offset)
    return;
  if (count && last->offset == recovery.offset) count--;
  recoveries->list[count] = recovery;
  __atomic_store_n(&recoveries->count, count + 1, __ATOMIC_RELEASE);
}

bool recovery_at(uintptr_t address, RecoveryEntry *recovery) {
  const Chunk *chunk = chunk_holding(address);
  if (!chunk) return false;
  size_t offset = address - (uintptr_t)chunk->start;
  const RecoveryList *recoveries = &chunk->recoveries[offset >= HOT_BYTES];
  size_t low = 0, high = __atomic_load_n(&recoveries->count, __ATOMIC_ACQUIRE);
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (recoveries->list[middle].offset <= offset) low = middle;
    else high = middle;
  }
  *recovery = recoveries->list[low];
  if (recovery->verbatim) recovery->pc += offset - recovery->offset;
  return high && recovery->offset <= offset;
}

static const void *reachable_from(const uint8_t *code, const void *to) {
  if (within_reach(code, (uintptr_t)to)) return to;
  Chunk *chunk = chunk_holding((uintptr_t)code);
  if (chunk->cold.at + PAGE_BYTES > (uint8_t *)chunk->constants) cache_full();
  const uint8_t *bridge = chunk->cold.at;
  JUMP_ANYWHERE(&chunk->cold, to);
  return bridge;
}

void link_branch(uint8_t *displacement, const void *to) {
  patch_branch(displacement, reachable_from(displacement, to));
}

void redirect_code(uint8_t *code, const void *to) {
  enum { JUMP_BYTES = 5, JUMP_OPCODE = 0xe9 };
  uint32_t displacement = (uint32_t)((const uint8_t *)reachable_from(code, to) - code - JUMP_BYTES);
  volatile uint64_t *word = (volatile uint64_t *)code;
  *word = *word >> 8 * JUMP_BYTES << 8 * JUMP_BYTES | (uint64_t)displacement << 8 | JUMP_OPCODE;
}
