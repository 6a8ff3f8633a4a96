// Judges loads, stores and copies, and keeps the shadow in step with them.
#include "runtime/api/nans.h"
#include "runtime/base/thread.h"
#include "runtime/check/buffered_output.h"
#include "runtime/check/check.h"
#include "runtime/check/outside.h"
#include "runtime/check/places.h"
#include "runtime/check/report.h"
#include "runtime/heap/heap.h"
#include "runtime/heap/zeroing.h"
#include "runtime/modules/modules.h"
#include "runtime/regions/shared.h"
#include "runtime/shadow/remote.h"
#include "runtime/shadow/words.h"

enum {
  MAX_HOOKS = 8,
  HUGE_RANGE = 16 << 20, // may be a negative size, so the kernel is asked before the shadow is read
};

void check_start(void) {
  windows_start();
  shared_start();
  if (rs_settings()->level == LEVEL_FULL) remote_start();
  origins_start();
}

// ---- Marked bytes ----

static struct {
  unsigned marks;
  TouchHook *hook;
} hooks[MAX_HOOKS];
static size_t hook_count;

void rs_on_touch(unsigned marks, TouchHook *hook) {
  size_t at = __atomic_fetch_add(&hook_count, 1, __ATOMIC_RELAXED);
  CHECK(at < MAX_HOOKS);
  hooks[at].hook = hook;
  __atomic_store_n(&hooks[at].marks, marks, __ATOMIC_RELEASE);
}

// Returns the marks that applied.
static unsigned call_hooks(Range range, Touch touch, unsigned marks, const Site *site) {
  static const unsigned applying[] = {[TOUCH_LOAD] = MARK_RECEIVING | MARK_WATCH_LOADS,
                                      [TOUCH_STORE] = OWNED_MARKS | MARK_WATCH_STORES,
                                      [TOUCH_FREE] = ALL_MARKS};
  marks &= applying[touch];
  if (this_thread.in_reduction) marks &= ~OWNED_MARKS;
  for (size_t i = 0; marks && i < hook_count; i++) {
    unsigned wanted = __atomic_load_n(&hooks[i].marks, __ATOMIC_ACQUIRE) & marks;
    if (wanted) hooks[i].hook(range, touch, touch == TOUCH_FREE ? marks : wanted, site);
  }
  return marks;
}

void check_release(Range block, const Site *site) {
  bool for_free_mem = this_thread.mpi_call && site->pc == this_thread.mpi_site.pc;
  if (hook_count && (for_free_mem || scope_of(site) == SCOPE_ALL))
    call_hooks(block, TOUCH_FREE, shadow_summary(block), site);
}

// ---- Ranges ----

// The first byte that may not be touched, or 0.
static uintptr_t first_bad_byte(Range range, unsigned summary, const Site *site) {
  if (UNLIKELY(range.start < site->sp) && is_dead_stack(range.start, site)) return range.start;
  return summary & BYTE_FORBIDDEN ? range.start + shadow_prefix_without(range, BYTE_FORBIDDEN) : 0;
}

bool check_mapped(Range range, bool for_writing, const char *routine, const Site *site) {
  size_t mapped = mapped_prefix(covered_part(range), for_writing);
  if (mapped == range.size) return true;
  if (scope_of(site) == SCOPE_NOTHING) return false;
  size_t valid = shadow_prefix_without((Range){range.start, mapped}, BYTE_FORBIDDEN);
  report_access((BadAccess){range, range.start + valid, for_writing, routine}, rs_stack_at(site), 0, site);
  return false;
}

static bool check_range(Range range, Touch touch, const char *routine, const Site *site) {
  if (UNLIKELY(range.size >= HUGE_RANGE) && !check_mapped(range, touch == TOUCH_STORE, routine, site)) return false;
  if (UNLIKELY(!shadow_covers(range))) return check_mapped(range, touch == TOUCH_STORE, routine, site);
  size_t plain = shadow_plain_prefix(range);
  if (LIKELY(plain == range.size)) return true;
  unsigned summary = shadow_summary((Range){range.start + plain, range.size - plain});
  uintptr_t bad = first_bad_byte(range, summary, site);
  if (!bad && !(summary & ALL_MARKS)) return true;
  CheckScope scope = scope_of(site);
  if (bad && scope != SCOPE_NOTHING)
    report_access((BadAccess){range, bad, touch == TOUCH_STORE, routine}, rs_stack_at(site), 0, site);
  else if (scope == SCOPE_ALL) call_hooks(range, touch, summary, site);
  return !bad;
}

