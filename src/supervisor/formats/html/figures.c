// The page's drawings.
#include "supervisor/base/memory.h"
#include "supervisor/formats/html/parts.h"
#include "supervisor/formats/markup.h"
#include "supervisor/report/sentence.h"
#include <math.h>

// ---- A block, and the access that missed it ----

enum { THINNEST = 2 }; // lengths are in percent, so that the figure fits any window and its captions keep their size

typedef struct {
  double start, size; // in bytes from the start of the block
} Stretch;

static void draw_stretch(FILE *out, const char *class, Stretch stretch, Stretch whole, int y, const char *caption) {
  double scale = 100 / whole.size, width = fmax(stretch.size * scale, THINNEST);
  double x = fmin((stretch.start - whole.start) * scale, 100 - width);
  bool on_left = x + width / 2 <= 50 || x == 0;
  fprintf(out, "<rect class=\"%s\" x=\"%.1f%%\" y=\"%d\" width=\"%.1f%%\" height=\"16\"/>", class, x, y, width);
  fprintf(out, "<text x=\"%.1f%%\" y=\"%d\" text-anchor=\"%s\">", on_left ? x : x + width, y < 30 ? y - 5 : y + 30,
          on_left ? "start" : "end");
  markup(out, "%s</text>", caption);
}

// The bytes that the finding is about. Its place is the first bad one.
static Stretch access_of(const ReportFinding *finding) {
  double offset = (double)(int64_t)(finding->place.address - finding->place.start);
  if (finding->fault == FAULT_READ_OTHER_BLOCK || finding->fault == FAULT_WRITE_OTHER_BLOCK ||
      finding->fault == FAULT_READ_BAD_SUBSCRIPT || finding->fault == FAULT_WRITE_BAD_SUBSCRIPT)
    return (Stretch){offset, (double)finding->numbers[0]};
  if (finding->kind == KIND_INVALID_READ || finding->kind == KIND_INVALID_WRITE)
    return (Stretch){offset - (double)finding->numbers[1], (double)finding->numbers[0]};
  if (finding->fault == FAULT_BUFFER_TOO_SMALL || finding->fault == FAULT_BUFFER_LACKS_SIZEOF ||
      finding->fault == FAULT_BUFFER_FREED)
    return (Stretch){offset, (double)finding->numbers[0]};
  return (Stretch){offset, 0};
}

void html_draw_block(FILE *out, const ReportFinding *finding) {
  PlaceKind kind = finding->place.kind;
  if (kind != PLACE_HEAP && kind != PLACE_FREED && kind != PLACE_WINDOW) return;
  Stretch block = {0, (double)finding->place.size}, access = access_of(finding), whole;
  if (access.size < 0) access.size = 0;
  whole.start = fmin(0, access.start);
  whole.size = fmax(block.size, access.start + fmax(access.size, 1)) - whole.start;
  const char *noun = kind == PLACE_WINDOW ? "window" : kind == PLACE_FREED ? "freed block" : "heap block";
  char *block_caption = xasprintf("%s of %.0f byte%s", noun, block.size, plural(finding->place.size));
  char *access_caption = access.size > 1 ? xasprintf("bytes %.0f to %.0f", access.start, access.start + access.size - 1)
                                         : xasprintf("byte %.0f", access.start);
  markup(out, "<svg class=\"memory\" role=\"img\" width=\"100%%\" height=\"78\"><title>%s of a %s</title>",
         access_caption, block_caption);
  draw_stretch(out, kind == PLACE_FREED ? "freed" : "block", block, whole, 22, block_caption);
  draw_stretch(out, "access", access, whole, 42, access_caption);
  markup(out, "</svg>\n");
  free(block_caption);
  free(access_caption);
}

// ---- Who waits for whom ----

enum { NODE_RADIUS = 20, NODE_SPACING = 60, BOW = 18, HEAD_LENGTH = 9, MOST_SEATS = 9, FOLDED = -1 };

typedef struct {
  double x, y;
} Point;

typedef struct {
  int from, to;
} Edge;

typedef struct {
  int ranks[MOST_SEATS]; // one may be FOLDED, which stands for a stretch of the chain
  size_t count, folded, left_out;
  Edge edges[MOST_SEATS];
  size_t edge_count;
  double radius;
} Graph;

// Its number is the rank that is waited for.
static bool is_wait(const RelatedStack *related) {
  return related->id == LABEL_WAITS_FOR || related->id == LABEL_WAITS_FOR_ANY || related->id == LABEL_HELD_FOR;
}

// -1 if the finding does not say.
static int awaited_by(const ReportFinding *finding, int rank) {
  for (const RelatedStack *wait = finding->related; wait < finding->related + finding->related_count; wait++)
    if (is_wait(wait) && wait->rank == rank) return (int)wait->number;
  for (const WaitRun *run = finding->waits; run < finding->waits + finding->wait_count; run++)
    if (run->first <= rank && rank <= run->last && is_wait(&finding->related[run->related]))
      return run->peer + run->peer_step * (rank - run->first);
  return -1;
}

// MOST_SEATS if it has none and none is free.
static size_t seat_of(Graph *graph, int rank) {
  size_t seat = 0;
  while (seat < graph->count && graph->ranks[seat] != rank) seat++;
  if (seat == graph->count && seat < MOST_SEATS) graph->ranks[graph->count++] = rank;
  return seat;
}

static bool add_edge(Graph *graph, int from, int to) {
  bool fits = seat_of(graph, from) < MOST_SEATS && seat_of(graph, to) < MOST_SEATS;
  if (fits) graph->edges[graph->edge_count++] = (Edge){from, to};
  return fits;
}

