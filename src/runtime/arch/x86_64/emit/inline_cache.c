#include "runtime/arch/x86_64/emit/inline_cache.h"
#include "runtime/arch/x86_64/emit/tests.h"
#include "runtime/check/origins.h"
#include "runtime/check/places.h"
#include "runtime/regions/shared.h"
#include "runtime/shadow/plain_ranges.h"

// The maps lie at the address with these bits flipped, less the shadow's skew.
enum { MAP_NONE = 0, MAP_SHADOW = 1, MAP_ORIGINS = 2, MAP_BITS = 3 };
enum { ROOM = 16 << 10 };

typedef struct {
  const InlineCache *cache;
  Chunk *chunk;
  Emitter *e;
  const uint8_t *differs;
  Reg address, value;
  unsigned map; // that `address` points into
} Writer;

static Rm in_map(Writer *w, unsigned map, int64_t offset) {
  for (unsigned bit = 0; bit < 2; bit++)
    if ((w->map ^ map) >> bit & 1) BTC(w->e, w->address, SHADOW_BIT + bit);
  w->map = map;
  return at(w->address, offset + (map == MAP_SHADOW ? SHADOW_SKEW : 0));
}

static Rm place_of(Writer *w, const Fact *fact) {
  if (fact->kind == OF_REGISTER) return CPU(shadow[fact->slot].bytes[fact->offset]);
  return in_map(w, fact->kind == OF_SHADOW ? MAP_SHADOW : MAP_BITS, fact->offset);
}

static bool is_short(const Fact *fact) { return fits_int32(sign_extended(fact->value, fact->size)); }

static void require_equal(Writer *w, Rm place, const Fact *fact) {
  if (is_short(fact)) {
    ALU_CONSTANT(w->e, ALU_CMP, fact->size, place, (int32_t)sign_extended(fact->value, fact->size));
  } else {
    LOAD_CONSTANT(w->e, w->value, fact->value);
    ALU(w->e, ALU_CMP, 8, w->value, place);
  }
  BRANCH(w->e, IF_NOT_ZERO, w->differs);
}

// Zero words are gathered, and need one branch.
static void require_facts(Writer *w) {
  const Facts *facts = &w->cache->expected;
  bool gathered = false;
  for (const Fact *fact = facts->list; fact < facts->list + facts->count; fact++) {
    if (fact->value || fact->size < 8 || fact->kind == OF_VALUE) continue;
    Rm place = place_of(w, fact);
    if (gathered) ALU(w->e, ALU_OR, 8, w->value, place);
    else LOAD(w->e, 8, w->value, place);
    gathered = true;
  }
  if (gathered) require_equal(w, reg(w->value), &(Fact){.size = 8});
  for (const Fact *fact = facts->list; fact < facts->list + facts->count; fact++) {
    if (fact->kind == OF_VALUE) {
      LOAD(w->e, 8, w->value, reg(fact->slot));
      ALU(w->e, ALU_AND, 8, w->value, nearby(chunk_constant(w->chunk, fact->mask)));
      ALU(w->e, ALU_CMP, 8, w->value, nearby(chunk_constant(w->chunk, fact->value)));
      BRANCH(w->e, IF_NOT_ZERO, w->differs);
    } else if (fact->value || fact->size < 8) {
      require_equal(w, place_of(w, fact), fact);
    }
  }
}

