#include "runtime/heap/misuse.h"
#include "runtime/base/thread.h"

static const struct {
  const char *maker, *releaser;
} families[] = {
    [FAMILY_MALLOC] = {"malloc", "free"},       [FAMILY_NEW] = {"new", "delete"},
    [FAMILY_NEW_ARRAY] = {"new[]", "delete[]"}, [FAMILY_MPI] = {"MPI_Alloc_mem", "MPI_Free_mem"},
    [FAMILY_MKL] = {"mkl_malloc", "mkl_free"},
};

static Finding finding_at(Fault fault, uintptr_t address, const Site *site) {
  Finding finding = {.fault = fault, .stack = rs_stack_at(site)};
  rs_locate(&finding, address, site);
  return finding;
}

static bool is_blamed_on_library(Family family) { return library_is_running() && family != FAMILY_MPI; }

// The library's own slips are shown only on request, and harm nothing here.
static void raise_for(Finding *finding, bool library) {
  if (library) finding->flags |= FINDING_IN_LIBRARY;
  if (!library || rs_settings()->mpi_internals) rs_raise(finding);
}

// new[] hands out the address after the word in which it keeps the number of elements.
static bool follows_array_cookie(const HeapBlock *block, uintptr_t address) {
  size_t offset = address - block->range.start;
  if (!block->live || block->family != FAMILY_NEW_ARRAY || (offset != 8 && offset != 16) || offset >= block->range.size)
    return false;
  uint64_t count = load_word((void *)(address - 8));
  return count && (block->range.size - offset) % count == 0;
}

void misuse_invalid_release(uintptr_t address, const char *routine, const Site *site) {
  if (heap_observers.release_foreign && heap_observers.release_foreign((void *)address)) return;
  HeapBlock block = {0};
  bool known = heap_block_near(address, &block);
  if (follows_array_cookie(&block, address) && strcmp(routine, families[FAMILY_NEW_ARRAY].releaser) != 0) {
    heap_release((void *)block.range.start, (Routine){routine, FAMILY_NEW}, HEAP_ANY_SIZE, site);
    return;
  }
  // delete[] steps back over the cookie that it expects.
  if (block.live && block.family != FAMILY_NEW_ARRAY && block.range.start - address == 8 &&
      !strcmp(routine, families[FAMILY_NEW_ARRAY].releaser)) {
    heap_release((void *)block.range.start, (Routine){routine, FAMILY_NEW_ARRAY}, HEAP_ANY_SIZE, site);
    return;
  }
  Fault fault = !known                                        ? FAULT_FREE_OF_NON_HEAP
                : !block.live && block.range.start == address ? FAULT_DOUBLE_FREE
                                                              : FAULT_FREE_OF_INTERIOR;
  Finding finding = finding_at(fault, address, site);
  finding.texts[0] = routine;
  raise_for(&finding, library_is_running() && block.owner == OWNER_LIBRARY);
}

void misuse_mismatch(Block block, Routine routine, size_t size, const Site *site) {
  Family family = block.record->family;
  if (routine.family == FAMILY_ANY && family <= FAMILY_NEW_ARRAY) return;
  Finding finding = finding_at(family == routine.family ? FAULT_DELETE_OF_WRONG_SIZE : FAULT_MISMATCHED_FREE,
                               block.range.start, site);
  finding.texts[0] = routine.name;
  finding.texts[1] = families[family].maker;
  finding.texts[2] = families[family].releaser;
  finding.numbers[0] = (int64_t)block.range.size;
  finding.numbers[1] = (int64_t)size;
  raise_for(&finding, block.record->owner == OWNER_LIBRARY && is_blamed_on_library(routine.family));
}

static uintptr_t first_damaged(uintptr_t start, size_t size) {
  for (uintptr_t at = start; at < start + size; at++)
    if (*(const uint8_t *)at != CANARY) return at;
  return 0;
}

// An overrun that fills a red zone also damages the canary of the next block, which is not to blame.
static bool was_overrun_from_before(Block block) {
  Block before = block_in_slot(block.range.start - 1);
  return before.record && before.record != block.record && first_damaged(range_end(before.range), 1);
}

void misuse_damage(Block block, const Site *site) {
  uintptr_t damaged = first_damaged(range_end(block.range), canary_bytes_after(block.record->slack));
  if (!damaged && was_overrun_from_before(block)) return;
  if (!damaged) damaged = first_damaged(block.range.start - CANARY_BEFORE, CANARY_BEFORE);
  Finding finding = {.fault = site ? FAULT_RED_ZONE_DAMAGED : FAULT_RED_ZONE_DAMAGED_AT_EXIT,
                     .stack = site ? rs_stack_at(site) : block.record->allocated,
                     .place = {PLACE_HEAP, damaged, block.range.start, block.range.size, 0}};
  if (site) rs_relate(&finding, (Related){.label = LABEL_ALLOCATED, .stack = block.record->allocated});
  block.record->skips_canaries = true;
  raise_for(&finding, block.record->owner == OWNER_LIBRARY);
}