bool check_read(Range range, const char *routine, const Site *site) {
  return check_range(range, TOUCH_LOAD, routine, site);
}

bool check_write(Range range, const char *routine, const Site *site) {
  return check_range(range, TOUCH_STORE, routine, site);
}

// ---- Instructions ----

static bool lies_beside_live_block(Range range, uintptr_t bad) {
  HeapBlock block;
  return heap_block_near(min_size(range.start, bad), &block) && block.live;
}

static OriginId load_speculatively(Range range, uint8_t *bits, uintptr_t bad, const Site *site) {
  shadow_read_bits(range, bits);
  for (size_t i = bad - range.start; i < range.size; i++)
    if (state_at(range.start + i) == BYTE_FORBIDDEN) bits[i] = 0xff;
  return origin_of_overread((Overread){rs_stack_at(site), range, bad, site->pc});
}

// Most addresses with no shadow fault by themselves. Those inside the maps do not.
static bool has_shadow(Range range, bool writes, const Site *site) {
  if (LIKELY(shadow_covers(range))) return true;
  if (range.start >> UNIT_BITS < UNITS && !shadow_covered_prefix(range) && page_is_readable(range.start))
    report_access((BadAccess){range, range.start, writes, NULL}, rs_stack_at(site), 0, site);
  return false;
}

__attribute__((noinline)) static OriginId load_slowly(Range range, uint8_t *bits, bool speculative, const Site *site) {
  CheckScope scope = has_shadow(range, false, site) ? scope_of_instruction(site, range.start) : SCOPE_NOTHING;
  if (LIKELY(scope != SCOPE_NOTHING)) {
    unsigned summary = shadow_summary(range);
    uintptr_t bad = summary ? first_bad_byte(range, summary, site) : 0;
    if (UNLIKELY(bad)) {
      if (!speculative || !lies_beside_live_block(range, bad))
        report_access((BadAccess){range, bad, false, NULL}, rs_stack_at(site), 0, site);
      else if (scope == SCOPE_ALL) return load_speculatively(range, bits, bad, site);
    } else if (LIKELY(scope == SCOPE_ALL) &&
               !(UNLIKELY(summary & ALL_MARKS) && call_hooks(range, TOUCH_LOAD, summary, site) & MARK_RECEIVING)) {
      size_t first = shadow_read_bits(range, bits);
      return first < range.size ? origin_at(range.start + first, site) : 0;
    }
  }
  memset(bits, 0, range.size);
  return 0;
}

bool keeps_undefined(uintptr_t address) {
  Window window;
  return !is_shared(address) && (!window_slots_used || !window_at(address, &window));
}

static bool any_set(const uint8_t *bits, size_t size) {
  while (size && !bits[size - 1]) size--;
  return size;
}

// Lanes that a function has thrown away stay in its registers, which other functions save without looking.
static bool saves_leftover(Range range, OriginId origin, const Site *site) {
  Overread overread;
  return range_holds(this_thread.stack, range.start) && overread_of(origin, &overread) &&
         !range_holds(function_around(site->pc), overread.pc) && function_around(overread.pc).size;
}

__attribute__((noinline)) static void store_slowly(Range range, const uint8_t *bits, OriginId origin,
                                                   const Site *site) {
  if (!has_shadow(range, true, site)) return;
  CheckScope scope = scope_of_instruction(site, range.start);
  unsigned summary = shadow_summary(range);
  uintptr_t bad = summary ? first_bad_byte(range, summary, site) : 0;
  if (UNLIKELY(bad) && scope != SCOPE_NOTHING)
    report_access((BadAccess){range, bad, true, NULL}, rs_stack_at(site), 0, site);
  else if (UNLIKELY(summary & ALL_MARKS) && scope == SCOPE_ALL) call_hooks(range, TOUCH_STORE, summary, site);

  bool overread =
      UNLIKELY(origin_is_overread(origin)) && any_set(bits, range.size) && !saves_leftover(range, origin, site);
  if (overread && scope == SCOPE_ALL) report_overread(origin, site);
  if (LIKELY(scope == SCOPE_ALL && !overread) && keeps_undefined(range.start)) shadow_write_bits(range, bits, origin);
  else rs_mark_defined(range);
}

