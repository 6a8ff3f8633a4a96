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

enum { RANKS_COLUMN = 72, QUOTE_COLUMN = 35, QUOTE_WIDTH = 160, QUOTE_LINES = 12, RECAP_LINES = 20 };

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
  const char *function = frame->name ?: "?";
  if (frame->file && frame->line) return put(log, style, "%s (%s:%d)", function, lbasename(frame->file), frame->line);
  if (!frame->module) return put(log, style, "generated code");
  return put(log, style, "%s (%s+0x%" PRIx64 ")", function, lbasename(frame->module), frame->offset);
}

static bool same_frame(const SourceFrame *a, const SourceFrame *b) {
  return a->module == b->module && a->offset == b->offset && a->function == b->function;
}

// A long statement goes on below, broken at blanks. Each of its lines begins at `column`.
static void put_statement(const TextLog *log, const char *statement, int column) {
  for (int lines = 1; strlen(statement) > QUOTE_WIDTH && lines < QUOTE_LINES; lines++) {
    const char *blank = memrchr(statement, ' ', QUOTE_WIDTH);
    if (!blank) break;
    put(log, CYAN, "%.*s", (int)(blank - statement), statement);
    fprintf(log->out, "\n%*s", column, "");
    statement = blank + 1;
  }
  char *rest = shortened_text(statement, QUOTE_WIDTH);
  put(log, CYAN, "%s", rest);
  free(rest);
}

static void put_quote(const TextLog *log, const Stack *stack, const ReportFinding *owner, int width) {
  int column = width + 2 > QUOTE_COLUMN ? width + 2 : QUOTE_COLUMN;
  pad(log, width, QUOTE_COLUMN);
  put_statement(log, stack->statements[stack->is_wrapped], column);
  if (!owner || !owner->terms.value_count || stack->is_wrapped) return;
  char *values = values_text(&owner->terms);
  end_line(log);
  put(log, PLAIN, "%*s%s", column, "", values);
  free(values);
}

// Of the frames in system headers, as in a container, a finding's own stack keeps the one that the user's line called.
static size_t first_shown(const Stack *stack, bool is_own) {
  size_t first = 0;
  while (first < stack->user && (frame_is_in_header(&stack->frames[first])
                                     ? first + is_own < stack->user
                                     : !stack->frames[first].name && frame_is_system(&stack->frames[first])))
    first++;
  return stack->is_wrapped ? stack->user + 1 : first;
}

// `owner` is the finding if this is its own stack, or else NULL.
static void put_stack(const TextLog *log, const Stack *stack, const ReportFinding *owner) {
  size_t first = first_shown(stack, owner), quoted = stack->user + stack->is_wrapped;
  for (size_t i = first; i < stack->count; i++) {
    int width = put(log, PLAIN, "    %s ", i > first ? "  " : "at");
    width += put_frame(log, &stack->frames[i], i == quoted ? BOLD : PLAIN);
    if (i == quoted && stack->is_wrapped)
      width += put(log, PLAIN, ", through "), width += put_frame(log, stack_user(stack), PLAIN);
    if (i == quoted && stack->quote) {
      put_quote(log, stack, owner, width);
    } else if (i != quoted) {
      size_t repeats = 0;
      for (; i + 1 < stack->count && i + 1 != stack->user && same_frame(&stack->frames[i], &stack->frames[i + 1]); i++)
        repeats++;
      if (repeats) put(log, PLAIN, ", %zu frames deep", repeats + 1);
    }
    end_line(log);
    char *region = region_text(stack, i, owner);
    if (region) put(log, PLAIN, "     %s", region), end_line(log);
    free(region);
  }
}

// Frees the text, and prints nothing if it is NULL.
static void put_line(const TextLog *log, char *text) {
  if (text) put(log, PLAIN, "  %s", text), end_line(log);
  free(text);
}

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

// Of each only the user's line, and its caller's if that line is the finding's own.
static void put_consequences(const TextLog *log, const ReportFinding *finding, size_t first_related) {
  for (size_t i = first_related; i < finding->related_count; i++) {
    if (finding->related[i].id != LABEL_CONSEQUENCE) continue;
    Stack stack = finding->related[i].stack;
    size_t depth =
        stack_key(&stack, 1, true) == stack_key(&finding->stack, 1, true) ? CALLERS_COMPARED : 1 + stack.is_wrapped;
    if (stack.count > stack.user + depth) stack.count = stack.user + depth;
    put_line(log, xstrdup(finding->related[i].label));
    put_stack(log, &stack, NULL);
  }
  put_line(log, more_consequences_text(finding));
}

static void put_stack_once(const TextLog *log, const Stack *stack, const ReportFinding *finding) {
  bool is_own = stack == &finding->stack;
  if (is_own || finding->kind != KIND_MPI_COLLECTIVE_MISMATCH || !stack->count ||
      stack_key(stack, SIZE_MAX, false) != stack_key(&finding->stack, SIZE_MAX, false))
    put_stack(log, stack, is_own ? finding : NULL);
  else put_line(log, xstrdup("  at the first place above"));
}

