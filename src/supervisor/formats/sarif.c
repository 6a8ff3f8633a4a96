// SARIF 2.1.0. Code-scanning pages look a file up by its path in the repository, so paths are relative to its root.
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/json.h"
#include "supervisor/formats/wording.h"
#include <libxml/uri.h>
#include <libxml/xmlmemory.h>
#include <unistd.h>

#define SCHEMA "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "SRCROOT"

static const char *const rule_texts[KIND_COUNT] = {
    [KIND_INVALID_READ] = "A read of memory that is not the program's to use",
    [KIND_INVALID_WRITE] = "A write to memory that is not the program's to use",
    [KIND_INVALID_FREE] = "A block is freed twice, or was never allocated",
    [KIND_MISMATCHED_FREE] = "A block is freed with the wrong deallocator",
    [KIND_OVERLAP] = "The source and destination of a copy overlap",
    [KIND_UNINIT_USE] = "An undefined value is used",
    [KIND_MEMORY_LEAK] = "A heap block is never freed",
    [KIND_MISALIGNED] = "An access is misaligned",
    [KIND_INVALID_FLOAT] = "A NaN that arithmetic made reaches output, a file, a reduction or an integer",
    [KIND_CRASH] = "A fatal signal ends the process",
    [KIND_DATA_RACE] = "Two threads or ranks touch the same memory in no order, and one writes",
    [KIND_FILE_RACE] = "Two ranks touch the same bytes of a file in no order, and one changes them",
    [KIND_MPI_BUFFER] = "An MPI buffer is not all valid memory, or overlaps another",
    [KIND_MPI_BUFFER_TYPE] = "An MPI datatype contradicts the variable's declared type",
    [KIND_MPI_BUFFER_IN_USE] = "A buffer is touched while an MPI operation owns it",
    [KIND_MPI_ARGUMENT] = "An MPI argument has an invalid value",
    [KIND_MPI_HANDLE] = "An MPI handle is null, freed, uncommitted or of the wrong kind",
    [KIND_MPI_HANDLE_LEAK] = "An MPI handle is never released",
    [KIND_MPI_LIFECYCLE] = "MPI is used outside MPI_Init and MPI_Finalize, or is not finalized",
    [KIND_MPI_THREAD_LEVEL] = "Threads use MPI beyond the level that was granted",
    [KIND_MPI_TYPE_MISMATCH] = "The sender's and the receiver's datatypes differ",
    [KIND_MPI_TRUNCATION] = "A message is longer than the receive buffer",
    [KIND_MPI_UNMATCHED] = "A message is never received",
    [KIND_MPI_COLLECTIVE_MISMATCH] = "Ranks disagree on a collective call",
    [KIND_MPI_DEADLOCK] = "Ranks wait for each other",
    [KIND_MPI_MESSAGE_RACE] = "The output or the status depends on which message a wildcard takes",
    [KIND_MPI_RMA_SYNC] = "A one-sided call lies outside its epoch or window",
    [KIND_MPI_RMA_RACE] = "One-sided accesses conflict and nothing orders them",
};

// ---- Text ----

// In a message, braces mark placeholders and [text](target) is a link. Frees `text`.
static json_t *message_of(char *text) {
  bool looks_like_link = strstr(text, "](");
  char *escaped = xmalloc(2 * strlen(text) + 1), *end = escaped;
  for (const char *c = text; *c; *end++ = *c++) {
    if (*c == '{' || *c == '}') *end++ = *c;
    else if (looks_like_link && strchr("[]\\", *c)) *end++ = '\\';
  }
  *end = '\0';
  json_t *message = json_pack("{so}", "text", json_text(escaped));
  free(escaped);
  free(text);
  return message;
}

// ---- Paths. A folder's name ends in a slash. ----

static char *real_folder(const char *path) {
  char *real = lrealpath(path);
  return strcmp(real, "/") ? reconcat(real, real, "/", NULL) : real;
}

static char *repository_around(const char *path) {
  char *folder = real_folder(path);
  for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
    slash[1] = '\0';
    char *git = concat(folder, ".git", NULL);
    bool found = access(git, F_OK) == 0;
    free(git);
    if (found) return folder;
  }
  free(folder);
  return NULL;
}

// The repository that ranksan ran in; after a build outside it, the one that holds the sources; else where it ran.
static char *source_root(const Report *report) {
  char *root = repository_around(report->directory);
  for (size_t i = 0; !root && i < report->finding_count; i++) {
    const SourceFrame *frame = stack_user(&report->findings[i]->stack);
    if (frame && frame->file && frame->file[0] == '/') root = repository_around(frame->file);
  }
  return root ? root : real_folder(report->directory);
}

