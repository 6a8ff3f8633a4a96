#include "supervisor/formats/wording.h"
#include "supervisor/base/memory.h"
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
  if (is_plain && finding->kind != KIND_MPI_DEADLOCK) return reconcat(rank, related->label, NULL);
  return reconcat(rank, rank, ": ", related->label, NULL);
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
