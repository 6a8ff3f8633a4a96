// Finds the few entries that could match a finding, so that a long file costs little more than a short one.
//
// Every step of an entry must match some name of the finding. So an entry is filed under the fixed start of one step's
// pattern, and a finding looks up each start of each of its names.
#include "supervisor/base/memory.h"
#include "supervisor/suppress/entry.h"

typedef struct {
  size_t *entries, count;
} Bucket;

static void free_bucket(splay_tree_value bucket) {
  free(((Bucket *)bucket)->entries);
  free((Bucket *)bucket);
}

// A dot ends it too, since the number after one is not compared. Valgrind's own words for frames are no names.
static size_t fixed_length(const Step *step) {
  if (step->kind == STEP_ANY_FRAMES ||
      matches_any_of(step->pattern, "(below main)|UnknownInlinedFun|*vgpreload*|vg_*", '|'))
    return 0;
  return strcspn(step->pattern, step->kind == STEP_FUNCTION ? "*?." : "*?");
}

void index_add(Suppressions *set, size_t number) {
  if (!set->index) set->index = map_new(free_bucket);
  const Suppression *entry = &set->entries[number];
  uint64_t best = 0; // the key of the empty start, which every finding looks up
  size_t best_count = SIZE_MAX;
  for (const Step *step = entry->steps; step < entry->steps + entry->step_count; step++) {
    uint64_t key = 0;
    for (size_t i = 0, length = fixed_length(step); i < length; i++)
      key = hash_number(key, (unsigned char)step->pattern[i]);
    const Bucket *bucket = map_get(set->index, key);
    size_t count = bucket ? bucket->count : 0;
    if (key && count <= best_count) best = key, best_count = count;
  }
  Bucket *bucket = map_get(set->index, best);
  if (!bucket) map_put(set->index, best, bucket = XCNEW(Bucket));
  APPEND(bucket->entries, bucket->count, number);
}

size_t index_first_match(const Suppressions *set, const Words *names, EntryTest *test, const void *context) {
  size_t first = set->count;
  Map tried = map_new(NULL);
  for (size_t i = 0; set->index && i < names->count; i++) {
    uint64_t key = 0;
    for (const char *at = names->items[i];; key = hash_number(key, (unsigned char)*at++)) {
      const Bucket *bucket = map_get(set->index, key);
      size_t count = bucket && set_add(tried, key) ? bucket->count : 0;
      for (size_t j = 0; j < count && bucket->entries[j] < first; j++)
        if (test(&set->entries[bucket->entries[j]], context)) first = bucket->entries[j];
      if (!*at) break;
    }
  }
  splay_tree_delete(tried);
  return first;
}
