#include "mpi/deadlock/graph.h"

bool edges_is_held(const WaitEdges *wait_edges) {
  for (uint32_t i = 0; i < wait_edges->edge_count; i++)
    if (wait_edges->edges[i].added) return true;
  return false;
}

static Node *target_of(const Table *nodes, const Edge *edge) { return table_find(nodes, edge->rank, 0); }

static const Edge *end_of_clause(const WaitEdges *wait_edges, const Edge *first) {
  const Edge *edge = first;
  while (edge < &wait_edges->edges[wait_edges->edge_count] && edge->clause == first->clause) edge++;
  return edge;
}

#define EACH_CLAUSE(first, end, wait_edges) \
  for (const Edge *first = (wait_edges)->edges, *end; \
       first < &(wait_edges)->edges[(wait_edges)->edge_count] && (end = end_of_clause(wait_edges, first)); \
       first = end)

// Whether all ranks of a clause are stuck, in the generations that its edges name.
static bool is_blocking(const Table *nodes, const Edge *first, const Edge *end, KnotKind kind) {
  for (const Edge *edge = first; edge < end; edge++) {
    const Node *target = target_of(nodes, edge);
    if (!target || !target->stuck || target->wait_edges->generation != edge->generation) return false;
  }
  return kind == KNOT_HIDDEN || !first->added;
}

// Each of its threads must have a blocking clause.
static bool stays_stuck(const Table *nodes, Node *node, KnotKind kind) {
  if (node->wait_edges->finishing) return true;
  uint32_t blocked_waits = 0;
  node->held = false;
  node->clause = NO_CLAUSE;
  EACH_CLAUSE(first, end, node->wait_edges) {
    if (!is_blocking(nodes, first, end, kind)) continue;
    if (node->clause == NO_CLAUSE || (first->added && !node->held)) node->clause = first->clause;
    node->held |= first->added;
    if (first->wait == blocked_waits) blocked_waits++;
  }
  return blocked_waits > 0 && blocked_waits == node->wait_edges->waits;
}

// Such a rank is left out, so that a knot which holds it is found by that rank alone.
static bool reports_first(const Node *node, int own_rank, KnotKind kind) {
  if (node_rank(node) >= own_rank || node->wait_edges->finishing) return false;
  return kind == KNOT_REAL || edges_is_held(node->wait_edges);
}

// Takes all ranks for stuck, then removes each that has a way out.
static void mark_stuck(const Table *nodes, int own_rank, KnotKind kind) {
  EACH_IN_TABLE(Node, node, nodes) {
    node->stuck = node->wait_edges && !reports_first(node, own_rank, kind);
    node->reached = false;
  }
  for (bool changed = true; changed;) {
    changed = false;
    EACH_IN_TABLE(Node, node, nodes) {
      if (!node->stuck || stays_stuck(nodes, node, kind)) continue;
      node->stuck = false;
      changed = true;
    }
  }
}

static void reach(Knot *knot, Node *node) {
  CHECK(node->stuck);
  if (node->reached) return;
  node->reached = true;
  knot->nodes = with_room(knot->nodes, knot->count, sizeof(Node *));
  knot->nodes[knot->count++] = node;
}

Knot graph_find_knot(const Table *nodes, int own_rank, KnotKind kind) {
  Node *own = table_find(nodes, own_rank, 0);
  CHECK(own && own->wait_edges);
  mark_stuck(nodes, own_rank, kind);
  Knot knot = {0};
  if (!own->stuck || (kind == KNOT_HIDDEN && !own->held)) return knot;
  bool is_cause = false;
  reach(&knot, own);
  for (size_t i = 0; i < knot.count; i++) {
    const Node *node = knot.nodes[i];
    EACH_CLAUSE(first, end, node->wait_edges) {
      if (!is_blocking(nodes, first, end, kind)) continue;
      bool peers_finished = node == own;
      for (const Edge *edge = first; edge < end; edge++) {
        Node *target = target_of(nodes, edge);
        is_cause |= target == own;
        peers_finished &= target->wait_edges->finishing;
        reach(&knot, target);
      }
      if (peers_finished && !is_cause) own->clause = first->clause;
      is_cause |= peers_finished;
    }
  }
  if (is_cause) return knot;
  rs_private_free(knot.nodes);
  return (Knot){0};
}
