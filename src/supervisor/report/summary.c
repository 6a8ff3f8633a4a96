#include "supervisor/base/memory.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/sentence.h"
#include <inttypes.h>

static void put_counts(FILE *out, const Report *report) {
  if (report->errors) fprintf(out, "%zu error%s", report->errors, plural(report->errors));
  if (report->errors && report->warnings) fputs(" and ", out);
  if (report->warnings) fprintf(out, "%zu warning%s", report->warnings, plural(report->warnings));
  if (!report->finding_count)
    fprintf(out, report->gap_count ? "nothing %sfound in what was checked" : "no %sfindings",
            report->baseline ? "new " : "");
  if (report->ranks == 1 || report->covers_one_rank) return;

  RankSet affected = {0};
  for (size_t i = 0; i < report->finding_count; i++) ranks_add_all(&affected, &report->findings[i]->ranks);
  if (affected.count) fprintf(out, " on %zu of %d ranks", ranks_size(&affected), report->ranks);
  else if (!report->gap_count) fprintf(out, " on %d ranks", report->ranks);
  free(affected.runs);
}

// A check that was cut short may just not have reached a finding.
static void put_baseline(FILE *out, const Report *report) {
  size_t gone = report->covers_one_rank ? 0 : report->gone.count;
  if (!report->known.count && !gone) return;
  fprintf(out, " The baseline knows %zu%s finding%s", report->known.count, report->finding_count ? " more" : "",
          plural(report->known.count));
  if (gone) fprintf(out, ", and %zu %s %s", gone, gone == 1 ? "is" : "are", report->gap_count ? "not seen" : "gone");
  putc('.', out);
}

static bool lists_library(const Report *report) {
  for (size_t i = 0; i < report->finding_count; i++)
    if (report->findings[i]->in_library) return true;
  return false;
}

char *report_summary(const Report *report) {
  char *summary;
  size_t size;
  FILE *out = open_memstream(&summary, &size);
  if (report->gap_count) fputs("INCOMPLETE check: ", out);
  put_counts(out, report);
  if (report->suppressed) fprintf(out, " (%" PRIu64 " suppressed)", report->suppressed);
  putc('.', out);
  if (report->baseline) put_baseline(out, report);
  if (report->left_out)
    fprintf(out, " The report leaves out %" PRIu64 " more (--error-limit=no lists them).", report->left_out);
  if (report->unlisted_leak_bytes) {
    fputs(" The program lost ", out);
    put_rounded_size(out, report->unlisted_leak_bytes);
    fputs(" (--leak-check=full lists it).", out);
  }
  if (report->library_bytes) {
    fputs(" The MPI library kept ", out);
    put_rounded_size(out, report->library_bytes);
    fputs(lists_library(report) ? " of its own." : " of its own (--mpi-internals lists it).", out);
  }
  if (report->level == LEVEL_CALLS)
    fputs(" At --level=calls, loads, stores, undefined values, data races and NaNs are not checked.", out);
  else if (!report->checks_bounds) fputs(" With --bounds=no, the bounds of arrays are not checked.", out);
  if (report->level == LEVEL_FULL && !report->checks_races)
    fputs(" With --data-races=no, data races and races on files are not checked.", out);
  if (report->level == LEVEL_FULL && !report->follows_nans)
    fputs(" With --float-errors=no, NaNs are not checked.", out);
  fclose(out);
  return summary;
}
