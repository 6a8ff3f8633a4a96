#include "supervisor/symbols/spans.h"
#include "supervisor/base/memory.h"

void spans_add(Spans *spans, Span span) {
  if (span.end > span.start) APPEND(spans->all, spans->count, span);
}

void spans_add_code(Spans *spans, Dwarf_Die *ranged, Span span) {
  Dwarf_Addr base;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(ranged, next, &base, &span.start, &span.end)) > 0;)
    if (span.start > 1) spans_add(spans, span); // linkers leave the code that they discard at 0 or 1
}

static int compare_spans(const void *left, const void *right) {
  const Span *a = left, *b = right;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a->priority > b->priority) - (a->priority < b->priority);
}

void spans_sort(Spans *spans) {
  if (spans->count) qsort(spans->all, spans->count, sizeof(Span), compare_spans);
  uint64_t reach = 0;
  for (size_t i = 0; i < spans->count; i++) {
    if (spans->all[i].end > reach) reach = spans->all[i].end;
    spans->all[i].reach = reach;
  }
  spans->sorted = true;
}

size_t spans_starting_by(const Spans *spans, uint64_t address) {
  size_t low = 0, high = spans->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (spans->all[middle].start <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

Span *spans_at(const Spans *spans, uint64_t address, const Span *previous) {
  size_t i = previous ? (size_t)(previous - spans->all) : spans_starting_by(spans, address);
  while (i-- > 0 && spans->all[i].reach > address)
    if (spans->all[i].end > address) return &spans->all[i];
  return NULL;
}
