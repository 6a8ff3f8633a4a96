// The report as one HTML page. All of the user's text goes through markup(), and none of it reaches the script.
#include "supervisor/base/memory.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/html_parts.h"
#include "supervisor/formats/markup.h"
#include "supervisor/formats/wording.h"
#include "supervisor/report/sentence.h"
#include "supervisor/report/terms.h"

// These keep the page small enough for a browser, whatever the job did.
enum { CONTEXT_LINES = 3, LONGEST_LINE = 240, FINDINGS_WITH_ALL_SOURCE = 200, HEAPS_SHOWN = 256, SITE_FRAMES = 3 };
enum { SITES_SHOWN = 64 };

typedef struct {
  FILE *out;
  const Report *report;
  bool all_source; // around every frame, not only the user's
} Page;

static void put_ranks_attribute(FILE *out, const RankSet *ranks) {
  markup(out, " data-ranks=\"");
  for (size_t i = 0; i < ranks->count; i++)
    markup(out, "%s%d-%d", i ? "," : "", ranks->runs[i].first, ranks->runs[i].last);
  markup(out, "\"");
}

// ---- Stacks ----

static void put_frame_name(FILE *out, const SourceFrame *frame) {
  markup(out, "<code>%s</code> <span class=\"where\" title=\"%s\">", frame->function ?: "?",
         frame->file ?: frame->module ?: "");
  if (frame->file && frame->line) markup(out, "%s:%d", lbasename(frame->file), frame->line);
  else if (frame->module) markup(out, "%s+0x%lx", lbasename(frame->module), frame->offset);
  else markup(out, "generated code");
  markup(out, "%s</span>", frame->inlined ? ", inlined" : "");
}

static void put_source(const Page *page, const SourceFrame *frame) {
  markup(page->out, "<pre>");
  for (int number = frame->line - CONTEXT_LINES; number <= frame->line + CONTEXT_LINES; number++) {
    const char *line = symbols_source_line(page->report->symbols, frame->file, number);
    if (!line) continue;
    markup(page->out, "<span class=\"number\">%d</span>", number);
    for (; *line == '\t'; line++) markup(page->out, "    ");
    markup_owned(page->out, number == frame->line ? "<mark>%s</mark>\n" : "%s\n", shortened_text(line, LONGEST_LINE));
  }
  markup(page->out, "</pre>");
}

static void put_stack(const Page *page, const Stack *stack) {
  FILE *out = page->out;
  markup(out, "<ol>\n");
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    bool is_user = i == stack->user;
    bool has_source = is_user
                          ? stack->quote != NULL
                          : page->all_source && symbols_source_line(page->report->symbols, frame->file, frame->line);
    if (has_source) markup(out, "<li><details%s><summary>", is_user ? " open" : "");
    else markup(out, "<li><span>");
    put_frame_name(out, frame);
    if (has_source) {
      markup(out, "</summary>");
      put_source(page, frame);
    }
    fputs(has_source ? "</details></li>\n" : "</span></li>\n", out);
  }
  markup(out, "</ol>\n");
}

// ---- Findings ----

static void put_finding(const Page *page, const ReportFinding *finding) {
  FILE *out = page->out;
  const char *severity = severity_name(finding->severity), *kind = kind_name(finding->kind);
  markup(out, "<article class=\"%s\" data-kind=\"%s\"", severity, kind);
  put_ranks_attribute(out, &finding->ranks);
  markup(out, ">\n<h3><span class=\"severity\">%s:</span> %s <span class=\"kind\">[%s]</span>", severity,
         finding->title, kind);
  markup_owned(out, " <span class=\"spread\">%s</span></h3>\n", spread_text(page->report, finding));
  if (*finding->detail) markup(out, "<p>%s</p>\n", finding->detail);
  if (finding->terms.value_count) markup_owned(out, "<p><code>%s</code></p>\n", values_text(&finding->terms));
  html_draw_block(out, finding);
  html_draw_waits(out, finding);
  put_stack(page, &finding->stack);
  for (const RelatedStack *related = finding->related; related < finding->related + finding->related_count; related++) {
    markup_owned(out, "<h4>%s</h4>\n", related_text(finding, related));
    put_stack(page, &related->stack);
  }
  if (*finding->hint) markup(out, "<p><b>hint:</b> %s</p>\n", finding->hint);
  markup(out, "</article>\n");
}

static void put_filters(FILE *out, const Report *report) {
  size_t counts[KIND_COUNT] = {0};
  for (size_t i = 0; i < report->finding_count; i++) counts[report->findings[i]->kind]++;
  markup(out, "<form hidden><label>Kind <select name=\"kind\"><option value=\"\">all</option>");
  for (FindingKind kind = 0; kind < KIND_COUNT; kind++)
    if (counts[kind])
      markup(out, "<option value=\"%s\">%s (%zu)</option>", kind_name(kind), kind_name(kind), counts[kind]);
  markup(out,
         "</select></label>\n<label>Rank <input name=\"rank\" type=\"number\" min=\"0\" max=\"%d\" placeholder=\"all\">"
         "</label><output name=\"shown\"></output></form>\n",
         report->ranks - 1);
}

