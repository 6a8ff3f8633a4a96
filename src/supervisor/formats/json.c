#include "supervisor/formats/json.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include "supervisor/formats/wording.h"
#include <inttypes.h>

json_t *json_text(const char *text) {
  if (!text) return json_null();
  char *clean = utf8_clean(text);
  json_t *value = json_string(clean);
  free(clean);
  return value;
}

static json_t *owned_text(char *text) {
  json_t *value = json_text(text);
  free(text);
  return value;
}

// The user's text cannot imitate the mark, since a quote inside a string is escaped, and no key is the user's.
void json_write_streamed(FILE *out, json_t *root, ElementMaker *make, const void *context) {
  static const char mark[] = "\"\\u0001\": 0";
  char *text = json_dumps(root, JSON_INDENT(1)), *at = strstr(text, mark);
  json_decref(root);
  char *open = memrchr(text, '{', (size_t)(at - text)), *close = strchr(at, '}');
  fprintf(out, "%.*s[", (int)(open - text), text);
  json_t *element;
  for (size_t i = 0; (element = make(context, i)); i++) {
    char *dumped = json_dumps(element, JSON_INDENT(1));
    fprintf(out, "%s\n%s", i ? "," : "", dumped);
    free(dumped);
    json_decref(element);
  }
  fprintf(out, "]%s\n", close + 1);
  free(text);
}

json_t *json_streamed_list(void) { return json_pack("{si}", "\x01", 0); }

static json_int_t count_of(uint64_t count) { return count > INT64_MAX ? INT64_MAX : (json_int_t)count; }

static json_t *ranks_of(const RankSet *set) {
  json_t *ranks = json_array();
  for (size_t i = 0; i < set->count; i++)
    for (int rank = set->runs[i].first; rank <= set->runs[i].last; rank++)
      json_array_append_new(ranks, json_integer(rank));
  return ranks;
}

static json_t *stack_of(const Stack *stack) {
  json_t *frames = json_array();
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    json_t *object = json_pack("{so so so so sI}", "function", json_text(frame->function), "file",
                               json_text(frame->file), "line", frame->line ? json_integer(frame->line) : json_null(),
                               "module", json_text(frame->module), "offset", count_of(frame->offset));
    json_object_set_new(object, "name", json_text(frame->name));
    if (frame->outlined) json_object_set_new(object, "outlined", json_true());
    if (frame->inlined) json_object_set_new(object, "inlined", json_true());
    if (i == stack->user && stack->quote) json_object_set_new(object, "source", json_text(stack->quote));
    if (i >= stack->user && i - stack->user < CALLERS_COMPARED && stack->statements[i - stack->user])
      json_object_set_new(object, "statement", json_text(stack->statements[i - stack->user]));
    json_array_append_new(frames, object);
  }
  return frames;
}

static json_t *with_terms(json_t *finding, const Terms *terms) {
  json_t *values = json_array();
  for (const NamedValue *each = terms->values; each < terms->values + terms->value_count; each++)
    json_array_append_new(values, json_pack("{so so}", "name", json_text(each->name), "value", json_text(each->value)));
  json_object_set_new(finding, "array", json_text(terms->array));
  json_object_set_new(finding, "element", json_text(terms->element));
  json_object_set_new(finding, "values", values);
  return finding;
}

static json_t *finding_of(const ReportFinding *finding) {
  json_t *related = json_array();
  for (const RelatedStack *each = finding->related; each < finding->related + finding->related_count; each++)
    if (each->id != LABEL_CONSEQUENCE)
      json_array_append_new(related, json_pack("{so si so so*}", "label", json_text(each->label), "rank", each->rank,
                                               "stack", stack_of(&each->stack), "also_waiting",
                                               each->also_waiting.count ? ranks_of(&each->also_waiting) : NULL));
  // Every one, since a script that knows no consequences must still find each faulty line.
  for (size_t i = 0; i < finding->consequences.count; i++) {
    const ReportFinding *each = finding->consequences.items[i];
    json_array_append_new(related, json_pack("{so si so}", "label", owned_text(concat("also: ", each->title, NULL)),
                                             "rank", each->example_rank, "stack", stack_of(&each->stack)));
  }
  return json_pack("{ss ss so sI so so sb so so}", "kind", kind_name(finding->kind), "severity",
                   severity_name(finding->severity), "ranks", ranks_of(&finding->ranks), "count",
                   count_of(finding->count), "message", json_text(finding->message), "hint",
                   json_text(*finding->hint ? finding->hint : NULL), "library", finding->in_library, "stack",
                   stack_of(&finding->stack), "related", related);
}

static json_t *list_of(const FindingList *list);

static json_t *whole_finding(const ReportFinding *finding) {
  json_t *object = with_terms(finding_of(finding), &finding->terms);
  json_object_set_new(object, "thread", finding->team_place ? json_integer(finding->team_place - 1) : json_null());
  json_object_set_new(object, "consequences", list_of(&finding->consequences));
  if (!finding->lead) json_object_set_new(object, "fingerprint", owned_text(fingerprint_text(finding)));
  if (finding->has_statements)
    json_object_set_new(object, "surroundings", json_sprintf("%" PRIx64, finding->surroundings));
  return object;
}

static json_t *list_of(const FindingList *list) {
  json_t *array = json_array();
  for (size_t i = 0; i < list->count; i++) json_array_append_new(array, whole_finding(list->items[i]));
  return array;
}

static json_t *finding_number(const void *context, size_t index) {
  const Report *report = context;
  return index < report->finding_count ? whole_finding(report->findings[index]) : NULL;
}

void json_write(FILE *out, const Report *report) {
  json_t *command = json_array(), *findings = json_streamed_list(), *gaps = json_array(), *positions = json_array();
  for (char **word = report->command; *word; word++) json_array_append_new(command, json_text(*word));
  for (const Gap *gap = report->gaps; gap < report->gaps + report->gap_count; gap++)
    json_array_append_new(gaps, json_pack("{so so}", "reason", json_text(gap->why), "ranks", ranks_of(&gap->ranks)));
  for (const Position *each = report->positions; each < report->positions + report->position_count; each++)
    json_array_append_new(positions, json_pack("{so so so}", "ranks", ranks_of(&each->ranks), "activity",
                                               json_text(each->text), "stack", stack_of(&each->stack)));

  json_t *root =
      json_pack("{si si sb so so so sI sI sI ss so si}", "version", JSON_VERSION, "ranks", report->ranks, "complete",
                !report->gap_count, "findings", findings, "incomplete", gaps, "positions", positions, "suppressed",
                count_of(report->suppressed), "left_out", count_of(report->left_out), "mpi_library_bytes",
                count_of(report->library_bytes), "level", report->level == LEVEL_FULL ? "full" : "calls", "command",
                command, "exit_status", report->exit_status);
  json_t *remarks = json_array();
  for (size_t i = 0; i < report->remark_count; i++) json_array_append_new(remarks, json_text(report->remarks[i]));
  json_object_set_new(root, "remarks", remarks);
  if (report->baseline)
    json_object_set_new(root, "baseline",
                        json_pack("{so so so}", "file", json_text(report->baseline), "known", list_of(&report->known),
                                  report->gap_count ? "not_seen" : "gone", list_of(&report->gone)));
  json_write_streamed(out, root, finding_number, report);
}
