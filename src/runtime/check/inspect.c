// The one look that an MPI call takes at memory in which, as nearly always, nothing is wrong.
#include "runtime/base/thread.h"
#include "runtime/check/places.h"
#include "runtime/heap/spans.h"
#include "runtime/regions/device_blocks.h"
#include "runtime/shadow/runs.h"
#include "runtime/shadow/words.h"

_Static_assert((int)FOUND_UNDEFINED == (int)UNDEFINED_STATES && (int)FOUND_SUSPECT == (int)BYTE_FORBIDDEN,
               "a summary of the shadow is the answer");

INLINE bool lies_in_one_block(Range reach) {
  if (LIKELY(range_holds(spans.used, reach.start))) {
    Block block = small_block(reach.start);
    return block.record && block.record->live && range_contains(block.range, reach);
  }
  HeapBlock block;
  return heap_block_near(reach.start, &block) && block.live && range_contains(block.range, reach);
}

INLINE bool is_in_live_stack(Range reach, const Site *site) {
  Range stack = this_thread.stack;
  return site->sp >= stack.start && reach.start >= site->sp && reach.start < range_end(stack) &&
         range_end(reach) <= range_end(stack);
}

INLINE bool is_live_and_mapped(Range reach, bool for_writing, const Site *site) {
  if (range_holds(HEAP_SPACE, reach.start)) return lies_in_one_block(reach);
  if (range_holds(this_thread.stack, reach.start)) return is_in_live_stack(reach, site);
  DeviceBlock device;
  if (UNLIKELY(rs_devices_are_used) && device_block_at(reach.start, &device))
    return (device.kind == PLACE_PINNED || device.kind == PLACE_MANAGED) && range_contains(device.range, reach);
  return mapped_prefix(reach, for_writing) == reach.size;
}

__attribute__((noinline)) static unsigned inspect(Range reach, const Runs *runs, bool for_writing, const Site *site) {
  if (UNLIKELY(!reach.size || !shadow_covers(reach) || !is_live_and_mapped(reach, for_writing, site)))
    return FOUND_SUSPECT;
  if (runs) return shadow_summary_of_runs(runs);
  if (reach.size <= sizeof(uint64_t)) {
    uint64_t word = load_word(shadow_of(reach.start)) & low_bytes(reach.size);
    return LIKELY(!word) ? 0 : any_byte(unfolded(word));
  }
  size_t plain = shadow_plain_prefix(reach);
  return plain == reach.size ? 0 : shadow_summary((Range){reach.start + plain, reach.size - plain});
}

// A handle, a flag or a single value. No byte of a span is plain unless it belongs to a live block.
INLINE bool is_plain_word(Range reach, const Site *site) {
  if (reach.size - 1 >= sizeof(uint64_t) || !(range_holds(spans.used, reach.start) || is_in_live_stack(reach, site)))
    return false;
  return !(load_word(shadow_of(reach.start)) << 8 * (sizeof(uint64_t) - reach.size));
}

unsigned rs_inspect(Range reach, const Runs *runs, bool for_writing, const Site *site) {
  return is_plain_word(reach, site) ? 0 : inspect(reach, runs, for_writing, site);
}