static void require_address(Writer *w, const Exit *step) {
  const InlineCache *cache = w->cache;
  Emitter *e = w->e;
  if (cache->memory.may_be_dead && cache->origin.kind != FROM_FRAME)
    emit_refuse_dead_stack(e, cache->memory.operand, step->op->red_zone, w->address, w->differs);
  emit_address(e, cache->memory.operand, w->address);
  if (cache->origin.kind == FROM_FRAME) {
    LEA(e, w->value, at(RSP, cache->origin.depth));
    ALU(e, ALU_CMP, 8, w->value, reg(w->address));
    BRANCH(e, IF_NOT_ZERO, w->differs);
    if (cache->origin.link_depth >= 0)
      require_equal(w, at(RSP, cache->origin.link_depth), &(Fact){cache->origin.link, .size = 8});
  }
  if (cache->origin.kind == FROM_MAP || cache->memory.stored_undefined) { // origins go by aligned fours
    LEA(e, w->value, at(w->address, -(int64_t)(cache->memory.range.start % sizeof(OriginId))));
    TEST(e, 1, reg(w->value), sizeof(OriginId) - 1);
    BRANCH(e, IF_NOT_ZERO, w->differs);
  }
  // If the address is wild this load faults, while the state is still easy to rebuild.
  Rm shadow = in_map(w, MAP_SHADOW, 0);
  LOAD(e, 8, w->value, at(RSP, SECOND_SPILL_AT));
  recovery_add(
      w->chunk, e,
      (RecoveryEntry){
          .pc = step->pc, .spilled = w->address, .flags_saved = step->flags_live_before, .shadow = SHADOW_OF_DATA});
  LOAD(e, 1, w->value, shadow);
}

static Rm origin_slot(Writer *w, size_t offset) {
  uintptr_t start = w->cache->memory.range.start;
  return in_map(w, MAP_ORIGINS, (int64_t)(round_down(start + offset, sizeof(OriginId)) - start));
}

static void load_origin(Writer *w) {
  const InlineCache *cache = w->cache;
  if (cache->origin.kind == FROM_FRAME) LOAD_CONSTANT(w->e, w->value, cache->origin.fixed);
  else
    LOAD(w->e, 4, w->value,
         cache->origin.kind == FROM_SLOT ? CPU(origins[cache->origin.index]) : origin_slot(w, cache->origin.index));
}

static void require_ordinary_store(Writer *w) {
  if (w->cache->origin.kind == FROM_SLOT) {
    load_origin(w);
    ALU_CONSTANT(w->e, ALU_SUB, 4, reg(w->value), ORIGIN_OVERREAD << ORIGIN_NUMBER_BITS);
    ALU_CONSTANT(w->e, ALU_CMP, 4, reg(w->value), 1 << ORIGIN_NUMBER_BITS);
    BRANCH(w->e, IF_BELOW, w->differs);
  }
  if (w->cache->memory.operand.base == RSP) return;
  LOAD_CONSTANT(w->e, w->value, (uintptr_t)&window_slots_used);
  require_equal(w, at(w->value, 0), &(Fact){.size = 8});
  in_map(w, MAP_NONE, 0);
  LOAD(w->e, 8, w->value, reg(w->address));
  SHIFT(w->e, SHIFT_RIGHT, w->value, (unsigned)__builtin_ctz(PAGE_BYTES));
  ALU(w->e, ALU_ADD, 8, w->value, nearby(chunk_constant(w->chunk, (uintptr_t)plain_ranges->by_page)));
  require_equal(w, at(w->value, 0), &(Fact){.size = 1}); // else the rule must make it forget a range
  LOAD_CONSTANT(w->e, w->value, (uintptr_t)&shared_bounds);
  ALU(w->e, ALU_CMP, 8, w->address, at(w->value, offsetof(SharedBounds, low)));
  uint8_t *below = SKIP(w->e, IF_BELOW);
  ALU(w->e, ALU_CMP, 8, w->address, at(w->value, offsetof(SharedBounds, high)));
  BRANCH(w->e, IF_BELOW, w->differs);
  land(w->e, below);
}

static bool is_known_already(const InlineCache *cache, const Fact *result) {
  for (const Fact *fact = cache->expected.list; fact < cache->expected.list + cache->expected.count; fact++)
    if (!memcmp(fact, result, offsetof(Fact, size) + 1)) return true;
  return result->kind == OF_REGISTER && !result->value && cache->clean & SLOT(result->slot);
}

