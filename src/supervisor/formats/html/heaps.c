// Each rank's heap: its growth, and who holds it at its peak.
#include "supervisor/base/memory.h"
#include "supervisor/formats/html/parts.h"
#include "supervisor/formats/markup.h"
#include "supervisor/report/sentence.h"

enum { HEAPS_SHOWN = 256, SITES_SHOWN = 64, SITE_FRAMES = 3 };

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
    html_frame_name(out, &stack->frames[i]);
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
  markup(
      out,
      "</summary>\n<table class=\"sites\"><tr><th>Share</th><th>Size</th><th>Blocks</th><th>Allocated in</th></tr>\n");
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

// ---- Growth ----

enum { PLOT_UNITS = 1000, PLOT_TOP = 22, PLOT_HEIGHT = 160, RANKS_PLOTTED = 64 };

static void draw_curve(FILE *out, const RankHeap *heap, HeapSampleRecord most, bool is_highest) {
  markup(out, "<polyline class=\"%s\" data-ranks=\"%d-%d\" points=\"", is_highest ? "highest" : "curve", heap->rank,
         heap->rank);
  int previous = PLOT_UNITS;
  for (const HeapSampleRecord *sample = heap->samples; sample < heap->samples + heap->sample_count; sample++) {
    int x = (int)((double)sample->milliseconds * PLOT_UNITS / (double)most.milliseconds);
    int y = PLOT_UNITS - (int)((double)sample->bytes * PLOT_UNITS / (double)most.bytes);
    markup(out, "%d,%d %d,%d ", x, previous, x, y);
    previous = y;
  }
  markup(out, "\"><title>rank %d</title></polyline>", heap->rank);
}

// The curves stretch with the window, and the captions do not.
static void draw_growth(FILE *out, const RankHeap *heaps, size_t count, int highest) {
  HeapSampleRecord most = {0};
  for (const RankHeap *heap = heaps; heap < heaps + count; heap++)
    for (const HeapSampleRecord *sample = heap->samples; sample < heap->samples + heap->sample_count; sample++) {
      if (sample->milliseconds > most.milliseconds) most.milliseconds = sample->milliseconds;
      if (sample->bytes > most.bytes) most.bytes = sample->bytes;
    }
  if (!most.milliseconds || !most.bytes) return;
  markup(out,
         "<h3>Over time</h3><svg class=\"growth\" role=\"img\" width=\"100%%\" height=\"%d\">"
         "<title>Live heap memory over time</title><text y=\"15\">",
         PLOT_TOP + PLOT_HEIGHT + 22);
  put_rounded_size(out, most.bytes);
  fprintf(out,
          "</text><text y=\"%d\">0 s</text><text x=\"100%%\" y=\"%d\" text-anchor=\"end\">%.2f s</text>"
          "<svg y=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" overflow=\"visible\">"
          "<rect class=\"axes\" width=\"100%%\" height=\"100%%\"/>",
          PLOT_TOP + PLOT_HEIGHT + 17, PLOT_TOP + PLOT_HEIGHT + 17, (double)most.milliseconds / 1000, PLOT_TOP,
          PLOT_HEIGHT, PLOT_UNITS, PLOT_UNITS);
  for (size_t i = 0; i < count; i++)
    if (i < RANKS_PLOTTED || heaps[i].rank == highest) draw_curve(out, &heaps[i], most, heaps[i].rank == highest);
  markup(out, "</svg></svg>\n");
  if (count > 1)
    markup(out, "<p class=\"note\">One line for each rank. The heavy one is rank %d, whose peak is highest.</p>\n",
           highest);
}

void html_heaps(FILE *out, const Report *report) {
  if (report->heap_count == 0) return;
  RankHeap *heaps = sorted_copy(report->heaps, report->heap_count, sizeof *heaps, by_falling_peak), highest = heaps[0];
  size_t shown = report->heap_count < HEAPS_SHOWN ? report->heap_count : HEAPS_SHOWN;
  qsort(heaps, shown, sizeof *heaps, by_rank);
  markup(out, "<h2 id=\"heap\">Heap</h2>\n");
  draw_growth(out, heaps, shown, highest.rank);
  markup(out, "<h3>At its peak</h3>\n");
  if (shown < report->heap_count)
    markup(out, "<p>These are the %zu ranks with the highest peaks, of %zu.</p>\n", shown, report->heap_count);
  for (size_t i = 0; i < shown; i++) put_heap(out, &heaps[i], highest.peak_bytes, heaps[i].rank == highest.rank);
  free(heaps);
}
