#include "supervisor/formats/json.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"

enum { JSON_VERSION = 1 };

json_t *json_text(const char *text) {
  if (!text) return json_null();
  char *clean = utf8_clean(text);
  json_t *value = json_string(clean);
  free(clean);
  return value;
}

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
    if (frame->inlined) json_object_set_new(object, "inlined", json_true());
    if (i == stack->user && stack->quote) json_object_set_new(object, "source", json_text(stack->quote));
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
    json_array_append_new(related, json_pack("{so si so}", "label", json_text(each->label), "rank", each->rank, "stack",
                                             stack_of(&each->stack)));
  return json_pack("{ss ss so sI so so sb so so}", "kind", kind_name(finding->kind), "severity",
                   severity_name(finding->severity), "ranks", ranks_of(&finding->ranks), "count",
                   count_of(finding->count), "message", json_text(finding->message), "hint",
                   json_text(*finding->hint ? finding->hint : NULL), "library", finding->in_library, "stack",
                   stack_of(&finding->stack), "related", related);
}

void json_write(FILE *out, const Report *report) {
  json_t *command = json_array(), *findings = json_array(), *gaps = json_array(), *positions = json_array();
  for (char **word = report->command; *word; word++) json_array_append_new(command, json_text(*word));
  for (size_t i = 0; i < report->finding_count; i++)
    json_array_append_new(findings, with_terms(finding_of(report->findings[i]), &report->findings[i]->terms));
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
  json_dumpf(root, out, JSON_INDENT(1));
  putc('\n', out);
  json_decref(root);
}
