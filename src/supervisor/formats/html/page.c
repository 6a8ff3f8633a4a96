// The report as one HTML page: the verdict, an overview, and then the findings.
#include "supervisor/base/memory.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/html/parts.h"
#include "supervisor/formats/markup.h"
#include "supervisor/formats/wording.h"
#include "supervisor/report/sentence.h"
#include <libxml/uri.h>
#include <libxml/xmlmemory.h>

enum { OPEN_UP_TO = 10, ALL_SOURCE_UP_TO = 200, CONTEXT_UP_TO = 2000, FILES_SHOWN = 12 };

// ---- The verdict ----

static void put_verdict(FILE *out, const Report *report) {
  const char *fresh = report->baseline ? "new " : "";
  markup(out, "<header class=\"%s\"><h1>",
         report->errors || report->gap_count ? "error"
         : report->warnings                  ? "warning"
                                             : "clean");
  if (report->errors)
    markup(out, "%zu %serror%s%s", report->errors, fresh, plural(report->errors), report->warnings ? " and " : "");
  if (report->warnings) markup(out, "%zu %swarning%s", report->warnings, fresh, plural(report->warnings));
  if (!report->finding_count) markup(out, report->gap_count ? "Nothing %sfound" : "No %sfindings", fresh);
  markup(out, "; the check was %s</h1>\n", report->gap_count ? "INCOMPLETE" : "complete");
  for (size_t i = 0; i < report->finding_count; i++) {
    if (!report->findings[i]->ends_job) continue;
    markup_owned(out, "<p id=\"ending\">The job was ended by <a href=\"#finding=%s\">",
                 fingerprint_text(report->findings[i]));
    html_finding_name(out, report->findings[i]);
    markup(out, "</a></p>\n");
    break;
  }
  for (size_t i = 0; i < report->gap_count; i++)
    markup_owned(out, "<p class=\"gap\">%s</p>\n", gap_text(&report->gaps[i]));
  markup_owned(out, "<p id=\"summary\">ranksan: %s", report_summary(report));
  markup(out, " Exit status %d.</p>\n", report->exit_status);
  for (size_t i = 0; i < report->remark_count; i++) markup(out, "<p>%s</p>\n", report->remarks[i]);
  char *advice = symbols_advice(report);
  if (advice) markup_owned(out, "<p>%s</p>\n", advice);
  markup_owned(out, "<p class=\"note\">The command was <code>%s</code>", command_text(report->command));
  fputs(report->heap_count ? " &middot; <a href=\"#heap\">heap</a></p></header>\n" : "</p></header>\n", out);
}

// ---- The overview ----

typedef struct {
  const char *name;
  size_t counts[KIND_COUNT], total;
} FileRow;

typedef struct {
  FileRow *files, all;
  size_t count;
} Overview;

static int by_falling_total(const void *left, const void *right) {
  const FileRow *a = left, *b = right;
  return a->total != b->total ? (a->total < b->total) - (a->total > b->total) : strcmp(a->name, b->name);
}

static Overview overview_of(const Report *report) {
  Overview overview = {.all.total = report->finding_count};
  Map numbers = map_new(NULL);
  for (size_t i = 0; i < report->finding_count; i++) {
    const ReportFinding *finding = report->findings[i];
    const char *name = html_file_of(finding);
    size_t number = (size_t)map_get(numbers, hash_text(0, name));
    if (!number || !overview.files) {
      APPEND(overview.files, overview.count, (FileRow){.name = name});
      number = overview.count;
      map_put(numbers, hash_text(0, name), (void *)number);
    }
    FileRow *row = &overview.files[number - 1];
    row->counts[finding->kind]++, row->total++, overview.all.counts[finding->kind]++;
  }
  splay_tree_delete(numbers);
  if (overview.count) qsort(overview.files, overview.count, sizeof(FileRow), by_falling_total);
  return overview;
}

