#include "mpi/collectives/party.h"

static Party *parties;

static Party *enrol(Party model) {
  Party *party = NEW(Party, 1);
  *party = model;
  channel_lock();
  party->next = parties;
  party->link = &parties;
  if (parties) parties->link = &party->next;
  parties = party;
  channel_unlock();
  return party;
}

static Party *party_of_communicator(Handle *comm, const Party *parent) {
  const Communicator *members = communicator_of(comm);
  if (!members) return NULL;
  Party party = {.id = members->id, .comm = comm, .members = members, .size = members->local.count};
  if (comm->is_inter) {
    party.size += members->peers.count;
    if (member_at(&members->local, 0) < member_at(&members->peers, 0)) party.peers_first = members->local.count;
    else party.local_first = members->peers.count;
  }
  party.edges_differ = parent && parent->made_edges_differ;
  party.position = party.local_first + comm->rank;
  return enrol(party);
}

Party *party_derive(const Party *parent) {
  if (!parent) return NULL;
  Party party = *parent;
  party.id = scramble(parent->id ^ scramble(parent->calls + 1));
  party.calls = 0;
  handle_hold(party.comm);
  return enrol(party);
}

void party_free(Party *party) {
  if (!party) return;
  channel_lock();
  *party->link = party->next;
  if (party->next) party->next->link = party->link;
  channel_unlock();
  if (party_of(party->comm) != party) handle_drop(party->comm);
  rs_private_free(party);
}

const Party *party_find(uint64_t id) {
  const Party *party = parties;
  while (party && party->id != id) party = party->next;
  return party;
}

static bool is_local(const Party *party, int position) {
  return position >= party->local_first && position < party->local_first + party->members->local.count;
}

int party_rank(const Party *party, int position) {
  return position - (is_local(party, position) ? party->local_first : party->peers_first);
}

int party_world_rank(const Party *party, int position) {
  const Communicator *members = party->members;
  return member_at(is_local(party, position) ? &members->local : &members->peers, party_rank(party, position));
}

static void give_party(Call *call, Handle *handle) {
  if (handle->kind == HANDLE_COMM)
    handle->state[SLOT_COLLECTIVES] = party_of_communicator(handle, call ? party_of(call->scope) : NULL);
  else if ((handle->kind == HANDLE_WIN || handle->kind == HANDLE_FILE) && call && call_is(call, TRAIT_COLLECTIVE))
    handle->state[SLOT_COLLECTIVES] = party_derive(party_of(call->scope));
}

static void take_party(Handle *handle) { party_free(party_of(handle)); }

OBSERVER(parties, .order = 30, .made = give_party, .dropped = take_party);
