// One finding, and the stacks of the page.
#include "supervisor/base/memory.h"
#include "supervisor/formats/html/parts.h"
#include "supervisor/formats/markup.h"
#include "supervisor/formats/wording.h"
#include "supervisor/report/stack.h"
#include "supervisor/report/terms.h"
#include "supervisor/symbols/quotes.h"

enum { CONTEXT_LINES = 3, LONGEST_LINE = 240 };

typedef struct {
  FILE *out;
  Symbols *symbols;
  SourceShown source;
  Map seen; // the excerpts and stacks that the finding has shown
} Writer;

static void put_ranks_attribute(FILE *out, const RankSet *ranks) {
  markup(out, " data-ranks=\"");
  for (size_t i = 0; i < ranks->count; i++)
    markup(out, "%s%d-%d", i ? "," : "", ranks->runs[i].first, ranks->runs[i].last);
  markup(out, "\"");
}

// ---- Stacks ----

void html_frame_name(FILE *out, const SourceFrame *frame) {
  markup(out, "<code>%s</code> <span class=\"where\" title=\"%s\">", frame->name ?: "?",
         frame->file ?: frame->module ?: "");
  if (frame->file && frame->line) markup(out, "%s:%d", lbasename(frame->file), frame->line);
  else if (frame->module) markup(out, "%s+0x%lx", lbasename(frame->module), frame->offset);
  else markup(out, "generated code");
  markup(out, "%s</span>", frame->inlined ? ", inlined" : "");
}

static void put_source(const Writer *writer, const SourceFrame *frame) {
  Statement statement = statement_at(writer->symbols, frame->file, frame->line);
  int context = writer->source == SOURCE_LINE_ONLY ? 0 : CONTEXT_LINES;
  markup(writer->out, "<pre>");
  for (int number = statement.first - context; number <= statement.last + context; number++) {
    const char *line = symbols_source_line(writer->symbols, frame->file, number);
    if (!line) continue;
    markup(writer->out, "<span class=\"number\">%d</span>", number);
    for (; *line == '\t'; line++) markup(writer->out, "    ");
    markup_owned(writer->out, number >= statement.first && number <= statement.last ? "<mark>%s</mark>\n" : "%s\n",
                 shortened_text(line, LONGEST_LINE));
  }
  markup(writer->out, "</pre>");
  free(statement.text);
}

static void put_frame(const Writer *writer, const Stack *stack, size_t index) {
  const SourceFrame *frame = &stack->frames[index];
  bool is_user = index == stack->user;
  bool has_source = is_user ? stack->quote != NULL
                            : writer->source == SOURCE_OF_ALL_FRAMES &&
                                  symbols_source_line(writer->symbols, frame->file, frame->line);
  has_source = has_source && set_add(writer->seen, hash_text(frame->line, frame->file));
  if (has_source) markup(writer->out, "<li><details%s><summary>", is_user ? " open" : "");
  else markup(writer->out, "<li><span>");
  html_frame_name(writer->out, frame);
  if (has_source) {
    markup(writer->out, "</summary>");
    put_source(writer, frame);
  }
  fputs(has_source ? "</details></li>\n" : "</span></li>\n", writer->out);
}

// Of a stack that has been shown, only the user's frame. `owner` is the finding if this is its own stack.
static void put_stack(const Writer *writer, const Stack *stack, const ReportFinding *owner) {
  bool is_new = set_add(writer->seen, stack_key(stack, SIZE_MAX, false)) || owner;
  markup(writer->out, "<ol>\n");
  for (size_t i = 0; i < stack->count; i++) {
    if (is_new || i == stack->user) put_frame(writer, stack, i);
    char *region = is_new ? region_text(stack, i, owner) : NULL;
    if (region) markup_owned(writer->out, "<li><span class=\"note\">%s</span></li>\n", region);
  }
  markup(writer->out, "</ol>\n");
}

void html_positions(FILE *out, const Report *report) {
  if (report->position_count) markup(out, "<h2>Where the job was interrupted</h2>\n");
  for (const Position *each = report->positions; each < report->positions + report->position_count; each++) {
    Writer writer = {out, report->symbols, SOURCE_OF_ALL_FRAMES, map_new(NULL)};
    markup(out, "<section");
    put_ranks_attribute(out, &each->ranks);
    markup_owned(out, "><h4>%s", ranks_text(&each->ranks));
    markup(out, "%s%s</h4>\n", *each->text ? ": " : "", each->text);
    put_stack(&writer, &each->stack, NULL);
    markup(out, "</section>\n");
    splay_tree_delete(writer.seen);
  }
}

