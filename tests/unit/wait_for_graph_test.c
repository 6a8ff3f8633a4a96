// sources: src/mpi/deadlock/graph.c src/base/table.c
// The search for a knot against a model that tries every set of ranks, on seeded graphs.
#include "expect.h"
#include "mpi/deadlock/graph.h"

enum { MOST_RANKS = 7, MOST_EDGES = 32, GRAPHS = 60000, GENERATION = 5, LONG_CYCLE = 200 };
typedef unsigned RankSet;

void *rs_private_alloc(size_t size) { return calloc(1, size + 1); }
void *rs_private_resize(void *memory, size_t size) { return realloc(memory, size); }
void rs_private_free(void *memory) { free(memory); }
void check_failed(uintptr_t pc, const char *condition, const char *file, int line) {
  EXPECT_THAT(false, "%s is false at %s:%d (%lx)", condition, file, line, pc);
  abort();
}

static int ranks;
static WaitEdges *graph[LONG_CYCLE]; // NULL for a rank that is running

static int below(int limit) { return (int)(random() % limit); }
static WaitEdges *new_edges(void) { return rs_private_alloc(sizeof(WaitEdges) + MOST_EDGES * sizeof(Edge)); }

static WaitEdges *random_edges(void) {
  if (!below(8)) return NULL;
  WaitEdges *own = new_edges();
  *own = (WaitEdges){.generation = GENERATION, .finishing = !below(8)};
  own->waits = own->finishing ? 0 : 1 + !below(4);
  for (uint32_t wait = 0, clause = 0; wait < own->waits; wait++)
    for (int clauses = below(12) ? 1 + below(2) : 0; clauses--; clause++)
      for (int edges = below(3) ? 1 : 1 + below(3), added = !below(4); edges--;)
        own->edges[own->edge_count++] =
            (Edge){below(16) ? GENERATION : GENERATION - 1, below(ranks), wait, clause, added};
  return own;
}

// ---- The model ----

// If the ranks of `set` never move, neither does this one.
static bool is_kept_waiting(int rank, RankSet set, KnotKind kind) {
  const WaitEdges *own = graph[rank];
  if (!own || own->finishing) return own;
  unsigned blocked_waits = 0;
  for (uint32_t i = 0; i < own->edge_count; i++) {
    bool blocks = kind == KNOT_HIDDEN || !own->edges[i].added;
    for (const Edge *edge = own->edges; edge < own->edges + own->edge_count; edge++)
      if (edge->clause == own->edges[i].clause) blocks &= set >> edge->rank & 1 && edge->generation == GENERATION;
    blocked_waits |= (unsigned)blocks << own->edges[i].wait;
  }
  return blocked_waits == (1U << own->waits) - 1;
}

static bool is_deadlocked(RankSet set, KnotKind kind) {
  bool any_waits = false;
  for (int rank = 0; rank < ranks; rank++) {
    if (!(set >> rank & 1)) continue;
    if (!is_kept_waiting(rank, set, kind)) return false;
    any_waits |= !graph[rank]->finishing;
  }
  return any_waits;
}

static RankSet deadlocked_ranks(KnotKind kind) {
  RankSet all = 0;
  for (RankSet set = 1; set < 1U << ranks; set++) all |= is_deadlocked(set, kind) ? set : 0;
  return all;
}

// Such a hold is about to end. Until it has, its rank may keep the others from reporting a hidden deadlock.
static bool has_passing_hold(RankSet stuck) {
  for (int rank = 0; rank < ranks; rank++)
    for (uint32_t i = 0; stuck >> rank & 1 && i < graph[rank]->edge_count; i++) {
      const Edge *edge = &graph[rank]->edges[i];
      if (edge->added && (!(stuck >> edge->rank & 1) || edge->generation != GENERATION)) return true;
    }
  return false;
}

// ---- The search ----

// Returns how many ranks find a knot.
static int search_from_every_rank(KnotKind kind) {
  Table nodes = {0};
  for (int rank = 0; rank < ranks; rank++)
    ((Node *)table_add_new(&nodes, sizeof(Node), rank, 0))->wait_edges = graph[rank];
  int finders = 0;
  for (int rank = 0; rank < ranks; rank++) {
    if (!graph[rank] || !graph[rank]->edge_count || (kind == KNOT_HIDDEN && !edges_is_held(graph[rank]))) continue;
    Knot knot = graph_find_knot(&nodes, rank, kind);
    if (!knot.count) continue;
    finders++;
    EXPECT_EQUAL(node_rank(knot.nodes[0]), rank);
    RankSet set = 0;
    for (size_t i = 0; i < knot.count && ranks <= MOST_RANKS; i++) set |= 1U << node_rank(knot.nodes[i]);
    EXPECT(ranks <= MOST_RANKS ? is_deadlocked(set, kind) : knot.count == (size_t)ranks);
    free(knot.nodes);
  }
  table_free(&nodes);
  return finders;
}

static void agrees_with_the_model(void) {
  int real = 0, hidden = 0;
  for (unsigned seed = 1; seed <= GRAPHS; seed++) {
    srandom(seed);
    ranks = 1 + below(MOST_RANKS);
    for (int rank = 0; rank < ranks; rank++) graph[rank] = random_edges();
    bool is_real = deadlocked_ranks(KNOT_REAL);
    RankSet stuck = deadlocked_ranks(KNOT_HIDDEN);
    bool is_hidden = !is_real && stuck && !has_passing_hold(stuck);
    EXPECT_THAT((search_from_every_rank(KNOT_REAL) > 0) == is_real, "a real deadlock, seed %u", seed);
    EXPECT_THAT(search_from_every_rank(KNOT_HIDDEN) > 0 ? stuck : !is_hidden, "a hidden deadlock, seed %u", seed);
    real += is_real, hidden += is_hidden;
    for (int rank = 0; rank < ranks; rank++) free(graph[rank]);
  }
  EXPECT(real > GRAPHS / 10 && hidden > GRAPHS / 50 && real + hidden < GRAPHS * 9 / 10);
}

static void one_rank_finds_a_long_cycle(void) {
  ranks = LONG_CYCLE;
  for (int rank = 0; rank < ranks; rank++) {
    *(graph[rank] = new_edges()) = (WaitEdges){GENERATION, .waits = 1, .edge_count = 1};
    graph[rank]->edges[0] = (Edge){GENERATION, .rank = (rank + 1) % ranks};
  }
  EXPECT_EQUAL(search_from_every_rank(KNOT_REAL), 1);
}

int main(void) {
  agrees_with_the_model();
  one_rank_finds_a_long_cycle();
}