// Ranks that wait at the same line share one stack, after the last of them.
static void put_stacks(const TextLog *log, const ReportFinding *finding) {
  const Stack *stack = &finding->stack;
  for (const RelatedStack *next = finding->related; next < finding->related + finding->related_count; next++) {
    if (next == origin_of(finding) || next->id == LABEL_CONSEQUENCE) continue;
    bool shared = finding->kind == KIND_MPI_DEADLOCK &&
                  stack_key(stack, SIZE_MAX, false) == stack_key(&next->stack, SIZE_MAX, false);
    if (!shared) put_stack_once(log, stack, finding);
    put_line(log, related_text(finding, next));
    put_line(log, also_waiting_text(finding, next));
    stack = &next->stack;
  }
  put_stack_once(log, stack, finding);
}

// The cause comes first, unless it lies on the finding's own line.
static void put_cause_and_detail(const TextLog *log, const ReportFinding *finding) {
  const RelatedStack *origin = origin_of(finding);
  char *label = origin ? related_text(finding, origin) : NULL;
  if (!origin) {
    put_line(log, *finding->detail ? xstrdup(finding->detail) : NULL);
  } else if (origin->id == LABEL_ORIGIN_VARIABLE &&
             stack_key(&origin->stack, 1, false) == stack_key(&finding->stack, 1, false)) {
    put_line(log, reconcat(label, finding->detail, "; ", label, NULL));
  } else {
    put_line(log, label);
    put_stack(log, &origin->stack, NULL);
    put_line(log, concat("first use: ", finding->detail, NULL));
  }
}

static void put_finding(const TextLog *log, const Report *report, const ReportFinding *finding) {
  put_spread(log, report, finding, put_headline(log, finding));
  put_cause_and_detail(log, finding);
  put_stacks(log, finding);
  put_consequences(log, finding, 0);
  if (*finding->hint) {
    put(log, GREEN, "  hint:");
    put(log, PLAIN, " %s", finding->hint);
    end_line(log);
  }
  end_line(log);
  fflush(log->out); // one write for each finding, so that the program's output cannot cut into it
}

int text_put_frame(const TextLog *log, const SourceFrame *frame) { return put_frame(log, frame, PLAIN); }
void text_put_stack(const TextLog *log, const Stack *stack) { put_stack(log, stack, NULL); }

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
    APPEND(log->shown, log->seen,
           (Shown){finding, waits ? 0 : finding->count, finding->related_count, finding->consequences.count});
  }
}

static void put_remark(const TextLog *log, const char *remark) {
  put(log, BOLD, "ranksan:");
  put(log, PLAIN, " %s", remark);
  end_line(log);
}

static int put_title_and_place(const TextLog *log, const ReportFinding *finding) {
  int width = put(log, PLAIN, " %s%s", finding->title, finding->stack.count ? " at " : "");
  return width + (finding->stack.count ? put_frame(log, stack_subject(&finding->stack), PLAIN) : 0);
}

// A finding is printed when it first happens, so its ranks and count are final only here.
static void put_recap(const TextLog *log, const Report *report) {
  size_t grown = 0;
  for (size_t i = 0; i < report->finding_count; i++) {
    const ReportFinding *finding = report->findings[i];
    const Shown *shown = &log->shown[i];
    if (!shown->count || shown->finding != finding || shown->count == finding->count || grown++ >= RECAP_LINES)
      continue;
    int width = put(log, PLAIN, "in all:");
    width += put_title_and_place(log, finding);
    put_spread(log, report, finding, width);
    if (shown->consequences < finding->consequences.count) put_consequences(log, finding, shown->related);
  }
  if (grown > RECAP_LINES) fprintf(log->out, "in all: %zu more happened again\n", grown - RECAP_LINES);
  if (grown) end_line(log);
}

static void put_gone(const TextLog *log, const Report *report) {
  for (size_t i = 0; i < report->gone.count && i < RECAP_LINES; i++) {
    const ReportFinding *finding = report->gone.items[i];
    put(log, GREEN, "gone:");
    put_title_and_place(log, finding);
    end_line(log);
  }
  if (report->gone.count > RECAP_LINES) fprintf(log->out, "gone: %zu more\n", report->gone.count - RECAP_LINES);
  if (report->gone.count) end_line(log);
}

static void put_positions(const TextLog *log, const Report *report) {
  for (const Position *position = report->positions; position < report->positions + report->position_count;
       position++) {
    char *ranks = ranks_text(&position->ranks);
    put(log, BOLD, "%s %s interrupted", ranks, ranks_size(&position->ranks) == 1 ? "was" : "were");
    if (*position->text) put(log, PLAIN, "%s%s", starts_with(position->text, "MPI_") ? " in " : " ", position->text);
    end_line(log);
    put_stack(log, &position->stack, NULL);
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
      if (!log->shown[i].count || log->shown[i].finding != report->findings[i])
        put_finding(log, report, report->findings[i]);
    put_suppression_entries(log, report);
    put_positions(log, report);
    put_recap(log, report);
    if (!report->gap_count && !report->covers_one_rank && !log->options->quiet) put_gone(log, report);
    char *advice = symbols_advice(report);
    if (advice) put_remark(log, advice);
    free(advice);
    for (size_t i = 0; i < report->remark_count; i++) put_remark(log, report->remarks[i]);
    put_gaps(log, report);
    char *summary = report_summary(report);
    if (!log->options->quiet || report->gap_count || report->left_out) put_remark(log, summary);
    free(summary);
  }
  fflush(log->out);
}
