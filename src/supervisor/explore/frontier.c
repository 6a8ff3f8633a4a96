#include "supervisor/explore/frontier.h"
#include "supervisor/schedules/schedule_file.h"

// On another rank, what is no later cannot depend on the change. On its own rank, a receive that is still pending
// competes for the same messages only if it is of the same kind.
bool frontier_keeps(const RankChoice *choice, const RankChoice *change) {
  const ChoiceRecord *own = &choice->record, *changed = &change->record;
  if (choice->rank != change->rank) return own->made <= changed->made;
  return own->begun < changed->begun && (own->made < changed->made || own->name.tag == changed->name.tag);
}

void frontier_add(Frontier *frontier, Run *run) {
  APPEND(frontier->runs, frontier->run_count, run);
  for (const RankChoice *other = run->alternatives; other < run->alternatives + run->alternative_count; other++) {
    const RankChoice *made = run_choice(run, other->rank, other->record.name);
    if (!made || made->record.value == other->record.value) continue;
    Candidate candidate = {.run = run, .change = *made};
    candidate.change.record.value = other->record.value;
    APPEND(frontier->candidates, frontier->count, candidate);
  }
}

static bool has_made(const Run *run, const RankChoice *choice) {
  const RankChoice *made = run_choice(run, choice->rank, choice->record.name);
  return made && made->record.value == choice->record.value;
}

static bool has_followed(const Run *run, const Candidate *candidate) {
  if (!has_made(run, &candidate->change)) return false;
  const RankChoice *choices = candidate->run->choices;
  for (const RankChoice *choice = choices; choice < choices + candidate->run->choice_count; choice++)
    if (frontier_keeps(choice, &candidate->change) && !has_made(run, choice)) return false;
  return true;
}

static uint64_t hash_of(const RankChoice *choice) {
  return hash_mix(choice_key(choice->rank, choice->record.name) + (uint64_t)choice->record.value);
}

static bool is_new(Frontier *frontier, const Candidate *candidate) {
  for (size_t i = 0; i < frontier->run_count; i++)
    if (has_followed(frontier->runs[i], candidate)) return false;
  uint64_t plan = hash_of(&candidate->change);
  for (size_t i = 0; i < candidate->run->choice_count; i++)
    if (frontier_keeps(&candidate->run->choices[i], &candidate->change)) plan += hash_of(&candidate->run->choices[i]);
  return set_add(frontier->changes, plan);
}

// Lower is better: a call that has seldom been changed, then likewise one of its choices, then an early one.
typedef struct {
  uint64_t call, choice;
} ChangeKeys;

static ChangeKeys keys_of(const RankChoice *change) {
  return (ChangeKeys){change->record.name.offset, choice_key(change->rank, change->record.name)};
}

static uint64_t cost_of(const Frontier *frontier, const Candidate *candidate) {
  ChangeKeys keys = keys_of(&candidate->change);
  return (uint64_t)map_get(frontier->changes, keys.call) << 44 |
         (uint64_t)map_get(frontier->changes, keys.choice) << 24 | candidate->change.record.name.occurrence % (1 << 24);
}

// Of equals the last is taken, which is the message that came latest.
bool frontier_take(Frontier *frontier, Candidate *next) {
  for (;;) {
    Candidate *best = NULL;
    uint64_t least = UINT64_MAX;
    for (Candidate *each = frontier->candidates; each < frontier->candidates + frontier->count; each++) {
      uint64_t cost = each->is_taken ? UINT64_MAX : cost_of(frontier, each);
      if (!each->is_taken && cost <= least) best = each, least = cost;
    }
    if (!best) return false;
    best->is_taken = true;
    if (!is_new(frontier, best)) continue;
    ChangeKeys keys = keys_of(&best->change);
    map_put(frontier->changes, keys.call, (void *)((uintptr_t)map_get(frontier->changes, keys.call) + 1));
    map_put(frontier->changes, keys.choice, (void *)((uintptr_t)map_get(frontier->changes, keys.choice) + 1));
    *next = *best;
    return true;
  }
}
