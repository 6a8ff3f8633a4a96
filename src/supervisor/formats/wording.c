#include "supervisor/formats/wording.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/sentence.h"
#include "supervisor/report/stack.h"
#include <inttypes.h>
#include <stdio.h>

char *spread_text(const Report *report, const ReportFinding *finding) {
  char *ranks = report->ranks > 1 ? ranks_text(&finding->ranks) : xstrdup("");
  if (finding->count <= ranks_size(&finding->ranks)) return ranks;
  char *spread = xasprintf("%s%s%" PRIu64 " times", ranks, *ranks ? ", " : "", finding->count);
  free(ranks);
  return spread;
}

char *headline_text(const Report *report, const ReportFinding *finding) {
  char *spread = spread_text(report, finding);
  return reconcat(spread, finding->message, " [", kind_name(finding->kind), *spread ? ", " : "", spread, "]", NULL);
}

char *related_text(const ReportFinding *finding, const RelatedStack *related) {
  char *rank = xasprintf("rank %d", related->rank);
  bool is_plain = related->rank == finding->example_rank || strstr(related->label, rank);
  if (related->id == LABEL_LAST_TOGETHER || related->id == LABEL_PARTED || related->id == LABEL_CONSEQUENCE ||
      (is_plain && finding->kind != KIND_MPI_DEADLOCK))
    return reconcat(rank, related->label, NULL);
  return reconcat(rank, rank, ": ", related->label, NULL);
}

char *also_waiting_text(const ReportFinding *finding, const RelatedStack *related) {
  const RankSet *set = &related->also_waiting;
  if (!set->count) return NULL;
  RankSet peers = {0};
  for (const WaitRun *run = finding->waits; run < finding->waits + finding->wait_count; run++)
    if (&finding->related[run->related] == related)
      ranks_add_all(&peers,
                    &(RankSet){&(RankRun){run->peer, run->peer + run->peer_step * (run->last - run->first)}, 1});
  bool names_peers = related->id == LABEL_WAITS_FOR || related->id == LABEL_HELD_FOR;
  char *ranks = ranks_text(set), *whom = ranks_text(&peers);
  ranks = reconcat(ranks, ranks, ": in the same call", names_peers ? ", for " : "", names_peers ? whom : "", NULL);
  free(peers.runs);
  free(whom);
  return ranks;
}

char *more_consequences_text(const ReportFinding *finding) {
  size_t shown = 0;
  for (size_t i = 0; i < finding->related_count; i++) shown += finding->related[i].id == LABEL_CONSEQUENCE;
  size_t more = finding->consequences.count - shown;
  return shown == CONSEQUENCES_SHOWN && more ? xasprintf("and %lu more place%s with this cause", more, plural(more))
                                             : NULL;
}

char *region_text(const Stack *stack, size_t frame, const ReportFinding *owner) {
  if (!stack->frames[frame].outlined) return NULL;
  for (size_t i = 0; i < frame; i++)
    if (stack->frames[i].outlined) owner = NULL; // the thread is one of the innermost region
  const char *opened = frame + 1 < stack->count ? " opened by" : "";
  return owner && owner->team_place ? xasprintf("in thread %u of a parallel region%s", owner->team_place - 1, opened)
                                    : concat("in a parallel region", opened, NULL);
}

char *symbols_advice(const Report *report) {
  for (size_t i = 0; i < report->finding_count; i++) {
    const SourceFrame *frame = stack_user(&report->findings[i]->stack);
    if (!frame || frame->line || !frame->module || frame->role != MODULE_PROGRAM || frame_is_system(frame)) continue;
    return xasprintf("%s has no %s: build it with -g and do not strip it, or install its debug package "
                     "(Debian: NAME-dbgsym; Fedora: NAME-debuginfo)",
                     lbasename(frame->module), frame->function ? "line numbers here" : "symbols");
  }
  return NULL;
}

char *fingerprint_text(const ReportFinding *finding) {
  return xasprintf("%016" PRIx64 ":%u", finding->fingerprint, finding->copy + 1);
}

char *gap_text(const Gap *gap) {
  char *ranks = gap->ranks.count ? ranks_text(&gap->ranks) : xstrdup("");
  return reconcat(ranks, "the check is incomplete", *ranks ? " on " : "", ranks, ": ", gap->why, NULL);
}

char *command_text(char *const *words) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  for (char *const *word = words; *word; word++) fprintf(out, "%s%s", word == words ? "" : " ", *word);
  fclose(out);
  return text;
}

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

char *shortened_text(const char *line, size_t most_bytes) {
  enum { MOST_CONTINUATION_BYTES = 3 }; // of UTF-8
  if (strlen(line) <= most_bytes) return xstrdup(line);
  size_t kept = most_bytes;
  while (kept && most_bytes - kept < MOST_CONTINUATION_BYTES && continues_character(line[kept])) kept--;
  return xasprintf("%.*s...", (int)kept, line);
}
