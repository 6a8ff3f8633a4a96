#include "supervisor/formats/text.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/wording.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/stack.h"
#include "supervisor/report/terms.h"
#include <inttypes.h>
#include <unistd.h>

enum { RANKS_COLUMN = 72, QUOTE_COLUMN = 35, LONGEST_QUOTE = 160, RECAP_LINES = 20 };

#define PLAIN ""
#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define MAGENTA "\033[1;35m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"

// Everything is printed through this, since any argument may hold the user's bytes. Returns the width.
__attribute__((format(printf, 3, 4))) static int put(const TextLog *log, const char *style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = xvasprintf(format, arguments);
  va_end(arguments);
  bool styled = log->colour && *style;
  if (styled) fputs(style, log->out);
  put_harmless(log->out, text);
  if (styled) fputs("\033[0m", log->out);
  int width = (int)strlen(text);
  free(text);
  return width;
}

static void end_line(const TextLog *log) { putc('\n', log->out); }

static void pad(const TextLog *log, int width, int column) {
  fprintf(log->out, "%*s", column - width > 2 ? column - width : 2, "");
}

static int put_frame(const TextLog *log, const SourceFrame *frame, const char *style) {
  const char *function = frame->function ?: "?";
  if (frame->file && frame->line) return put(log, style, "%s (%s:%d)", function, lbasename(frame->file), frame->line);
  if (!frame->module) return put(log, style, "generated code");
  return put(log, style, "%s (%s+0x%" PRIx64 ")", function, lbasename(frame->module), frame->offset);
}

static bool same_frame(const SourceFrame *a, const SourceFrame *b) {
  return a->module == b->module && a->offset == b->offset && a->function == b->function;
}

// Under the quoted statement, which began at `column`.
static void put_values(const TextLog *log, const Terms *terms, int column) {
  char *values = values_text(terms);
  end_line(log);
  put(log, PLAIN, "%*s%s", column, "", values);
  free(values);
}

static void put_stack_with(const TextLog *log, const Stack *stack, const Terms *terms) {
  for (size_t i = 0; i < stack->count; i++) {
    int width = put(log, PLAIN, "    %s ", i ? "  " : "at");
    width += put_frame(log, &stack->frames[i], i == stack->user ? BOLD : PLAIN);
    if (i == stack->user && stack->quote) {
      pad(log, width, QUOTE_COLUMN);
      char *quote = shortened_text(stack->quote, LONGEST_QUOTE);
      put(log, CYAN, "%s", quote);
      free(quote);
      if (terms && terms->value_count) put_values(log, terms, width + 2 > QUOTE_COLUMN ? width + 2 : QUOTE_COLUMN);
    } else if (i != stack->user) {
      size_t repeats = 0;
      for (; i + 1 < stack->count && i + 1 != stack->user && same_frame(&stack->frames[i], &stack->frames[i + 1]); i++)
        repeats++;
      if (repeats) put(log, PLAIN, ", %zu frames deep", repeats + 1);
    }
    end_line(log);
  }
}

static void put_stack(const TextLog *log, const Stack *stack) { put_stack_with(log, stack, NULL); }

static int put_headline(const TextLog *log, const ReportFinding *finding) {
  int width = put(log, finding->severity == SEVERITY_ERROR ? RED : MAGENTA, "%s:", severity_name(finding->severity));
  width += put(log, BOLD, " %s", finding->title);
  return width + put(log, PLAIN, " [%s]", kind_name(finding->kind));
}

// Ends a line of `width` columns with "ranks 1-3, 30 times".
static void put_spread(const TextLog *log, const Report *report, const ReportFinding *finding, int width) {
  char *spread = spread_text(report, finding);
  if (*spread) pad(log, width, RANKS_COLUMN);
  put(log, PLAIN, "%s", spread);
  end_line(log);
  free(spread);
}

// Ranks that wait at the same line share one stack, after the last of them.
static void put_stacks(const TextLog *log, const ReportFinding *finding) {
  const Stack *stack = &finding->stack;
  for (const RelatedStack *next = finding->related; next < finding->related + finding->related_count; next++) {
    bool shared = finding->kind == KIND_MPI_DEADLOCK &&
                  stack_key(stack, SIZE_MAX, false) == stack_key(&next->stack, SIZE_MAX, false);
    if (!shared) put_stack_with(log, stack, stack == &finding->stack ? &finding->terms : NULL);
    char *label = related_text(finding, next);
    put(log, PLAIN, "  %s", label);
    end_line(log);
    free(label);
    stack = &next->stack;
  }
  put_stack_with(log, stack, stack == &finding->stack ? &finding->terms : NULL);
}

