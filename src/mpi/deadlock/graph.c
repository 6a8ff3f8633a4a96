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

static bool binds(const Table *nodes, const Edge *first, const Edge *end, KnotKind kind) {
  for (const Edge *edge = first; edge < end; edge++) {
    const Node *target = target_of(nodes, edge);
    if (!target || !target->stuck || target->wait_edges->generation != edge->generation) return false;
  }
  return kind == KNOT_HIDDEN || !first->added;
}

// Each of its threads' waits needs a clause that binds.
static bool stays_stuck(const Table *nodes, Node *node, KnotKind kind) {
  if (node->wait_edges->finishing) return true;
  uint32_t bound = 0;
  node->held = false;
  node->clause = NO_CLAUSE;
  EACH_CLAUSE(first, end, node->wait_edges) {
    if (!binds(nodes, first, end, kind)) continue;
    if (node->clause == NO_CLAUSE || (first->added && !node->held)) node->clause = first->clause;
    node->held |= first->added;
    if (first->wait == bound) bound++;
  }
  return bound > 0 && bound == node->wait_edges->waits;
}

static bool outranks(const Node *node, int own_rank, KnotKind kind) {
  if (node_rank(node) >= own_rank || node->wait_edges->finishing) return false;
  return kind == KNOT_REAL || edges_is_held(node->wait_edges);
}

static void mark_stuck(const Table *nodes, int own_rank, KnotKind kind) {
  EACH_IN_TABLE(Node, node, nodes) {
    node->stuck = node->wait_edges && !outranks(node, own_rank, kind);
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
  if (node->reached) return;
  node->reached = true;
  knot->nodes = with_room(knot->nodes, knot->count, sizeof(Node *));
  knot->nodes[knot->count++] = node;
}

Knot graph_find_knot(const Table *nodes, int own_rank, KnotKind kind) {
  Node *own = table_find(nodes, own_rank, 0);
  mark_stuck(nodes, own_rank, kind);
  Knot knot = {0};
  if (!own->stuck || (kind == KNOT_HIDDEN && !own->held)) return knot;
  bool at_heart = false;
  reach(&knot, own);
  for (size_t i = 0; i < knot.count; i++) {
    const Node *node = knot.nodes[i];
    EACH_CLAUSE(first, end, node->wait_edges) {
      if (!binds(nodes, first, end, kind)) continue;
      bool abandoned = node == own;
      for (const Edge *edge = first; edge < end; edge++) {
        Node *target = target_of(nodes, edge);
        at_heart |= target == own;
        abandoned &= target->wait_edges->finishing;
        reach(&knot, target);
      }
      if (abandoned && !at_heart) own->clause = first->clause;
      at_heart |= abandoned;
    }
  }
  if (at_heart) return knot;
  rs_private_free(knot.nodes);
  return (Knot){0};
}
