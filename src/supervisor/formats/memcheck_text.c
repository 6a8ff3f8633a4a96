// The report in Memcheck's text. CTest counts one defect for each "==pid==" line that holds a phrase of Memcheck's, so
// each defect has exactly one such line, and source text, which could hold anything, is left out.
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/memcheck_terms.h"
#include "supervisor/formats/wording.h"
#include <inttypes.h>
#include <stdarg.h>

typedef struct {
  FILE *out;
  int pid;
} Log;

__attribute__((format(printf, 2, 3))) static void put_line(const Log *log, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = xvasprintf(format, arguments);
  va_end(arguments);
  fprintf(log->out, "==%d== ", log->pid);
  put_harmless(log->out, text);
  putc('\n', log->out);
  free(text);
}

static void put_stack(const Log *log, const Stack *stack) {
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    char *where = frame->file && frame->line ? xasprintf("%s:%d", lbasename(frame->file), frame->line)
                                             : concat("in ", frame->module ?: "generated code", NULL);
    put_line(log, "   %s 0x%" PRIX64 ": %s (%s)", i ? "by" : "at", frame->offset, frame->function ?: "???", where);
    free(where);
  }
}

// Frees both.
static void put_opening(const Log *log, char *headline, MemcheckTerms terms) {
  put_line(log, "%s", terms.is_borrowed ? headline : terms.phrase);
  put_line(log, " %s%s", terms.is_borrowed ? "counted as: " : "", terms.is_borrowed ? terms.phrase : headline);
  free(terms.phrase);
  free(headline);
}

static void put_finding(const Log *log, const Report *report, const ReportFinding *finding, MemcheckTerms terms) {
  // CTest always asks for reachable blocks, and would count them; but a correct program may keep a block to its end.
  if (finding->leak == LEAK_REACHABLE && finding->severity == SEVERITY_WARNING) {
    free(terms.phrase);
    terms.phrase = xstrdup("Still reachable, which is no defect:");
  }
  put_opening(log, headline_text(report, finding), terms);
  put_stack(log, &finding->stack);
  for (const RelatedStack *related = finding->related; related < finding->related + finding->related_count; related++) {
    char *label = related_text(finding, related);
    put_line(log, " %s", label);
    put_stack(log, &related->stack);
    free(label);
  }
  if (*finding->hint) put_line(log, " hint: %s", finding->hint);
  put_line(log, "%s", "");
}

// A test whose check was cut short must not count as clean. If it has an error, that is most often the cause.
static void put_gaps(const Log *log, const Report *report) {
  for (size_t i = 0; i < report->remark_count; i++) put_line(log, "%s", report->remarks[i]);
  for (size_t i = 0; i < report->gap_count; i++) {
    char *text = gap_text(&report->gaps[i]);
    if (i == 0 && !report->errors) put_opening(log, xstrdup(text), memcheck_borrowed_terms("ranksan", "incomplete"));
    else put_line(log, "%s", text);
    free(text);
  }
}

void memcheck_write(FILE *out, const Report *report, bool quiet) {
  Log log = {out, report->pid};
  size_t leaks = 0, leaks_seen = 0;
  uint64_t errors = 0;
  for (size_t i = 0; i < report->finding_count; i++) leaks += report->findings[i]->leak != 0;
  for (size_t i = 0; i < report->finding_count; i++) {
    const ReportFinding *finding = report->findings[i];
    leaks_seen += finding->leak != 0;
    if (finding->severity == SEVERITY_ERROR) errors += finding->leak ? 1 : finding->count;
    put_finding(&log, report, finding, memcheck_terms(finding, leaks_seen, leaks));
  }
  put_gaps(&log, report);
  if (quiet && !report->left_out) return;
  char *summary = report_summary(report);
  put_line(&log, "ranksan: %s", summary);
  put_line(&log, "ERROR SUMMARY: %" PRIu64 " errors from %zu contexts (suppressed: %" PRIu64 " from %" PRIu64 ")",
           errors, report->errors, report->suppressed, report->suppressed);
  free(summary);
}
