#include "supervisor/formats/status_text.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/formats/text.h"
#include "supervisor/formats/wording.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/sentence.h"
#include <inttypes.h>

enum { RANKS_COLUMN = 72, STATEMENT_WIDTH = 100, SITES_SHOWN = 5 };

static void put_duration(FILE *out, int64_t milliseconds) {
  int64_t seconds = (milliseconds + 500) / 1000;
  if (seconds < 120) fprintf(out, "%" PRId64 " s", seconds);
  else if (seconds < 7200) fprintf(out, "%" PRId64 " min", seconds / 60);
  else fprintf(out, "%.1f h", (double)seconds / 3600);
}

static void put_ranks(FILE *out, const RankSet *ranks) {
  char *text = ranks_text(ranks);
  fputs(text, out);
  free(text);
}

// A line such as "rank 2 has ended", unless there is no such rank.
static void put_remark(FILE *out, const RankSet *ranks, const char *of_one, const char *of_several) {
  if (!ranks->count) return;
  fputs("  ", out);
  put_ranks(out, ranks);
  fprintf(out, " %s\n", ranks_size(ranks) == 1 ? of_one : of_several);
}

static RankSet ranks_without(const RankSet *all, const RankSet *unwanted) {
  RankSet rest = {0};
  for (size_t i = 0; i < all->count; i++)
    for (int rank = all->runs[i].first; rank <= all->runs[i].last; rank++)
      if (!ranks_hold(unwanted, rank)) ranks_add(&rest, rank);
  return rest;
}

static void put_heading(FILE *out, const Report *report) {
  fprintf(out, "job %d:", report->pid);
  for (char **word = report->command; *word; word++) putc(' ', out), put_harmless(out, *word);
  fprintf(out, "\n  %d rank%s, running for ", report->ranks, plural(report->ranks));
  put_duration(out, epoch_ms() - report->started_ms);
  fputs(" in ", out);
  put_harmless(out, report->directory);
  putc('\n', out);
}

// ---- Where the ranks are ----

// Callers come first. Only a fork in the tree indents, and only its branches name their ranks.
static void put_node(const TextLog *log, const TreeNode *node, int indent, bool is_branch) {
  FILE *out = log->out;
  int width = fprintf(out, "%*s%s", indent, "", is_branch ? "- " : "  ");
  if (node->doing) put_harmless(out, node->doing), width += (int)strlen(node->doing);
  else width += text_put_frame(log, &node->frame);
  if (is_branch) {
    fprintf(out, "%*s", RANKS_COLUMN - width > 2 ? RANKS_COLUMN - width : 2, "");
    put_ranks(out, &node->ranks);
    if (node->threads > ranks_size(&node->ranks)) fprintf(out, ", %zu threads", node->threads);
  }
  putc('\n', out);
  if (node->statement) {
    char *statement = shortened_text(node->statement, STATEMENT_WIDTH);
    fprintf(out, "%*s", indent + 6, "");
    put_harmless(out, statement);
    putc('\n', out);
    free(statement);
  }
  bool forks = node->child_count > 1;
  for (size_t i = 0; i < node->child_count; i++) put_node(log, node->children[i], indent + 2 * forks, forks);
}

static void put_places(const TextLog *log, const Report *report, const Snapshot *snapshot, const RankSet *ended) {
  fputs("\nwhere the ranks are\n", log->out);
  for (size_t i = 0; i < snapshot->root.child_count; i++) put_node(log, snapshot->root.children[i], 2, true);
  RankSet unanswered = ranks_missing(&snapshot->answered, report->ranks), silent = ranks_without(&unanswered, ended);
  RankSet unseen = ranks_without(&snapshot->answered, &snapshot->seen);
  put_remark(log->out, ended, "has ended", "have ended");
  put_remark(log->out, &unseen, "runs no checked process that can be seen", "run no checked process that can be seen");
  put_remark(log->out, &silent, "did not answer", "did not answer");
  free(unanswered.runs);
  free(silent.runs);
  free(unseen.runs);
}

// ---- Who waits for whom ----

static void put_waiters(FILE *out, const Waiters *waiters) {
  const StatusCall *call = &waiters->call;
  fputs("  ", out);
  put_ranks(out, &waiters->ranks);
  fprintf(out, " wait%s in ", ranks_size(&waiters->ranks) == 1 ? "s" : "");
  put_harmless(out, call->name);
  for (size_t i = 0; i < call->wait_count && i < STATUS_WAITS; i++) {
    if (i) fputs(call->ends_with_any ? ",\n    or" : ",\n    and", out);
    if (call->waits[i].rank == ONE_OF_SEVERAL) fputs(" for any rank ", out);
    else fprintf(out, " for rank %d ", call->waits[i].rank);
    put_harmless(out, call->waits[i].what);
  }
  if (call->wait_count > STATUS_WAITS)
    fprintf(out, ",\n    %s for %u more", call->ends_with_any ? "or" : "and", call->wait_count - STATUS_WAITS);
  putc('\n', out);
}

static void put_waits(FILE *out, const Snapshot *snapshot) {
  if (!snapshot->waiter_count) return;
  fputs("\nwho waits for whom\n", out);
  for (size_t i = 0; i < snapshot->waiter_count; i++) put_waiters(out, &snapshot->waiters[i]);
  if (snapshot->waiters_left_out) put_remark(out, &snapshot->waiting, "waits in all", "wait in all");
  RankSet causes = ranks_without(&snapshot->awaited, &snapshot->waiting);
  put_remark(out, &causes, "is waited for, and waits for no other", "are waited for, and wait for no other");
  free(causes.runs);
}

// ---- Memory ----

static void put_site(const TextLog *log, const Report *report, const GrowingSite *site) {
  FILE *out = log->out;
  const Growth *growth = &site->growth;
  fputs("  from ", out);
  put_rounded_size(out, growth->first_bytes);
  fputs(" to ", out);
  put_rounded_size(out, growth->bytes);
  fputs(" in ", out);
  put_duration(out, growth->last_ms - growth->first_ms);
  fprintf(out, ", now %" PRIu64 " block%s", growth->blocks, plural(growth->blocks));
  if (report->ranks > 1) fprintf(out, ", on rank %d", site->rank);
  if (ranks_size(&site->ranks) > 1) fputs("; it grows on ", out), put_ranks(out, &site->ranks);
  putc('\n', out);
  text_put_stack(log, &site->stack);
}

void status_write(FILE *out, const Options *options, const Report *report, const Snapshot *snapshot,
                  const RankSet *ended) {
  Options plain = *options;
  plain.colour = COLOUR_NEVER;
  plain.memcheck_text = false;
  TextLog log = text_open(out, &plain);
  put_heading(out, report);
  put_places(&log, report, snapshot, ended);
  put_waits(out, snapshot);
  fputs(snapshot->site_count ? "\nmemory that keeps growing\n" : "\nno memory keeps growing\n", out);
  for (size_t i = 0; i < snapshot->site_count && i < SITES_SHOWN; i++) put_site(&log, report, &snapshot->sites[i]);
  if (!report->finding_count) fputs("\nno findings so far\n", out);
  else
    fprintf(out, "\n%zu error%s and %zu warning%s so far\n\n", report->errors, plural(report->errors), report->warnings,
            plural(report->warnings));
  text_update(&log, report);
  free(log.shown);
}
