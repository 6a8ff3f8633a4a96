// A blocked rank reviews its own edges at growing intervals, and gathers the edges of those it waits for.
#include "mpi/deadlock/deadlock.h"
#include <string.h>

#define FIRST_INTERVAL (2 * MILLISECOND)
#define LONGEST_INTERVAL (64 * MILLISECOND)

enum { PAUSE_PER_EFFORT = 4 }; // so that reviewing a huge wait does not slow its messages down

static Table nodes;
static Generation searched_in;
static bool is_held; // this rank's own edges include an added one
static Time interval, next_review;
static uint64_t changes_seen;

static Node *node_of(int rank) {
  Node *node = table_find(&nodes, rank, 0);
  return node ? node : table_add_new(&nodes, sizeof *node, rank, 0);
}

static void ask(Node *node) {
  if (node->asked || node_rank(node) == world.rank || !may_query(node_rank(node))) return;
  node->asked = true;
  channel_post(node_rank(node), TOPIC_EDGES_QUERY, NULL, 0);
}

// A lower rank makes the same search for itself, so this one need not go on beyond it.
static bool leads_on(const Node *node) {
  return node_rank(node) >= world.rank || (is_held && !edges_is_held(node->wait_edges));
}

static void learn(int rank, const WaitEdges *wait_edges) {
  Node *node = node_of(rank);
  rs_private_free(node->wait_edges);
  node->wait_edges = memcpy(rs_private_alloc(edges_size(wait_edges)), wait_edges, edges_size(wait_edges));
  for (uint32_t i = 0; leads_on(node) && i < wait_edges->edge_count; i++)
    if (!table_find(&nodes, wait_edges->edges[i].rank, 0)) ask(node_of(wait_edges->edges[i].rank));
}

void answer_edges_query(int from, const void *bytes __attribute__((unused)), size_t size __attribute__((unused))) {
  const WaitEdges *wait_edges = edges_now();
  channel_post(from, TOPIC_EDGES, wait_edges, edges_size(wait_edges));
}

void take_edges(int from, const void *bytes, size_t size) {
  CHECK(size == edges_size(bytes));
  query_answered(from);
  Node *node = table_find(&nodes, from, 0);
  if (!node || blocked_is_finishing() || blocked_generation() != searched_in) return;
  node->asked = false;
  learn(from, bytes);
}

static void forget_nodes(void) {
  EACH_IN_TABLE(Node, node, &nodes) rs_private_free(node->wait_edges);
  table_free(&nodes);
}

static Knot search(KnotKind *kind) {
  edges_review();
  const WaitEdges *own = edges_now();
  if (own->generation != searched_in) forget_nodes();
  searched_in = own->generation;
  if (!own->edge_count) return (Knot){0};
  is_held = edges_is_held(own);
  learn(world.rank, own);
  Knot knot = graph_find_knot(&nodes, world.rank, *kind = KNOT_REAL);
  if (!knot.count && is_held) knot = graph_find_knot(&nodes, world.rank, *kind = KNOT_HIDDEN);
  if (!knot.count) EACH_IN_TABLE(Node, node, &nodes) ask(node);
  return knot;
}

// Of several threads, the one that has been blocked longest does the searching.
static bool is_due(const Wait *wait, Time now) {
  const List *blocked_threads = blocked_thread_list();
  if (!channel_is_open() || blocked_is_finishing() || deadlock_is_being_reported()) return false;
  if (RECORD_OF(blocked_threads->first, BlockedThread, link)->wait != wait) return false;
  if (blocked_changes() != changes_seen) {
    changes_seen = blocked_changes();
    next_review = interval = 0;
  }
  if (now < next_review) return false;
  interval = smaller(larger(2 * interval, FIRST_INTERVAL), LONGEST_INTERVAL);
  next_review = now + interval;
  return true;
}

void deadlock_watch(Wait *wait, Time now) {
  channel_lock();
  KnotKind kind = KNOT_REAL;
  Knot knot = {0};
  if (is_due(wait, now)) {
    Time before = time_worked();
    knot = search(&kind);
    next_review += PAUSE_PER_EFFORT * (time_worked() - before);
  }
  Participant *participants = knot.count ? NEW(Participant, knot.count) : NULL;
  for (size_t i = 0; i < knot.count; i++)
    participants[i] =
        (Participant){node_rank(knot.nodes[i]), knot.nodes[i]->clause, knot.nodes[i]->wait_edges->generation};
  channel_unlock();
  if (!participants) return;
  report_deadlock(participants, knot.count, kind);
  rs_private_free(participants);
  rs_private_free(knot.nodes);
}