// ---- Findings ----

// That of the cause, where the mending is done.
static const SourceFrame *place_of(const ReportFinding *finding) {
  return stack_subject(origin_of(finding) ? &origin_of(finding)->stack : &finding->stack);
}

const char *html_file_of(const ReportFinding *finding) {
  const SourceFrame *frame = place_of(finding);
  return lbasename(frame ? frame->file ?: frame->module ?: "unknown" : "unknown");
}

void html_finding_name(FILE *out, const ReportFinding *finding) {
  markup(out, "%s%s", finding->title, !place_of(finding) ? "" : origin_of(finding) ? ", from " : " in ");
  if (place_of(finding)) html_frame_name(out, place_of(finding));
}

static void put_related(const Writer *writer, const ReportFinding *finding, const RelatedStack *related) {
  char *more = also_waiting_text(finding, related);
  markup_owned(writer->out, "<h4>%s</h4>\n", related_text(finding, related));
  if (more) markup_owned(writer->out, "<h4>%s</h4>\n", more);
  // Ranks that wait at the same line share one stack, after the last of them.
  const RelatedStack *next = related + 1;
  if (finding->kind != KIND_MPI_DEADLOCK || next == finding->related + finding->related_count ||
      stack_key(&next->stack, SIZE_MAX, false) != stack_key(&related->stack, SIZE_MAX, false))
    put_stack(writer, &related->stack, NULL);
}

static void put_all_consequences(FILE *out, const ReportFinding *finding) {
  char *more = more_consequences_text(finding);
  if (!more) return;
  markup_owned(out, "<details><summary>%s</summary><ol>\n", more);
  for (size_t i = 0; i < finding->consequences.count; i++) {
    const ReportFinding *each = finding->consequences.items[i];
    markup(out, "<li><span>%s ", each->title);
    if (each->stack.count) html_frame_name(out, stack_user(&each->stack));
    markup(out, "</span></li>\n");
  }
  markup(out, "</ol></details>\n");
}

static void put_body(const Writer *writer, const Report *report, const ReportFinding *finding) {
  FILE *out = writer->out;
  const RelatedStack *origin = origin_of(finding);
  if (origin) put_related(writer, finding, origin);
  if (*finding->detail) markup(out, "<p>%s%s</p>\n", origin ? "first use: " : "", finding->detail);
  if (finding->terms.value_count) markup_owned(out, "<p><code>%s</code></p>\n", values_text(&finding->terms));
  if (report->ranks > 1 && (finding->count > 1 || ranks_size(&finding->ranks) > 1) &&
      finding->kind != KIND_MPI_DEADLOCK)
    markup(out, "<p class=\"note\">These facts are those of rank %d%s; the others may differ.</p>\n",
           finding->example_rank, finding->leak ? "" : ", the first time");
  else if (finding->count > 1 && !finding->leak)
    markup(out, "<p class=\"note\">These facts are those of the first time.</p>\n");
  html_draw_block(out, finding);
  html_draw_waits(out, finding);
  put_stack(writer, &finding->stack, finding);
  for (const RelatedStack *related = finding->related; related < finding->related + finding->related_count; related++)
    if (related != origin) put_related(writer, finding, related);
  put_all_consequences(out, finding);
  if (*finding->hint) markup(out, "<p><b>hint:</b> %s</p>\n", finding->hint);
}

// Its id is the whole fragment of its link, so that the link works without the script too.
void html_finding(FILE *out, const Report *report, const ReportFinding *finding, SourceShown source, bool is_open) {
  Writer writer = {out, report->symbols, source, map_new(NULL)};
  const char *severity = severity_name(finding->severity), *kind = kind_name(finding->kind);
  char *id = fingerprint_text(finding);
  markup(out, "<article id=\"finding=%s\" class=\"%s\" data-kind=\"%s\" data-file=\"%s\"", id, severity, kind,
         html_file_of(finding));
  put_ranks_attribute(out, &finding->ranks);
  markup(out, "><details%s><summary><h3><span class=\"severity\">%s:</span> ", is_open ? " open" : "", severity);
  html_finding_name(out, finding);
  markup(out, "</h3> <span class=\"tags\"><span class=\"kind\">[%s]</span> ", kind);
  markup_owned(out, "<span class=\"spread\">%s</span> ", spread_text(report, finding));
  markup_owned(out, "<a href=\"#finding=%s\">link</a></span></summary>\n", id);
  put_body(&writer, report, finding);
  markup(out, "</details></article>\n");
  splay_tree_delete(writer.seen);
}