static json_t *uri_of(const char *path) {
  xmlChar *escaped = xmlURIEscapeStr((const xmlChar *)path, (const xmlChar *)"/");
  json_t *uri = json_sprintf("%s%s", *path == '/' ? "file://" : "", escaped ? (const char *)escaped : "");
  xmlFree(escaped);
  return uri;
}

static json_t *artifact_of(const char *root, const char *path) {
  char *real = *path == '/' ? lrealpath(path) : xstrdup(path);
  const char *shown = starts_with(real, root) ? real + strlen(root) : real;
  json_t *artifact = json_pack("{so ss*}", "uri", uri_of(shown), "uriBaseId", *shown == '/' ? NULL : ROOT_ID);
  free(real);
  return artifact;
}

// ---- Results ----

typedef struct {
  const Report *report;
  const char *root;
  json_t *addresses;    // one for each module that holds a frame without a line
  json_t *module_index; // from a module's path to its place in those
  json_t *artifacts;    // by path, since resolving one takes many system calls
} Run;

static json_t *artifact_for(const Run *run, const char *path) {
  if (!json_object_get(run->artifacts, path))
    json_object_set_new_nocheck(run->artifacts, path, artifact_of(run->root, path));
  return json_incref(json_object_get(run->artifacts, path));
}

static bool has_line(const SourceFrame *frame) { return frame->file && frame->line > 0; }

// An address may be relative only to a parent, which is the module.
static json_t *address_of(const Run *run, const SourceFrame *frame) {
  json_t *name = json_text(frame->module), *parent = json_object_get(run->module_index, json_string_value(name));
  if (!parent) {
    parent = json_integer((json_int_t)json_array_size(run->addresses));
    json_object_set_new(run->module_index, json_string_value(name), parent);
    json_array_append_new(run->addresses, json_pack("{sO sO ss}", "index", parent, "name", name, "kind", "module"));
  }
  json_decref(name);
  return json_pack("{sO sI sI}", "parentIndex", parent, "offsetFromParent", (json_int_t)frame->offset,
                   "relativeAddress", (json_int_t)frame->offset);
}

static json_t *location_of(const Run *run, const SourceFrame *frame, const char *quote) {
  json_t *physical = NULL, *logical = NULL;
  if (has_line(frame))
    physical = json_pack("{so s{si so*}}", "artifactLocation", artifact_for(run, frame->file), "region", "startLine",
                         frame->line, "snippet", quote ? json_pack("{so}", "text", json_text(quote)) : NULL);
  else if (frame->module)
    physical =
        json_pack("{so so}", "artifactLocation", artifact_for(run, frame->module), "address", address_of(run, frame));
  if (frame->function)
    logical = json_pack("[{so ss}]", "fullyQualifiedName", json_text(frame->function), "kind", "function");
  return json_pack("{so* so*}", "physicalLocation", physical, "logicalLocations", logical);
}

