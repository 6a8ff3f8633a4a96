// observe.c: watches one application of a rule, for inline_cache.h.
#include "runtime/arch/x86_64/emit/inline_cache.h"
#include "runtime/base/thread.h"
#include "runtime/check/origins.h"
#include "runtime/check/outside.h"
#include "runtime/check/places.h"
#include "runtime/modules/modules.h"

enum { MAX_FRAMES_UP = 8, FARTHEST_LOCAL = 1 << 20 };

static void add(Facts *facts, Fact fact) {
  if (facts->count < MAX_FACTS) facts->list[facts->count] = fact;
  facts->count++;
}

static void add_register(Facts *facts, unsigned slot, unsigned offset, unsigned size) {
  for (unsigned end = offset + size; offset < end; offset += 8) {
    unsigned part = (unsigned)min_size(end - offset, 8);
    add(facts, (Fact){load_word(cpu.shadow[slot].bytes + offset) & ones(part), 0, OF_REGISTER, (uint8_t)slot,
                      (uint8_t)offset, (uint8_t)part});
  }
}

static void add_memory(Facts *facts, Range range) {
  for (unsigned offset = 0, part; offset < range.size; offset += part) {
    part = range.size - offset >= 8 ? 8 : 1U << (31 - __builtin_clz((unsigned)range.size - offset));
    add(facts, (Fact){load_word(shadow_of(range.start + offset)) & ones(part), 0, OF_SHADOW, 0, (uint8_t)offset,
                      (uint8_t)part});
  }
}

static void add_partial_bytes(Facts *facts, Range range) {
  for (unsigned offset = 0; offset < range.size; offset++)
    if (*shadow_of(range.start + offset) == BYTE_PARTIAL)
      add(facts, (Fact){*undefined_bits_of(range.start + offset), 0, OF_BIT_MAP, 0, (uint8_t)offset, 1});
}

static size_t first_undefined(Range range) {
  size_t offset = 0;
  while (offset < range.size && !*shadow_of(range.start + offset)) offset++;
  return offset;
}

// False if a byte is forbidden or marked, or the operand is out of the ordinary.
static bool find_memory(const Operation *op, const Registers *registers, Operand operand, InlineCache *cache) {
  Rm rm = operand.place == IN_MEMORY ? op->address : op->stack;
  Range range = {operand_address(op, registers, operand.place), operand.size};
  if (cache->memory.range.size) return cache->memory.range.start == range.start;
  if (rm.segment || op->narrow_address || !shadow_covers(range)) return false;
  if (range_holds(this_thread.stack, range.start) && range.start < registers->general[RSP] - op->red_zone) return false;
  for (size_t i = 0; i < range.size; i++) {
    uint8_t state = *shadow_of(range.start + i);
    if (state > BYTE_PARTIAL && state != SHADOW_FRESH) return false;
    cache->memory.may_be_dead |= state == SHADOW_FRESH && rm.base != RSP;
  }
  cache->memory.operand = rm;
  cache->memory.range = range;
  add_memory(&cache->expected, range);
  return true;
}

static bool find_frame(const Registers *registers, uintptr_t address, InlineCache *cache) {
  Site site = site_of(registers);
  Frame frames[MAX_FRAMES_UP];
  size_t count = rs_frames_at(&site, frames, MAX_FRAMES_UP), owner = 0;
  while (owner < count && frames[owner].cfa <= address) owner++;
  if (owner == count || address + ABI_RED_ZONE - site.sp > FARTHEST_LOCAL) return false;
  cache->origin.kind = FROM_FRAME;
  cache->origin.fixed = origin_at(address, &site);
  cache->origin.depth = (int32_t)(cache->memory.range.start - site.sp);
  cache->origin.link_depth = owner ? (int32_t)(frames[owner].sp - sizeof(uintptr_t) - site.sp) : -1;
  if (owner) cache->origin.link = load_word((const void *)(frames[owner].sp - sizeof(uintptr_t)));
  return true;
}

// A fresh heap byte's origin takes a search, so it is written down for next time. Another thread may be defining it.
static void record_origins(Range range, const Site *site) {
  outside_wrote_near(range, site);
  for (uintptr_t address = range.start; address < range_end(range); address++) {
    if (*shadow_of(address) != SHADOW_FRESH) continue;
    *origin_slot_of(address) = origin_at(address, site);
    __sync_bool_compare_and_swap(shadow_of(address), SHADOW_FRESH, BYTE_UNDEFINED);
  }
}