static bool add_every_wait(Graph *graph, const ReportFinding *finding) {
  bool fits = ranks_size(&finding->ranks) <= MOST_SEATS;
  for (size_t run = 0; fits && run < finding->ranks.count; run++)
    for (int rank = finding->ranks.runs[run].first; fits && rank <= finding->ranks.runs[run].last; rank++)
      if (awaited_by(finding, rank) >= 0) fits = add_edge(graph, rank, awaited_by(finding, rank));
  return fits;
}

// Of many ranks, the chain from the one that speaks until it closes or ends, with its middle folded.
static void add_chain(Graph *graph, const ReportFinding *finding) {
  enum { KEPT_AT_EACH_END = MOST_SEATS / 2 };
  int *chain = NULL, next = finding->example_rank;
  size_t length = 0;
  Map seen = map_new(NULL);
  for (; next >= 0 && set_add(seen, (uint64_t)next); next = awaited_by(finding, next)) APPEND(chain, length, next);
  graph->left_out = ranks_size(&finding->ranks) > length ? ranks_size(&finding->ranks) - length : 0;
  graph->folded = length > MOST_SEATS ? length - 2UL * KEPT_AT_EACH_END : 0;
  bool closes_in_fold = false;
  for (size_t i = KEPT_AT_EACH_END; i < KEPT_AT_EACH_END + graph->folded; i++)
    closes_in_fold |= chain[i] == next, chain[i] = FOLDED;
  for (size_t i = 1; i < length; i++)
    if (chain[i - 1] != chain[i]) add_edge(graph, chain[i - 1], chain[i]);
  if (length && next >= 0) add_edge(graph, chain[length - 1], closes_in_fold ? FOLDED : next);
  splay_tree_delete(seen);
  free(chain);
}

static Point point_of(Graph *graph, int rank) {
  double angle = M_PI + 2 * M_PI * (double)seat_of(graph, rank) / (double)graph->count;
  return (Point){graph->radius * cos(angle), graph->radius * sin(angle)};
}

static Point step_towards(Point from, Point to, double distance) {
  double share = distance / hypot(to.x - from.x, to.y - from.y);
  return (Point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

// Drawn in place: a marker that figures shared would vanish with the one that holds it.
static void draw_head(FILE *out, Point tip, Point from) {
  Point base = step_towards(tip, from, HEAD_LENGTH), side = {(tip.y - base.y) / 2, (base.x - tip.x) / 2};
  fprintf(out, "<path class=\"head\" d=\"M%.0f %.0f L%.0f %.0f L%.0f %.0fz\"/>", tip.x, tip.y, base.x + side.x,
          base.y + side.y, base.x - side.x, base.y - side.y);
}

// An arrow bows to its left, so that two ranks that wait for each other get two arrows.
static void draw_wait(FILE *out, Graph *graph, Edge edge) {
  Point from = point_of(graph, edge.from), to = point_of(graph, edge.to), bend;
  markup(out, "<path class=\"wait\" data-from=\"%d\" data-to=\"%d\" d=\"", edge.from, edge.to);
  if (edge.from == edge.to) {
    fprintf(out, "M%.0f %.0f a12 12 0 1 1 16 0\"/>", from.x - 8, from.y - NODE_RADIUS);
    to = (Point){from.x + 7, from.y - NODE_RADIUS + 1}, bend = (Point){to.x + 6, to.y - HEAD_LENGTH};
  } else {
    Point middle = {(from.x + to.x) / 2, (from.y + to.y) / 2};
    bend = step_towards(middle, (Point){middle.x + to.y - from.y, middle.y - to.x + from.x}, BOW);
    from = step_towards(from, bend, NODE_RADIUS);
    to = step_towards(to, bend, NODE_RADIUS + 1);
    fprintf(out, "M%.0f %.0f Q%.0f %.0f %.0f %.0f\"/>", from.x, from.y, bend.x, bend.y, to.x, to.y);
  }
  draw_head(out, to, bend);
}

void html_draw_waits(FILE *out, const ReportFinding *finding) {
  Graph graph = {0};
  if (!add_every_wait(&graph, finding)) graph = (Graph){0}, add_chain(&graph, finding);
  if (graph.edge_count == 0) return;
  graph.radius = fmax(NODE_SPACING, (double)graph.count * NODE_SPACING / 5);
  int half_width = (int)graph.radius + 2 * NODE_RADIUS + 8;
  int half_height = half_width - (graph.count <= 2 ? (int)graph.radius : 0);
  markup(out, "<h4>who waits for whom</h4><svg class=\"waits\" role=\"img\" width=\"%d\" viewBox=\"%d %d %d %d\">",
         2 * half_width, -half_width, -half_height, 2 * half_width, 2 * half_height);
  for (size_t seat = 0; seat < graph.count; seat++) {
    int rank = graph.ranks[seat];
    Point at = point_of(&graph, rank);
    markup(out,
           "<circle class=\"rank%s\" cx=\"%d\" cy=\"%d\" r=\"%d\"/><text x=\"%d\" y=\"%d\" text-anchor=\"middle\">",
           rank == FOLDED ? " folded" : "", (int)at.x, (int)at.y, NODE_RADIUS, (int)at.x, (int)at.y + 5);
    markup(out, rank == FOLDED ? "+%d</text>" : "%d</text>", rank == FOLDED ? (int)graph.folded : rank);
  }
  for (size_t i = 0; i < graph.edge_count; i++) draw_wait(out, &graph, graph.edges[i]);
  markup(out, "</svg>\n");
  if (graph.folded)
    markup(out, "<p class=\"note\">The dashed circle stands for %zu ranks, each of which waits for the next.</p>\n",
           graph.folded);
  if (graph.left_out)
    markup(out, "<p class=\"note\">The figure leaves out %zu more that cannot go on.</p>\n", graph.left_out);
}