// Frees `label`.
static json_t *stack_of(const Run *run, const Stack *stack, char *label) {
  json_t *frames = json_array();
  for (const SourceFrame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
    json_array_append_new(frames, json_pack("{so so*}", "location", location_of(run, frame, NULL), "module",
                                            frame->module ? json_text(frame->module) : NULL));
  return json_pack("{so so}", "message", message_of(label), "frames", frames);
}

static bool has_item(const json_t *array, const json_t *item) {
  for (size_t i = 0; i < json_array_size(array); i++)
    if (json_equal(json_array_get(array, i), item)) return true;
  return false;
}

static void add_related(json_t *result, const Run *run, const ReportFinding *finding) {
  json_t *stacks = json_array(), *locations = json_array();
  if (finding->stack.count) json_array_append_new(stacks, stack_of(run, &finding->stack, xstrdup(finding->title)));
  for (const RelatedStack *related = finding->related; related < finding->related + finding->related_count; related++) {
    if (!related->stack.count) continue;
    json_t *location = location_of(run, stack_user(&related->stack), related->stack.quote);
    json_object_set_new(location, "id", json_integer(related - finding->related));
    json_object_set_new(location, "message", message_of(related_text(finding, related)));
    json_array_append_new(locations, location);
    json_t *stack = stack_of(run, &related->stack, related_text(finding, related));
    if (!has_item(stacks, stack)) json_array_append(stacks, stack); // the schema wants them distinct
    json_decref(stack);
  }
  json_object_set_new(result, "relatedLocations", locations);
  json_object_set_new(result, "stacks", stacks);
}

// A result with no location is rejected by code-scanning pages, so the program stands in for a missing one.
static json_t *main_location(const Run *run, const Report *report, const ReportFinding *finding) {
  const Stack *stack = &finding->stack;
  for (size_t i = 0; !stack->count && i < finding->related_count; i++) stack = &finding->related[i].stack;
  if (stack->count && stack_user(stack)->module) return location_of(run, stack_user(stack), stack->quote);
  return json_pack("{s{so}}", "physicalLocation", "artifactLocation", artifact_for(run, report->command[0] ?: "."));
}

static json_t *result_of(const Run *run, const Report *report, const ReportFinding *finding) {
  char *text = headline_text(report, finding), *ranks = ranks_text(&finding->ranks);
  if (*finding->hint) text = reconcat(text, text, "\nhint: ", finding->hint, NULL);
  json_int_t count = finding->count < 1 ? 1 : finding->count > INT32_MAX ? INT32_MAX : (json_int_t)finding->count;
  json_t *result =
      json_pack("{ss si ss so s[o] sI s{ss}}", "ruleId", kind_name(finding->kind), "ruleIndex", (int)finding->kind,
                "level", severity_name(finding->severity), "message", message_of(text), "locations",
                main_location(run, report, finding), "occurrenceCount", count, "properties", "ranks", ranks);
  char *fingerprint = fingerprint_text(finding);
  json_object_set_new(result, "fingerprints", json_pack("{ss}", "ranksan/v1", fingerprint));
  json_object_set_new(result, "partialFingerprints", json_pack("{ss}", "ranksan/v1", fingerprint));
  add_related(result, run, finding);
  free(fingerprint);
  free(ranks);
  return result;
}

static json_t *tool_of(void) {
  json_t *rules = json_array();
  for (FindingKind kind = 0; kind < KIND_COUNT; kind++)
    json_array_append_new(rules, json_pack("{ss s{ss}}", "id", kind_name(kind), "shortDescription", "text",
                                           rule_texts[kind] ?: kind_name(kind)));
  return json_pack("{s{ss ss so}}", "driver", "name", "ranksan", "version", RANKSAN_VERSION, "rules", rules);
}

static json_t *invocation_of(const Report *report) {
  json_t *notices = json_array();
  for (const Gap *gap = report->gaps; gap < report->gaps + report->gap_count; gap++)
    json_array_append_new(notices, json_pack("{ss so}", "level", "error", "message", message_of(gap_text(gap))));
  for (char **remark = report->remarks; remark < report->remarks + report->remark_count; remark++)
    json_array_append_new(notices, json_pack("{ss so}", "level", "warning", "message", message_of(xstrdup(*remark))));
  json_array_append_new(notices, json_pack("{ss so}", "level", "note", "message", message_of(report_summary(report))));
  return json_pack("{sb si so}", "executionSuccessful", !report->gap_count, "exitCode", report->exit_status,
                   "toolExecutionNotifications", notices);
}

// The new findings, then those that the baseline knows, then those that are gone, which only a complete check can tell.
static json_t *result_number(const void *context, size_t index) {
  const Run *run = context;
  const Report *report = run->report;
  const FindingList lists[] = {
      {report->findings, report->finding_count}, report->known, report->gap_count ? (FindingList){0} : report->gone};
  static const char *const states[] = {"new", "unchanged", "absent"};
  size_t state = 0;
  while (state < COUNT_OF(lists) && index >= lists[state].count) index -= lists[state++].count;
  if (state == COUNT_OF(lists)) return NULL;
  json_t *result = result_of(run, report, lists[state].items[index]);
  if (report->baseline) json_object_set_new(result, "baselineState", json_string(states[state]));
  if (state == COUNT_OF(lists) - 1)
    json_object_update_new(result, json_pack("{ss ss}", "kind", "pass", "level", "none"));
  return result;
}

// The list of addresses is written before the results that refer to it.
static void note_modules(const Run *run, const FindingList *list) {
  for (size_t i = 0; i < list->count; i++)
    for (size_t j = 0; j <= list->items[i]->related_count; j++) {
      const Stack *stack = j ? &list->items[i]->related[j - 1].stack : &list->items[i]->stack;
      for (const SourceFrame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        if (!has_line(frame) && frame->module) json_decref(address_of(run, frame));
    }
}

void sarif_write(FILE *out, const Report *report) {
  char *root = source_root(report);
  Run run = {report, root, json_array(), json_object(), json_object()};
  note_modules(&run, &(FindingList){report->findings, report->finding_count});
  note_modules(&run, &report->known);
  note_modules(&run, &report->gone);
  json_t *log = json_pack("{ss ss s[{so s[o] s{s{so}} sO so}]}", "$schema", SCHEMA, "version", "2.1.0", "runs", "tool",
                          tool_of(), "invocations", invocation_of(report), "originalUriBaseIds", ROOT_ID, "uri",
                          uri_of(root), "addresses", run.addresses, "results", json_streamed_list());
  json_write_streamed(out, log, result_number, &run);
  json_decref(run.addresses);
  json_decref(run.module_index);
  json_decref(run.artifacts);
  free(root);
}