static bool note_source(const Operation *op, const Registers *registers, Operand source, InlineCache *cache) {
  bool first = cache->origin.kind == FROM_NOWHERE;
  if (source.place == IN_SLOT) {
    cache->involved |= SLOT(source.slot);
    if (!(cpu.dirty & SLOT(source.slot))) cache->clean |= SLOT(source.slot);
    else add_register(&cache->expected, source.slot, source.offset, source.size);
    Bits bits;
    if (first && operand_load(&(Step){.op = op}, source, &bits))
      cache->origin = (__typeof__(cache->origin)){FROM_SLOT, .index = source.slot};
    return true;
  }
  if (source.place == CONSTANT) return true;
  if (!find_memory(op, registers, source, cache)) return false;
  Range range = cache->memory.range;
  add_partial_bytes(&cache->expected, range);
  size_t offset = first_undefined(range);
  if (!first || offset == range.size) return true;
  cache->origin = (__typeof__(cache->origin)){FROM_MAP, .index = (unsigned)offset};
  if (*shadow_of(range.start + offset) != SHADOW_FRESH) return true;
  if (range_holds(this_thread.stack, range.start)) return find_frame(registers, range.start + offset, cache);
  Site site = site_of(registers);
  cache->worth_retrying = range_holds(HEAP_SPACE, range.start);
  if (cache->worth_retrying) record_origins(range, &site);
  return false;
}

// What a result keeps of its register must be as it was, for the dirty bit to come out the same.
static bool note_result(const Operation *op, const Registers *registers, Operand result, InlineCache *cache) {
  if (result.place != IN_SLOT) return (cache->memory.stored = true) && find_memory(op, registers, result, cache);
  cache->involved |= SLOT(result.slot);
  if (is_vector(result)) add_register(&cache->expected, result.slot, result.size, SLOT_BYTES - result.size);
  else if (result.extent < 8) add_register(&cache->expected, result.slot, 0, 8);
  return result.slot != SLOT_X87 && result.slot != RSP;
}

// The result of `and` and `or` depends on the defined bits that meet undefined ones.
static bool note_deciding_bits(const Exit *exit, const Registers *registers, InlineCache *cache) {
  const Operation *op = exit->op;
  if (op->rule.variant == (TABLE_FIRST ^ TABLE_SECOND) && op->source_count == 2 && !exit->flags_live_after) return true;
  if (op->source_count != 2 || op->sources[0].size > 8 || is_mask(op->sources[0])) return false;
  Step step = {.op = op,
               .registers = registers,
               .site = site_of(registers),
               .address = operand_address(op, registers, IN_MEMORY)};
  Partial parts[2];
  for (unsigned i = 0; i < 2; i++) {
    operand_load(&step, op->sources[i], &step.in[i]);
    parts[i] = source_partial(&step, i);
  }
  for (unsigned i = 0; i < 2; i++) {
    Operand source = op->sources[i];
    uint64_t deciding = parts[!i].undefined & ~parts[i].undefined;
    if (!deciding || source.place == CONSTANT) continue;
    if (source.place != IN_SLOT || source.offset) return false;
    add(&cache->expected, (Fact){parts[i].value & deciding, deciding, OF_VALUE, source.slot, 0, 8});
  }
  return !exit->flags_live_after || !bitwise(op->rule.variant, parts[0], parts[1], (Partial){0, 0}).undefined;
}

static bool depends_only_on_shadows(const Exit *exit, const Registers *registers, InlineCache *cache) {
  const Operation *op = exit->op;
  if (cache->origin.kind == FROM_NOWHERE) return true;
  switch (op->rule.class) {
  case RULE_GENERAL:
  case RULE_DEFINED:
  case RULE_COPY:
  case RULE_SIGN_EXTEND:
  case RULE_SIGN_FILL:
  case RULE_EXCHANGE:
  case RULE_BYTE_SWAP:
  case RULE_LANEWISE:
  case RULE_SCALAR:
  case RULE_PACK:
  case RULE_SIGN_BITS: return true;
  case RULE_REPLAY: return !(op->rule.variant & CONTROL_BITS);
  case RULE_SHIFT: return op->sources[op->source_count - 1].place == CONSTANT && !exit->flags_live_after;
  case RULE_BITWISE: return note_deciding_bits(exit, registers, cache);
  default: return false;
  }
}