static void put_row(FILE *out, const FileRow *row) {
  xmlChar *escaped = xmlURIEscapeStr((const xmlChar *)(row->name ?: ""), NULL);
  const char *file = escaped ? (const char *)escaped : "";
  markup(out, "<tr><th><a href=\"#file=%s\">%s</a></th><td>%zu</td><td>", file, row->name ?: "all files", row->total);
  for (FindingKind kind = 0; kind < KIND_COUNT; kind++)
    if (row->counts[kind])
      markup(out, "<a href=\"#kind=%s&amp;file=%s\">%zu %s</a> ", kind_name(kind), file, row->counts[kind],
             kind_name(kind));
  markup(out, "</td></tr>\n");
  xmlFree(escaped);
}

static void put_overview(FILE *out, const Overview *overview) {
  markup(out, "<nav><table>\n");
  if (overview->count > 1) put_row(out, &overview->all);
  for (size_t i = 0; i < overview->count; i++) {
    if (i == FILES_SHOWN)
      markup(out, "</table><details><summary>%zu more file%s</summary><table>\n", overview->count - i,
             plural(overview->count - i));
    put_row(out, &overview->files[i]);
  }
  fputs(overview->count > FILES_SHOWN ? "</table></details></nav>\n" : "</table></nav>\n", out);
}

static void put_filters(FILE *out, const Report *report, const Overview *overview) {
  markup(out, "<form hidden autocomplete=\"off\"><label>Search <input name=\"q\" type=\"search\" "
              "placeholder=\"function, file, words\"></label>\n"
              "<label>Kind <select name=\"kind\"><option value=\"\">all</option>");
  for (FindingKind kind = 0; kind < KIND_COUNT; kind++)
    if (overview->all.counts[kind]) markup(out, "<option>%s</option>", kind_name(kind));
  markup(out, "</select></label>\n<label>File <select name=\"file\"><option value=\"\">all</option>");
  for (const FileRow *row = overview->files; row < overview->files + overview->count; row++)
    markup(out, "<option value=\"%s\">%s</option>", row->name, row->name);
  markup(out,
         "</select></label>\n<label>Rank <input name=\"rank\" type=\"number\" min=\"0\" max=\"%d\" placeholder=\"all\">"
         "</label><output name=\"shown\"></output></form>\n",
         report->ranks - 1);
}

// ---- The page ----

// What ended the job comes first, then errors, then warnings.
static void put_findings(FILE *out, const Report *report) {
  size_t shown = 0;
  for (int urgency = 0; urgency < 3; urgency++)
    for (size_t i = 0; i < report->finding_count; i++) {
      const ReportFinding *finding = report->findings[i];
      if (urgency != (finding->ends_job ? 0 : finding->severity == SEVERITY_ERROR ? 1 : 2)) continue;
      SourceShown source = ++shown <= ALL_SOURCE_UP_TO ? SOURCE_OF_ALL_FRAMES
                           : shown <= CONTEXT_UP_TO    ? SOURCE_OF_USER_FRAME
                                                       : SOURCE_LINE_ONLY;
      html_finding(out, report, finding, source, report->finding_count <= OPEN_UP_TO || finding->ends_job);
    }
}

static void put_gone(FILE *out, const Report *report) {
  if (!report->gone.count) return;
  markup(out, "<h2>%s</h2><ul id=\"gone\">\n",
         report->gap_count ? "In the baseline, and not seen in what was checked" : "Gone since the baseline");
  for (size_t i = 0; i < report->gone.count; i++) {
    markup(out, "<li>");
    html_finding_name(out, report->gone.items[i]);
    markup(out, "</li>\n");
  }
  markup(out, "</ul>\n");
}

void html_write(FILE *out, const Report *report) {
  markup(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" "
              "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
  markup(out, "<title>ranksan: %s</title>\n", lbasename(report->command[0] ?: ""));
  fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", html_style);
  put_verdict(out, report);
  Overview overview = overview_of(report);
  if (report->finding_count > 1) put_overview(out, &overview);
  if (report->finding_count || report->ranks > 1) put_filters(out, report, &overview);
  free(overview.files);
  html_positions(out, report);
  put_findings(out, report);
  put_gone(out, report);
  html_heaps(out, report);
  fprintf(out, "<script>\n%s</script>\n</body>\n</html>\n", html_script);
}
