#include "supervisor/protocol/encode.h"
#include "supervisor/base/memory.h"
#include <stdio.h>

static Entry *entry_of(Entry header, const void *body) {
  Entry *entry = xcalloc(1, entry_span(header.size));
  *entry = header;
  memcpy(entry + 1, body, header.size);
  return entry;
}

static void put_text(FILE *out, const char *text) { fwrite(text ?: "", 1, strlen(text ?: "") + 1, out); }
static void put_stack(FILE *out, const RawStack *stack) { fwrite(stack->code, sizeof(CodeRef), stack->count, out); }

Entry *entry_of_finding(const Record *record, int rank, int pid) {
  char *body;
  size_t size;
  FILE *out = open_memstream(&body, &size);
  FindingRecord finding = record->finding;
  finding.frames = record->stack.count;
  fwrite(&finding, sizeof finding, 1, out);
  const RawRelated *end = record->related + finding.related;
  for (const RawRelated *related = record->related; related < end; related++) {
    RelatedRecord facts = related->facts;
    facts.frames = related->stack.count;
    fwrite(&facts, sizeof facts, 1, out);
  }
  put_stack(out, &record->stack);
  for (const RawRelated *related = record->related; related < end; related++) put_stack(out, &related->stack);
  for (size_t i = 0; i < FINDING_TEXTS; i++) put_text(out, record->texts[i]);
  for (const RawRelated *related = record->related; related < end; related++) put_text(out, related->text);
  fclose(out);
  Entry *entry = entry_of((Entry){RECORD_FINDING, size, pid, rank}, body);
  free(body);
  return entry;
}

Entry *entry_of_text(uint32_t type, const char *text, int rank, int pid) {
  return entry_of((Entry){type, strlen(text) + 1, pid, rank}, text);
}
