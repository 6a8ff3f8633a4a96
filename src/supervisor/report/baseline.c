#include "supervisor/report/baseline.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/report/old_report.h"
#include "supervisor/report/traits.h"

// Findings of one report that are one fault form a group, such as the uses of one undefined value. It is matched whole.
typedef struct {
  Traits traits;
  size_t group; // the index of one member
  bool matched; // kept in that member
} Member;

typedef struct {
  Member *members;
  size_t count;
} Side;

struct Baseline {
  Side old;
  size_t cursor; // after the latest match: two runs mostly meet their faults in the same order
};

static void side_add(Side *side, const ReportFinding *finding) {
  APPEND(side->members, side->count, (Member){.traits = traits_of(finding)});
}

// A worker's stack may end with its region, and is then the same fault as that of the thread which has the callers.
static void side_group(Side *side) {
  Map by_position = map_new(NULL);
  for (size_t i = 0; i < side->count; i++)
    map_put(by_position, traits_position(&side->members[i].traits, false), (void *)i);
  for (size_t i = 0; i < side->count; i++) {
    uint64_t whole = traits_position(&side->members[i].traits, false);
    uint64_t in_region = traits_position(&side->members[i].traits, true);
    if (in_region != whole) map_put(by_position, in_region, map_get(by_position, whole));
  }
  for (size_t i = 0; i < side->count; i++)
    side->members[i].group = (size_t)map_get(by_position, traits_position(&side->members[i].traits, false));
  splay_tree_delete(by_position);
}

static bool *matched(const Side *side, size_t index) { return &side->members[side->members[index].group].matched; }

Baseline *baseline_open(const char *path) {
  static Baseline *baseline;
  if (baseline || !path) return baseline;
  FindingList findings = {0};
  const char *problem = old_report_read(path, &findings);
  if (problem) refuse("%s", problem);
  baseline = XCNEW(Baseline);
  for (size_t i = 0; i < findings.count; i++) {
    const ReportFinding *finding = findings.items[i];
    side_add(&baseline->old, finding);
    for (size_t j = 0; j < finding->consequences.count; j++) side_add(&baseline->old, finding->consequences.items[j]);
  }
  free(findings.items);
  side_group(&baseline->old);
  return baseline;
}

// ---- Matching ----

// What copies of a statement may have in common beyond their traits.
typedef enum { SAME_SURROUNDINGS = 1, SAME_MESSAGE = 2, SAME_LINES = 4 } Likeness;

static bool have_same_lines(const Stack *a, const Stack *b) {
  for (size_t i = 0; a->user + i < a->count && b->user + i < b->count && i < CALLERS_COMPARED; i++)
    if (a->frames[a->user + i].line != b->frames[b->user + i].line) return false;
  return true;
}

static bool are_alike(const ReportFinding *old, const ReportFinding *now, unsigned likeness) {
  return (!(likeness & SAME_SURROUNDINGS) || (old->surroundings && old->surroundings == now->surroundings)) &&
         (!(likeness & SAME_LINES) || have_same_lines(&old->stack, &now->stack)) &&
         (!(likeness & SAME_MESSAGE) || !strcmp(old->message, now->message));
}

// The index of an old finding that is still free and may be this one, or SIZE_MAX.
static size_t find_old(Baseline *baseline, const Traits *now, unsigned likeness) {
  const Side *old = &baseline->old;
  for (size_t step = 0, i = baseline->cursor; step < old->count; step++, i++) {
    if (i >= old->count) i = 0;
    const Traits *traits = &old->members[i].traits;
    if (*matched(old, i) || !are_alike(traits->finding, now->finding, likeness) || !traits_agree(traits, now)) continue;
    baseline->cursor = i + 1;
    return i;
  }
  return SIZE_MAX;
}

bool baseline_may_know(Baseline *baseline, const ReportFinding *finding) {
  Traits traits = traits_of(finding);
  bool found = find_old(baseline, &traits, 0) != SIZE_MAX;
  traits_free(&traits);
  return found;
}

// A finding is gone when nothing is left of it or of its consequences, which follow it among the members.
static void list_gone(const Side *old, FindingList *gone) {
  for (size_t i = 0, end; i < old->count; i = end) {
    const ReportFinding *finding = old->members[i].traits.finding;
    bool stays = false;
    for (end = i; end <= i + finding->consequences.count; end++) stays |= *matched(old, end);
    if (stays) continue;
    APPEND(gone->items, gone->count, (ReportFinding *)finding);
    *matched(old, i) = true; // the rest of its group is the same fault
  }
}

void baseline_match(Baseline *baseline, const FindingList *candidates, bool *known, FindingList *gone) {
  static const unsigned best_first[] = {
      SAME_SURROUNDINGS | SAME_MESSAGE, SAME_SURROUNDINGS, SAME_MESSAGE | SAME_LINES, SAME_MESSAGE, SAME_LINES, 0};
  Side now = {0}, *old = &baseline->old;
  for (size_t i = 0; i < candidates->count; i++) side_add(&now, candidates->items[i]);
  side_group(&now);
  for (size_t round = 0; round < COUNT_OF(best_first); round++) {
    if (best_first[round] & SAME_SURROUNDINGS && !(old->count && old->members->traits.finding->has_statements))
      continue;
    for (size_t i = 0; i < now.count; i++) {
      size_t found = *matched(&now, i) ? SIZE_MAX : find_old(baseline, &now.members[i].traits, best_first[round]);
      if (found != SIZE_MAX) *matched(old, found) = *matched(&now, i) = true;
    }
  }
  for (size_t i = 0; i < now.count; i++) known[i] = *matched(&now, i), traits_free(&now.members[i].traits);
  free(now.members);
  list_gone(old, gone);
  for (size_t i = 0; i < old->count; i++) old->members[i].matched = false; // each per-process log matches for itself
}

// ---- Fingerprints ----

static int by_fingerprint_and_lines(const void *left, const void *right) {
  const ReportFinding *a = *(ReportFinding *const *)left, *b = *(ReportFinding *const *)right;
  if (a->fingerprint != b->fingerprint) return a->fingerprint < b->fingerprint ? -1 : 1;
  for (size_t i = a->stack.user, j = b->stack.user; i < a->stack.count && j < b->stack.count; i++, j++)
    if (a->stack.frames[i].line != b->stack.frames[j].line)
      return a->stack.frames[i].line < b->stack.frames[j].line ? -1 : 1;
  return 0;
}

static void add_with_fingerprints(FindingList *all, ReportFinding *const *findings, size_t count) {
  for (size_t i = 0; i < count; i++) {
    Traits traits = traits_of(findings[i]);
    findings[i]->fingerprint = traits_fingerprint(&traits);
    traits_free(&traits);
    APPEND(all->items, all->count, findings[i]);
  }
}

void fingerprints_assign(const Report *report) {
  FindingList all = {0};
  add_with_fingerprints(&all, report->findings, report->finding_count);
  add_with_fingerprints(&all, report->known.items, report->known.count);
  add_with_fingerprints(&all, report->gone.items, report->gone.count);
  if (all.count) qsort(all.items, all.count, sizeof(ReportFinding *), by_fingerprint_and_lines);
  for (size_t i = 0; i < all.count; i++)
    all.items[i]->copy =
        i && all.items[i - 1]->fingerprint == all.items[i]->fingerprint ? all.items[i - 1]->copy + 1 : 0;
  free(all.items);
}
