// spans.h: address ranges, which may overlap, searched by address. Add them all, sort once, then search.
#pragma once
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t start, end;
  uint64_t reach;    // the highest end of this span and all before it
  uint64_t priority; // among spans with one start, the highest is found first
  Dwarf_Die die;
  void *detail;
} Span;

typedef struct {
  Span *all;
  size_t count;
  bool sorted;
} Spans;

void spans_add(Spans *spans, Span span);
void spans_add_code(Spans *spans, Dwarf_Die *ranged, Span span); // once for each range of code that `ranged` has
void spans_sort(Spans *spans);
size_t spans_starting_by(const Spans *spans, uint64_t address); // how many start at or before the address
// The spans that hold `address`, latest start first: pass NULL, then each result, until NULL comes back.
Span *spans_at(const Spans *spans, uint64_t address, const Span *previous);