// A chain of changes to the one word would cost eight cycles each, so a bit that is right already is left alone.
static void change_dirty_bits(Emitter *e, SlotSet slots, bool set) {
  FOR_EACH_SLOT(slot, slots) {
    Rm word = shifted(CPU(dirty), (int64_t)slot / 32 * 4);
    int32_t bit = (int32_t)(1U << slot % 32);
    TEST(e, 4, word, bit);
    uint8_t *right = SKIP(e, set ? IF_NOT_ZERO : IF_ZERO);
    ALU_CONSTANT(e, ALU_XOR, 4, word, bit);
    land(e, right);
  }
}

static void store_results(Writer *w) {
  const InlineCache *cache = w->cache;
  if (cache->origin.kind != FROM_NOWHERE && (cache->origin.to || cache->memory.stored_undefined)) {
    load_origin(w);
    FOR_EACH_SLOT(slot, cache->origin.to) STORE(w->e, 4, CPU(origins[slot]), w->value);
    size_t skew = cache->memory.range.start % sizeof(OriginId), last = SIZE_MAX;
    FOR_EACH_SLOT(offset, cache->memory.stored_undefined) {
      if ((skew + offset) / sizeof(OriginId) != last) STORE(w->e, 4, origin_slot(w, offset), w->value);
      last = (skew + offset) / sizeof(OriginId);
    }
  }
  for (const Fact *fact = cache->results.list; fact < cache->results.list + cache->results.count; fact++) {
    if (is_known_already(cache, fact)) continue;
    Rm place = place_of(w, fact);
    if (is_short(fact)) {
      STORE_CONSTANT(w->e, fact->size, place, (int32_t)fact->value);
    } else {
      LOAD_CONSTANT(w->e, w->value, fact->value);
      STORE(w->e, 8, place, w->value);
    }
  }
  change_dirty_bits(w->e, cache->dirtied, true);
  change_dirty_bits(w->e, cache->cleaned & ~cache->clean, false);
}

static void give_back(const Writer *w, const Exit *step) {
  if (w->cache->memory.range.size) LOAD(w->e, 8, w->address, at(RSP, SPILL_AT));
  LOAD(w->e, 8, w->value, at(RSP, SECOND_SPILL_AT));
  if (step->flags_live_before) emit_restore_flags(w->e);
}

static void install(Exit *step, const InlineCache *cache) {
  Chunk *chunk = chunk_holding((uintptr_t)step->stub);
  Emitter *e = &chunk->cold;
  if (e->at + ROOM > (uint8_t *)chunk->constants - ROOM) return;
  Writer w = {cache, chunk, e, e->at, .value = any_register_but(cache->involved)};
  w.address = any_register_but(cache->involved | SLOT(w.value));
  give_back(&w, step);
  if (step->inline_cache) BRANCH(e, ALWAYS, step->inline_cache);
  else emit_exit_again(e, step);

  step->inline_cache = e->at;
  recovery_add(chunk, e, (RecoveryEntry){.pc = step->pc, .spilled = NO_REG});
  if (step->flags_live_before) emit_save_flags(e);
  STORE(e, 8, at(RSP, SECOND_SPILL_AT), w.value);
  if (cache->memory.range.size) STORE(e, 8, at(RSP, SPILL_AT), w.address);
  emit_slots_test(e, cache->clean, w.differs);
  if (cache->memory.range.size) require_address(&w, step);
  require_facts(&w);
  if (cache->memory.stored_undefined) require_ordinary_store(&w);
  store_results(&w);
  give_back(&w, step);
  BRANCH(e, ALWAYS, step->stub);
  redirect_code(step->stub + step->stub_to_exit, step->inline_cache);
}

InlineCacheResult rule_apply_and_cache(Exit *step, const Registers *registers) {
  InlineCache cache;
  if (!inline_cache_observe(step, registers, &cache))
    return cache.worth_retrying ? INLINE_CACHE_WORTH_RETRYING : INLINE_CACHE_FAILED;
  lock_acquire(&translator_lock);
  install(step, &cache);
  lock_release(&translator_lock);
  return INLINE_CACHE_MADE;
}
