#include "mpi/collectives/context.h"

enum { REMEMBERED = 64 };

static CollectiveContext *contexts;
static struct { uint64_t id, calls; } freed[REMEMBERED];
static size_t freed_count;

static CollectiveContext *enrol(CollectiveContext model) {
  CollectiveContext *context = NEW(CollectiveContext, 1);
  *context = model;
  channel_lock();
  context->next = contexts;
  context->link = &contexts;
  if (contexts) contexts->link = &context->next;
  contexts = context;
  channel_unlock();
  return context;
}

static CollectiveContext *context_of_communicator(Handle *comm, const CollectiveContext *parent) {
  const Communicator *members = communicator_of(comm);
  if (!members) return NULL;
  CollectiveContext context = {.id = members->id, .comm = comm, .members = members, .size = members->local.count};
  if (comm->is_inter) {
    context.size += members->peers.count;
    if (member_at(&members->local, 0) < member_at(&members->peers, 0)) context.peers_first = members->local.count;
    else context.local_first = members->peers.count;
  }
  context.edges_differ = parent && parent->made_edges_differ;
  context.flat_rank = context.local_first + comm->rank;
  return enrol(context);
}

CollectiveContext *context_derive(const CollectiveContext *parent) {
  if (!parent) return NULL;
  CollectiveContext context = *parent;
  context.id = hash_mix(parent->id ^ hash_mix(parent->calls + 1));
  context.calls = 0;
  handle_hold(context.comm);
  return enrol(context);
}

void context_free(CollectiveContext *context) {
  if (!context) return;
  channel_lock();
  freed[freed_count % REMEMBERED].id = context->id;
  freed[freed_count++ % REMEMBERED].calls = context->calls;
  *context->link = context->next;
  if (context->next) context->next->link = context->link;
  channel_unlock();
  if (context_of(context->comm) != context) handle_drop(context->comm);
  rs_private_free(context);
}

const CollectiveContext *context_find(uint64_t id) {
  const CollectiveContext *context = contexts;
  while (context && context->id != id) context = context->next;
  return context;
}

bool context_lacks_call(uint64_t id, uint64_t sequence) {
  const CollectiveContext *context = context_find(id);
  if (context) return context->calls <= sequence;
  for (size_t i = 0; i < REMEMBERED; i++)
    if (freed[i].id == id) return freed[i].calls <= sequence;
  return false;
}

static bool is_local(const CollectiveContext *context, int flat_rank) {
  return flat_rank >= context->local_first && flat_rank < context->local_first + context->members->local.count;
}

int context_rank(const CollectiveContext *context, int flat_rank) {
  return flat_rank - (is_local(context, flat_rank) ? context->local_first : context->peers_first);
}

int context_world_rank(const CollectiveContext *context, int flat_rank) {
  const Communicator *members = context->members;
  return member_at(is_local(context, flat_rank) ? &members->local : &members->peers, context_rank(context, flat_rank));
}

CollectiveContext *context_new(const Call *call, Handle *handle) {
  if (handle->kind == HANDLE_COMM) return context_of_communicator(handle, context_of(call->scope));
  bool is_shared = (handle->kind == HANDLE_WIN || handle->kind == HANDLE_FILE) && call_is(call, TRAIT_COLLECTIVE);
  return is_shared ? context_derive(context_of(call->scope)) : NULL;
}
