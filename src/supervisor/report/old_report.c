#include "supervisor/report/old_report.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/stack.h"
#include "supervisor/symbols/names.h"
#include <errno.h>
#include <jansson.h>

// The texts point into the parsed file, which is therefore kept.
static char *text_in(const json_t *object, const char *key) {
  return (char *)json_string_value(json_object_get(object, key));
}
static int64_t number_in(const json_t *object, const char *key) {
  return (int64_t)json_number_value(json_object_get(object, key));
}
static bool flag_in(const json_t *object, const char *key) { return json_is_true(json_object_get(object, key)); }

// Early releases show the frames of the OpenMP library, and give outlined functions the compiler's names.
static SourceFrame frame_from(const json_t *object, const json_t *caller) {
  const char *function = text_in(object, "function"), *module = text_in(object, "module");
  SourceFrame frame = {.function = function,
                       .name = text_in(object, "name"),
                       .file = text_in(object, "file"),
                       .module = module,
                       .line = (int)number_in(object, "line"),
                       .offset = (uint64_t)number_in(object, "offset"),
                       .role =
                           module && matches_any(lbasename(module), "libc.so* libc-2.*") ? MODULE_LIBC : MODULE_PROGRAM,
                       .inlined = flag_in(object, "inlined"),
                       .outlined = flag_in(object, "outlined") || is_outlined(function) ||
                                   starts_with(text_in(caller, "function") ?: "", "GOMP_parallel")};
  frame.is_named = frame.name ? strcmp(frame.name, UNNAMED_REGION) != 0 : function && !is_outlined(function);
  if (!frame.name && function) frame.name = frame.is_named ? short_name(function) : UNNAMED_REGION;
  return frame;
}

static Stack stack_from(const json_t *owner) {
  const json_t *frames = json_object_get(owner, "stack"), *quoted = NULL, *object;
  Stack stack = {0};
  size_t i;
  json_array_foreach(frames, i, object)
      APPEND(stack.frames, stack.count, frame_from(object, json_array_get(frames, i + 1)));
  stack.user = stack_user_frame(&stack);
  for (i = 0; i < stack.count && !quoted; i++)
    if (text_in(json_array_get(frames, i), "source")) quoted = json_array_get(frames, stack.user = i);
  stack.quote = text_in(quoted, "source");
  for (i = 0; i < CALLERS_COMPARED; i++)
    stack.statements[i] = text_in(json_array_get(frames, stack.user + i), "statement");
  if (!stack.statements[0]) stack.statements[0] = (char *)stack.quote;
  stack.first_line = stack.count ? stack.frames[stack.user].line : 0;
  stack_hide_region_frames(&stack);
  return stack;
}

// The JSON gives a related stack only its sentence.
static RelatedStack related_from(const json_t *object) {
  char *label = text_in(object, "label") ?: "";
  Label id = starts_with(label, "also")                                            ? LABEL_CONSEQUENCE
             : strstr(label, "the ranks parted") || strstr(label, "last together") ? LABEL_LAST_TOGETHER
             : !starts_with(label, "the value")                                    ? LABEL_OTHER_CALL
             : strstr(label, "on the stack")                                       ? LABEL_ORIGIN_VARIABLE
                                                                                   : LABEL_ORIGIN_HEAP;
  return (RelatedStack){
      .id = id, .label = label, .text = "", .rank = (int)number_in(object, "rank"), .stack = stack_from(object)};
}

// NULL for a kind of a later release, which this one cannot find.
static ReportFinding *finding_from(const json_t *object) {
  FindingKind kind = 0;
  while (kind < KIND_COUNT && strcmp(kind_name(kind), text_in(object, "kind") ?: "") != 0) kind++;
  if (kind == KIND_COUNT) return NULL;
  char *message = text_in(object, "message") ?: "", *colon = strstr(message, ": ");
  ReportFinding *finding = XNEW(ReportFinding);
  *finding = (ReportFinding){.kind = kind,
                             .severity = strcmp(text_in(object, "severity") ?: "", "warning") ? SEVERITY_ERROR
                                                                                              : SEVERITY_WARNING,
                             .in_library = flag_in(object, "library"),
                             .title = colon ? xstrndup(message, (size_t)(colon - message)) : message,
                             .detail = colon ? colon + 2 : "",
                             .hint = text_in(object, "hint") ?: "",
                             .message = message,
                             .count = (uint64_t)number_in(object, "count"),
                             .stack = stack_from(object),
                             .has_statements = text_in(object, "surroundings"),
                             .surroundings = strtoull(text_in(object, "surroundings") ?: "", NULL, 16)};
  const json_t *each;
  size_t i;
  json_array_foreach(json_object_get(object, "ranks"), i, each) {
    json_int_t rank = json_integer_value(each);
    if (rank >= 0 && rank < MAX_RANKS) ranks_add(&finding->ranks, (int)rank);
  }
  json_array_foreach(json_object_get(object, "related"), i, each)
      APPEND(finding->related, finding->related_count, related_from(each));
  return finding;
}

// Returns the number of the first element that is no finding, or 0.
static size_t add_findings(const json_t *findings, FindingList *list, ReportFinding *lead) {
  const json_t *object;
  size_t i;
  json_array_foreach(findings, i, object) {
    if (!text_in(object, "kind") || !json_is_array(json_object_get(object, "stack"))) return i + 1;
    ReportFinding *finding = finding_from(object);
    if (!finding) continue;
    finding->lead = lead;
    APPEND(list->items, list->count, finding);
    if (!lead && add_findings(json_object_get(object, "consequences"), &finding->consequences, finding)) return i + 1;
  }
  return 0;
}

static char *why_unusable(FILE *file, FindingList *list) {
  int first = getc(file);
  if (first == EOF) return xstrdup(ferror(file) ? strerror(errno) : "it is empty");
  if (first == 0xff || first == 0xfe) return xstrdup("it is UTF-16; save it as UTF-8");
  if (first != 0xef || getc(file) != 0xbb || getc(file) != 0xbf) ungetc(first, file); // a byte order mark is skipped
  json_error_t error;
  const json_t *root = json_loadf(file, 0, &error);
  if (!root) return xasprintf("line %d: %s; expected the report that --json writes", error.line, error.text);
  const json_t *findings = json_object_get(root, "findings");
  if (json_object_get(root, "runs")) return xstrdup("it is SARIF; expected the report that --json writes");
  if (!json_is_array(findings))
    return xstrdup("it has no list of \"findings\"; expected the report that --json writes");
  if (number_in(root, "version") != JSON_VERSION) return xasprintf("its \"version\" is not %d", JSON_VERSION);
  size_t bad = add_findings(findings, list, NULL)
                   ?: add_findings(json_object_get(json_object_get(root, "baseline"), "known"), list, NULL);
  return bad ? xasprintf("its finding number %zu lacks a \"kind\" or a \"stack\"", bad) : NULL;
}

char *old_report_read(const char *path, FindingList *list) {
  FILE *file = fopen(path, "re");
  char *why = file ? why_unusable(file, list) : xstrdup(strerror(errno));
  if (file) fclose(file);
  return why ? reconcat(why, "cannot use the baseline ", path, ": ", why, NULL) : NULL;
}
