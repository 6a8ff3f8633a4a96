#include "supervisor/report/causes.h"
#include "supervisor/report/cause_keys.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/stack.h"

void finding_count_more(ReportFinding *finding, const RankSet *ranks, uint64_t count) {
  for (; finding; finding = finding->lead) {
    ranks_add_all(&finding->ranks, ranks);
    if (__builtin_add_overflow(finding->count, count, &finding->count)) finding->count = UINT64_MAX;
  }
}

static bool says_the_same(const ReportFinding *a, const char *title, const Stack *stack) {
  return !strcmp(a->title, title) && stack_key(&a->stack, 1, true) == stack_key(stack, 1, true);
}

// The first few that say something new are shown among the related stacks, and so in every format.
static void show_consequence(ReportFinding *lead, const ReportFinding *finding) {
  size_t shown = 0;
  for (const RelatedStack *each = lead->related; each < lead->related + lead->related_count; each++)
    if (each->id == LABEL_CONSEQUENCE &&
        (++shown == CONSEQUENCES_SHOWN || (!finding->leak && says_the_same(finding, each->text, &each->stack))))
      return;
  if (says_the_same(finding, lead->title, &lead->stack) && !finding->leak &&
      stack_key(&finding->stack, CALLERS_COMPARED, false) == stack_key(&lead->stack, CALLERS_COMPARED, false))
    return;
  APPEND(lead->related, lead->related_count,
         (RelatedStack){.id = LABEL_CONSEQUENCE,
                        .label = concat("also: ", finding->leak ? finding->detail : finding->title, NULL),
                        .text = xstrdup(finding->title),
                        .rank = finding->example_rank,
                        .stack = stack_copy(&finding->stack)});
}

static void absorb(ReportFinding *lead, ReportFinding *finding) {
  finding->lead = lead;
  lead->ends_job |= finding->ends_job;
  APPEND(lead->consequences.items, lead->consequences.count, finding);
  show_consequence(lead, finding);
}

// An overrun says more than the undefined values that its loop met first, and an error more than a warning.
static bool says_more(const ReportFinding *finding, const ReportFinding *lead) {
  return (lead->kind == KIND_UNINIT_USE && is_access(finding->kind)) ||
         (lead->severity != SEVERITY_ERROR && finding->severity == SEVERITY_ERROR);
}

static void take_place(FindingList *findings, ReportFinding *old, ReportFinding *finding) {
  for (size_t i = 0; i < findings->count; i++)
    if (findings->items[i] == old) findings->items[i] = finding;
  finding_count_more(finding, &old->ranks, old->count);
  absorb(finding, old);
  for (size_t i = 0; i < old->consequences.count; i++) absorb(finding, old->consequences.items[i]);
  old->consequences.count = 0;
}

void causes_add(Map leads, FindingList *findings, Symbols *symbols, ReportFinding *finding) {
  CauseKeys list = cause_keys_of(symbols, finding);
  ReportFinding *lead = NULL;
  for (size_t i = 0; i < list.count && !lead; i++)
    if (list.items[i].use & CAUSE_SOUGHT) lead = map_get(leads, list.items[i].key);
  if (lead && lead->lead) lead = lead->lead;
  for (size_t i = 0; i < list.count; i++)
    if (list.items[i].use & CAUSE_OFFERED && !map_get(leads, list.items[i].key))
      map_put(leads, list.items[i].key, lead ?: finding);
  if (!lead) {
    APPEND(findings->items, findings->count, finding);
  } else if (says_more(finding, lead)) {
    take_place(findings, lead, finding);
  } else {
    finding_count_more(lead, &finding->ranks, finding->count);
    absorb(lead, finding);
  }
}