// Padding and unset fields on their way from one object to another, which is most of the slow path's work.
INLINE bool is_ordinary(Range range, const Site *site) {
  if (UNLIKELY(!shadow_covers(range) || !is_known_as_programs(site) ||
               (range.start < site->sp - (site->red_zone_is_dead ? 0 : ABI_RED_ZONE) &&
                range_holds(this_thread.stack, range.start))))
    return false;
  for (size_t at = 0; at < range.size; at += 8)
    if (UNLIKELY(!is_simple(load_word(shadow_of(range.start) + at) & low_bytes(range.size - at)))) return false;
  return true;
}

OriginId check_load(Range range, uint8_t *bits, bool speculative, const Site *site) {
  outside_wrote_bytes(range, site);
  if (!is_ordinary(range, site)) return load_slowly(range, bits, speculative, site);
  uintptr_t first = 0;
  for (size_t at = 0; at < range.size; at += 8) {
    uint64_t undefined = load_word(shadow_of(range.start) + at) & low_bytes(range.size - at) & repeated(1);
    store_bytes(bits + at, widened(undefined), range.size - at);
    if (undefined && !first) first = range.start + at + __builtin_ctzll(undefined) / 8;
  }
  return !first ? 0 : *shadow_of(first) == BYTE_UNDEFINED ? *origin_slot_of(first) : origin_at(first, site);
}

void check_store(Range range, const uint8_t *bits, OriginId origin, const Site *site) {
  if (!is_ordinary(range, site) || origin_is_overread(origin) || window_slots_used || is_shared(range.start))
    store_slowly(range, bits, origin, site);
  else shadow_write_bits(range, bits, origin);
}

// ---- Definedness of ranges ----

size_t rs_defined_input_prefix(Range range, const Site *site) {
  size_t defined = rs_defined_prefix(range);
  if (LIKELY(defined == range.size)) return defined;
  Range rest = covered_part((Range){range.start + defined, range.size - defined});
  bool written = outside_wrote_near((Range){rest.start, shadow_prefix_of(rest, BYTE_FRESH)}, site);
  return written ? defined + rs_defined_prefix(rest) : defined;
}

OriginId rs_read_undefined(Range range, uint8_t *bits, const Site *site) {
  Range covered = covered_part(range);
  size_t first = shadow_read_bits(covered, bits);
  if (first < covered.size && outside_wrote_near((Range){range.start + first, covered.size - first}, site))
    first = shadow_read_bits(covered, bits);
  memset(bits + covered.size, 0, range.size - covered.size);
  return first < covered.size ? origin_at(range.start + first, site) : 0;
}

void rs_write_undefined(Range range, const uint8_t *bits, OriginId origin) {
  if (rs_settings()->level != LEVEL_FULL) return;
  if (!keeps_undefined(range.start)) rs_mark_defined(range);
  else if (bits) shadow_write_bits(covered_part(range), bits, origin);
  else shadow_undefine(covered_part(range), origin);
}

void check_copy_definedness(uintptr_t to, uintptr_t from, size_t size, const Site *site) {
  if (rs_settings()->level != LEVEL_FULL || to == from) return;
  Range source = {from, shadow_covered_prefix((Range){from, shadow_covered_prefix((Range){to, size})})};
  if (UNLIKELY(source.size >= HUGE_RANGE))
    source.size = mapped_prefix((Range){from, mapped_prefix((Range){to, source.size}, false)}, false);
  size_t plain = shadow_plain_prefix(source);
  if (UNLIKELY(plain < source.size && rs_nans_exist) && !keeps_undefined(to)) rs_nans_lose(source);
  if (plain == source.size || outside_wrote_bytes((Range){from + plain, source.size - plain}, site) ||
      scope_of(site) != SCOPE_ALL || !keeps_undefined(to) || (from < site->sp && is_dead_stack(from, site))) {
    rs_mark_defined((Range){to, source.size});
    return;
  }
  if (shadow_copy(to, source, origin_at, site)) zeroing_note_copy(to, zeroed_block_at(from, &(ZeroedBlock){0}));
  buffered_output_note((Range){to, source.size}, site);
}
