#include "base/general_registers.h"

#include "mpi/rma/races/granularity.h"

enum { GRANULE = 8, FIRST_CHUNK = 4096, CHUNK_DOUBLINGS = 5 };
// Touches of one segment. Little can race with a window's first segment, in which the owner sets it up.
enum { FINE_IN_SWEEPS = 1, FINE_WHEN_STABLE = 16, FINE_AT_FIRST = 1 << 18, FINE_AT_MOST = 1 << 25 };

Granularity granularity_for(Range memory) { return (Granularity){.memory = memory, .fine_touches = FINE_AT_FIRST}; }
void granularity_free(Granularity *granularity) { rs_private_free(granularity->fine); }

// ---- How many touches are followed finely ----

// A touch costs a fraction of a microsecond, so the dearer the segments, the fewer must have been stable.
static bool is_stable(const Granularity *granularity) {
  uint64_t segments = granularity->stable_segments, touches = granularity->stable_touches;
  return (segments >= 16 && touches >= 1 << 16) || (segments >= 4 && touches >= 1 << 23) ||
         (segments >= 2 && touches >= 1 << 21 && granularity->is_accessed);
}

static void start_over(Granularity *granularity) {
  granularity->stable_touches = granularity->stable_segments = 0;
  granularity->fine_touches = FINE_AT_MOST;
}

void granularity_note_remote_access(Granularity *granularity) {
  if (!granularity->is_accessed) start_over(granularity);
  granularity->is_accessed = true;
}

void granularity_end_segment(Granularity *granularity) {
  bool has_swept = granularity->touches > granularity->fine_touches;
  granularity->stable_segments += granularity->touches > 0;
  granularity->stable_touches += granularity->touches;
  granularity->fine_touches = !is_stable(granularity) ? FINE_AT_MOST : has_swept ? FINE_IN_SWEEPS : FINE_WHEN_STABLE;
  granularity->touches = 0;
}

// ---- Which bytes are ----

static bool granule_is_fine(const Granularity *granularity, size_t granule) {
  return granularity->fine && granularity->fine[granule / 64] >> granule % 64 & 1;
}

// Visits the granules of the pattern's blocks. Returns whether all were fine before.
static bool visit_granules(const Granularity *granularity, const Pattern *bytes, bool setting) {
  bool all = true;
  for (int64_t i = 0; i < bytes->count; i++) {
    int64_t start = bytes->start + i * bytes->stride - (int64_t)granularity->memory.start;
    int64_t end = smaller(start + bytes->size, (int64_t)granularity->memory.size);
    for (int64_t granule = larger(start, 0) / GRANULE; granule * GRANULE < end; granule++) {
      all &= granule_is_fine(granularity, (size_t)granule);
      if (setting) granularity->fine[granule / 64] |= 1ULL << granule % 64;
    }
  }
  return all;
}

bool granularity_is_fine(const Granularity *granularity, const Pattern *bytes) {
  return !granularity->memory.size || (granularity->fine && visit_granules(granularity, bytes, false));
}

void granularity_keep_fine(Granularity *granularity, const Pattern *bytes) {
  CHECK(granularity->memory.size);
  if (!granularity->fine) granularity->fine = NEW(uint64_t, granularity->memory.size / GRANULE / 64 + 1);
  if (!visit_granules(granularity, bytes, true)) start_over(granularity);
}

// Chunks grow as the segment goes on, so that a few touches stay cheap to arm again and a sweep takes few.
Range granularity_touch(Granularity *granularity, Range touched) {
  Range memory = granularity->memory;
  if (++granularity->touches <= granularity->fine_touches || !memory.size) return (Range){0};
  size_t offset = touched.start - memory.start;
  for (size_t granule = offset / GRANULE; granule * GRANULE < offset + touched.size; granule++)
    if (granule_is_fine(granularity, granule)) return (Range){0};
  size_t size =
      (size_t)FIRST_CHUNK << min_size(CHUNK_DOUBLINGS, (granularity->touches - granularity->fine_touches) / 2);
  size_t start = round_down(offset, size), end = min_size(round_up(offset + touched.size, size), memory.size);
  return (Range){memory.start + start, end - start};
}

// The first address from `from` on whose granule is `fine` or not, or else `end`.
static uintptr_t next_granule(const Granularity *granularity, uintptr_t from, uintptr_t end, bool fine) {
  uintptr_t base = granularity->memory.start;
  for (size_t granule = (from - base) / GRANULE; base + granule * GRANULE < end; granule = (granule | 63) + 1) {
    uint64_t word = granularity->fine[granule / 64], ahead = (fine ? word : ~word) >> granule % 64;
    if (ahead) return min_size(end, max_size(from, base + (granule + (size_t)__builtin_ctzll(ahead)) * GRANULE));
  }
  return end;
}

Range granularity_next_coarse(const Granularity *granularity, Range within) {
  if (!granularity->fine) return within;
  uintptr_t start = next_granule(granularity, within.start, range_end(within), false);
  return (Range){start, next_granule(granularity, start, range_end(within), true) - start};
}

GENERAL_REGISTERS_END