static void put_positions(const Page *page) {
  const Report *report = page->report;
  if (report->position_count) markup(page->out, "<h2>Where the job was interrupted</h2>\n");
  for (const Position *each = report->positions; each < report->positions + report->position_count; each++) {
    markup(page->out, "<section");
    put_ranks_attribute(page->out, &each->ranks);
    markup_owned(page->out, "><h4>%s", ranks_text(&each->ranks));
    markup(page->out, "%s%s</h4>\n", *each->text ? ": " : "", each->text);
    put_stack(page, &each->stack);
    markup(page->out, "</section>\n");
  }
}

// ---- Heap peaks ----

static int by_falling_peak(const void *left, const void *right) {
  const RankHeap *a = left, *b = right;
  return a->peak_bytes != b->peak_bytes ? (a->peak_bytes < b->peak_bytes) - (a->peak_bytes > b->peak_bytes)
                                        : a->rank - b->rank;
}

static int by_rank(const void *a, const void *b) { return ((const RankHeap *)a)->rank - ((const RankHeap *)b)->rank; }

static int by_falling_bytes(const void *left, const void *right) {
  const HeapSite *a = left, *b = right;
  return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void *sorted_copy(const void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  void *copy = xcalloc(count + 1, size);
  if (count) qsort(memcpy(copy, items, count * size), count, size, compare);
  return copy;
}

static void put_heap_site(FILE *out, const HeapSite *site, uint64_t peak) {
  markup(out, "<tr><td><meter max=\"%lu\" value=\"%lu\"></meter></td><td>", peak, site->bytes);
  put_rounded_size(out, site->bytes);
  markup(out, site->blocks ? "</td><td>%lu</td><td>" : "</td><td></td><td>", site->blocks);
  const Stack *stack = &site->stack;
  for (size_t i = stack->user; i < stack->count && i < stack->user + SITE_FRAMES; i++) {
    if (i > stack->user) markup(out, " from ");
    put_frame_name(out, &stack->frames[i]);
  }
  markup(out, "%s</td></tr>\n",
         stack->count   ? ""
         : site->blocks ? "unknown code"
                        : "all smaller sites, and the MPI library");
}

static void put_heap(FILE *out, const RankHeap *heap, uint64_t highest, bool open) {
  markup(out,
         "<details class=\"heap\" data-ranks=\"%d-%d\"%s><summary><meter max=\"%lu\" value=\"%lu\"></meter> rank %d: ",
         heap->rank, heap->rank, open ? " open" : "", highest, heap->peak_bytes, heap->rank);
  put_rounded_size(out, heap->peak_bytes);
  markup(out, "</summary>\n<table><tr><th>Share</th><th>Size</th><th>Blocks</th><th>Allocated in</th></tr>\n");
  HeapSite *sites = sorted_copy(heap->sites, heap->site_count, sizeof *sites, by_falling_bytes);
  HeapSite rest = {.bytes = heap->peak_bytes};
  for (size_t i = 0; i < heap->site_count && i < SITES_SHOWN; i++) {
    put_heap_site(out, &sites[i], heap->peak_bytes);
    rest.bytes -= sites[i].bytes < rest.bytes ? sites[i].bytes : rest.bytes;
  }
  if (rest.bytes) put_heap_site(out, &rest, heap->peak_bytes);
  free(sites);
  markup(out, "</table></details>\n");
}

static void put_heaps(FILE *out, const Report *report) {
  if (report->heap_count == 0) return;
  RankHeap *heaps = sorted_copy(report->heaps, report->heap_count, sizeof *heaps, by_falling_peak), highest = heaps[0];
  size_t shown = report->heap_count < HEAPS_SHOWN ? report->heap_count : HEAPS_SHOWN;
  qsort(heaps, shown, sizeof *heaps, by_rank);
  markup(out, "<h2>Heap at its peak</h2>\n");
  if (shown < report->heap_count)
    markup(out, "<p>These are the %zu ranks with the highest peaks, of %zu.</p>\n", shown, report->heap_count);
  for (size_t i = 0; i < shown; i++) put_heap(out, &heaps[i], highest.peak_bytes, heaps[i].rank == highest.rank);
  free(heaps);
}

void html_write(FILE *out, const Report *report) {
  Page page = {out, report, true};
  markup(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" "
              "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
  markup(out, "<title>ranksan: %s</title>\n", lbasename(report->command[0] ?: ""));
  fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", html_style);
  markup_owned(out, "<h1>ranksan: %s</h1>\n", command_text(report->command));
  markup_owned(out, "<p id=\"summary\">%s</p>\n", report_summary(report));
  for (size_t i = 0; i < report->gap_count; i++)
    markup_owned(out, "<p class=\"gap\">%s</p>\n", gap_text(&report->gaps[i]));
  put_filters(out, report);
  put_positions(&page);
  for (size_t i = 0; i < report->finding_count; i++) {
    page.all_source = i < FINDINGS_WITH_ALL_SOURCE;
    put_finding(&page, report->findings[i]);
  }
  put_heaps(out, report);
  fprintf(out, "<script>\n%s</script>\n</body>\n</html>\n", html_script);
}