static void put_finding(const TextLog *log, const Report *report, const ReportFinding *finding) {
  put_spread(log, report, finding, put_headline(log, finding));
  if (*finding->detail) {
    put(log, PLAIN, "  %s", finding->detail);
    end_line(log);
  }
  put_stacks(log, finding);
  if (*finding->hint) {
    put(log, GREEN, "  hint:");
    put(log, PLAIN, " %s", finding->hint);
    end_line(log);
  }
  end_line(log);
  fflush(log->out); // one write for each finding, so that the program's output cannot cut into it
}

TextLog text_open(FILE *out, const Options *options) {
  const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
  bool suits = isatty(fileno(out)) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
  return (TextLog){.out = out,
                   .options = options,
                   .colour = options->colour == COLOUR_AUTO ? suits : options->colour == COLOUR_ALWAYS};
}

void text_update(TextLog *log, const Report *report) {
  while (log->seen < report->finding_count) {
    const ReportFinding *finding = report->findings[log->seen];
    bool waits = is_found_at_exit(finding->kind) || log->options->memcheck_text;
    if (!waits) put_finding(log, report, finding);
    APPEND(log->counts_shown, log->seen, waits ? 0 : finding->count);
  }
}

static void put_remark(const TextLog *log, const char *remark) {
  put(log, BOLD, "ranksan:");
  put(log, PLAIN, " %s", remark);
  end_line(log);
}

// A finding is printed when it first happens, so its ranks and count are final only here.
static void put_recap(const TextLog *log, const Report *report) {
  size_t grown = 0;
  for (size_t i = 0; i < report->finding_count; i++) {
    const ReportFinding *finding = report->findings[i];
    if (!log->counts_shown[i] || log->counts_shown[i] == finding->count || grown++ >= RECAP_LINES) continue;
    int width = put(log, PLAIN, "in all: %s", finding->title);
    if (finding->stack.count) {
      width += put(log, PLAIN, " at ");
      width += put_frame(log, &finding->stack.frames[finding->stack.user], PLAIN);
    }
    put_spread(log, report, finding, width);
  }
  if (grown > RECAP_LINES) fprintf(log->out, "in all: %zu more happened again\n", grown - RECAP_LINES);
  if (grown) end_line(log);
}

static void put_positions(const TextLog *log, const Report *report) {
  for (const Position *position = report->positions; position < report->positions + report->position_count;
       position++) {
    char *ranks = ranks_text(&position->ranks);
    put(log, BOLD, "%s %s interrupted", ranks, ranks_size(&position->ranks) == 1 ? "was" : "were");
    if (*position->text) put(log, PLAIN, "%s%s", starts_with(position->text, "MPI_") ? " in " : " ", position->text);
    end_line(log);
    put_stack(log, &position->stack);
    end_line(log);
    free(ranks);
  }
}

static void put_gaps(const TextLog *log, const Report *report) {
  for (const Gap *gap = report->gaps; gap < report->gaps + report->gap_count; gap++) {
    char *ranks = ranks_text(&gap->ranks);
    char *remark = gap->ranks.count && report->ranks > 1 ? concat(ranks, ": ", gap->why, NULL) : xstrdup(gap->why);
    put_remark(log, remark);
    free(remark);
    free(ranks);
  }
}

static void put_suppression_entries(const TextLog *log, const Report *report) {
  for (size_t i = 0; i < report->suppression_entry_count; i++) {
    char *entry = xstrdup(report->suppression_entries[i]), *rest = entry;
    for (const char *line; (line = strtok_r(rest, "\n", &rest)); end_line(log)) put(log, PLAIN, "%s", line);
    free(entry);
  }
}

void text_finish(TextLog *log, const Report *report) {
  text_update(log, report);
  if (log->options->memcheck_text) {
    memcheck_write(log->out, report, log->options->quiet);
    put_suppression_entries(log, report);
  } else {
    for (size_t i = 0; i < report->finding_count; i++)
      if (!log->counts_shown[i]) put_finding(log, report, report->findings[i]);
    put_suppression_entries(log, report);
    put_positions(log, report);
    put_recap(log, report);
    put_gaps(log, report);
    char *summary = report_summary(report);
    if (!log->options->quiet || report->gap_count || report->left_out) put_remark(log, summary);
    free(summary);
  }
  fflush(log->out);
}