static bool look_before(const Exit *exit, const Registers *registers, InlineCache *cache) {
  const Operation *op = exit->op;
  const Module *module = module_at(exit->pc);
  // What the loader and the MPI library do is judged by more than the shadow.
  if (rs_settings()->mpi_internals || (module && module->role != MODULE_PROGRAM && module->role != MODULE_LIBC))
    return false;
  if (op->rule.class >= FIRST_WHOLE_RULE || op->rule.class == RULE_BIT_SCAN || op->rule.class == RULE_BIT_TEST ||
      op->mask.from.place)
    return false;
  cache->clean = (SLOT(op->address.base) | SLOT(op->address.index)) & GENERAL_SLOTS;
  cache->clean |= op->address_slots;
  unsigned changed_flags = op->flags_written | op->flags_fixed;
  if (op->flags_read || (changed_flags && exit->flags_live_before)) cache->clean |= SLOT(SLOT_FLAGS);
  cache->involved = cache->clean;
  if (cache->clean & cpu.dirty) return false;
  for (unsigned i = op->source_count; i--;)
    if (!note_source(op, registers, op->sources[i], cache)) return false;
  for (unsigned i = 0; i < op->result_count; i++)
    if (!note_result(op, registers, op->results[i], cache)) return false;
  cache->clean &= ~SLOT(SLOT_SIGNAL_PENDING);
  return depends_only_on_shadows(exit, registers, cache);
}

static void note_slot(InlineCache *cache, unsigned slot, unsigned size) {
  add_register(&cache->results, slot, 0, size);
  *(cpu.dirty & SLOT(slot) ? &cache->dirtied : &cache->cleaned) |= SLOT(slot);
}

// Returns false if a result depends on more than was noted.
static bool look_after(const Exit *exit, InlineCache *cache) {
  const Operation *op = exit->op;
  for (const Operand *result = op->results; result < op->results + op->result_count; result++) {
    if (result->place != IN_SLOT) continue;
    unsigned size = is_vector(*result) ? result->size : 8;
    for (const Fact *fact = cache->expected.list; fact < cache->expected.list + cache->expected.count; fact++)
      if (fact->kind == OF_REGISTER && fact->slot == result->slot && fact->value && fact->offset >= size)
        size = result->extent;
    note_slot(cache, result->slot, size);
    Bits bits;
    if (operand_load(&(Step){.op = op}, *result, &bits)) cache->origin.to |= SLOT(result->slot);
  }
  if (op->flags_written | op->flags_fixed) {
    if (!exit->flags_live_after) slots_define(SLOT(SLOT_FLAGS));
    note_slot(cache, SLOT_FLAGS, 8);
    cache->origin.to |= cpu.dirty & SLOT(SLOT_FLAGS);
  }
  Range range = cache->memory.range;
  if (!cache->memory.stored) return true;
  add_memory(&cache->results, range);
  add_partial_bytes(&cache->results, range);
  for (size_t i = 0; i < range.size; i++) {
    uint8_t state = *shadow_of(range.start + i);
    if (state > BYTE_PARTIAL) return false; // another thread has been at it
    cache->memory.stored_undefined |= (uint64_t)(state != BYTE_DEFINED) << i;
  }
  return true;
}

// Into a window or a shared mapping, or from past the end of a block, undefined bits are stored as defined.
static bool stores_as_given(const InlineCache *cache) {
  if (!cache->memory.stored || cache->origin.kind == FROM_NOWHERE) return true;
  return keeps_undefined(cache->memory.range.start) &&
         (cache->origin.kind != FROM_SLOT || !origin_is_overread(cpu.origins[cache->origin.index]));
}

bool inline_cache_observe(const Exit *step, const Registers *registers, InlineCache *cache) {
  memset(cache, 0, sizeof *cache);
  bool possible = look_before(step, registers, cache) && cache->expected.count <= MAX_FACTS && stores_as_given(cache);
  rule_apply(step->op, registers);
  return possible && look_after(step, cache) && cache->results.count <= MAX_FACTS;
}
