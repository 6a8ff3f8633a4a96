// The packets for one rank form a stream of bytes, which the library carries in fragments.
#include "mpi/transport/relay.h"
#include "base/table.h"
#include "mpi/core/call.h"
#include <stdalign.h>
#include <string.h>

enum {
  RELAY_TAG = 1,
  FRAGMENT_BYTES = 4000, // small enough for any library to send without waiting for the receiver
  // A library has only so many requests. Behind this many undelivered fragments, packets are gathered into full ones.
  MOST_IN_FLIGHT = 4096,
  MANY_IN_FLIGHT = 64,
};

typedef struct {
  Keyed by_rank;
  Link kept_back;
  bool is_kept_back;
  char *bytes;
  size_t size, room;
} Stream;

typedef struct {
  Link link;
  MPI_Request request;
  char bytes[];
} Fragment;

static MPI_Comm comm;
static MPI_Request listener;
static alignas(uint64_t) char arrived[FRAGMENT_BYTES];
static Table outgoing, incoming;
static List in_flight, kept_back;
static size_t in_flight_count;

static size_t packet_bytes(size_t body) { return round_up(sizeof(Packet) + body, sizeof(Packet)); }

static Stream *stream_of(Table *streams, int rank) {
  Stream *stream = table_find(streams, rank, 0);
  return stream ? stream : table_add_new(streams, sizeof *stream, rank, 0);
}

static void *extend(Stream *stream, size_t bytes) {
  stream->size += bytes;
  if (stream->size > stream->room) stream->bytes = rs_private_resize(stream->bytes, stream->room = 2 * stream->size);
  return stream->bytes + stream->size - bytes;
}

static void empty(Stream *stream) {
  stream->size = 0;
  if (stream->room <= (size_t)4 * FRAGMENT_BYTES) return;
  rs_private_free(stream->bytes);
  stream->bytes = NULL;
  stream->room = 0;
}

// ---- Pacing ----

// With many sends undelivered, a library may go through them all whenever it is asked about any request. Asking it in
// each call that natively does not would take quadratic time, so a slow answer is followed by a pause.
static uint64_t pause_ends; // by cycle_count; 0 if there is none

bool relay_is_pausing(void) { return UNLIKELY(pause_ends) && cycle_count() < pause_ends; }

static bool has_completed(MPI_Request *request, MPI_Status *status) {
  enum { SLOW_CYCLES = 20000, PAUSE_PER_COST = 16 };
  int is_done;
  uint64_t began = in_flight_count >= MANY_IN_FLIGHT ? cycle_count() : 0;
  REAL(MPI_Test)(request, &is_done, status);
  uint64_t cost = began && !is_done ? cycle_count() - began : 0;
  pause_ends = cost > SLOW_CYCLES ? began + PAUSE_PER_COST * cost : 0;
  return is_done;
}

// ---- Sending ----

static void free_delivered(void) {
  while (in_flight.first) {
    Fragment *fragment = RECORD_OF(in_flight.first, Fragment, link);
    if (!has_completed(&fragment->request, MPI_STATUS_IGNORE)) return;
    list_remove(&in_flight, &fragment->link);
    in_flight_count--;
    rs_private_free(fragment);
  }
}

static void send_stream(Stream *stream) {
  for (size_t sent = 0; sent < stream->size; sent += FRAGMENT_BYTES) {
    size_t size = min_size(stream->size - sent, FRAGMENT_BYTES);
    Fragment *fragment = rs_private_alloc(sizeof *fragment + size);
    memcpy(fragment->bytes, stream->bytes + sent, size);
    REAL(MPI_Isend)
    (fragment->bytes, (int)size, MPI_BYTE, (int)stream->by_rank.major, RELAY_TAG, comm, &fragment->request);
    list_append(&in_flight, &fragment->link);
    in_flight_count++;
    COUNT(RELAYED_FRAGMENTS);
  }
  empty(stream);
  if (stream->is_kept_back) list_remove(&kept_back, &stream->kept_back);
  stream->is_kept_back = false;
}

Packet *relay_reserve(int rank, size_t body) { return extend(stream_of(&outgoing, rank), packet_bytes(body)); }

void relay_send(int rank) {
  Stream *stream = stream_of(&outgoing, rank);
  if (in_flight_count >= MOST_IN_FLIGHT && !relay_is_pausing()) free_delivered();
  if (in_flight_count < MOST_IN_FLIGHT) {
    send_stream(stream);
  } else if (!stream->is_kept_back) {
    stream->is_kept_back = true;
    list_append(&kept_back, &stream->kept_back);
  }
}

void relay_flush(void) {
  while (kept_back.first) send_stream(RECORD_OF(kept_back.first, Stream, kept_back));
}

// ---- Receiving ----

// Returns how many bytes were whole packets.
static size_t handle_packets(const char *bytes, size_t size, PacketHandler *handler) {
  size_t at = 0;
  for (const Packet *packet; at < size && at + packet_bytes((packet = (const Packet *)(bytes + at))->size) <= size;
       at += packet_bytes(packet->size))
    handler(packet);
  return at;
}

static void take_fragment(int from, size_t size, PacketHandler *handler) {
  Stream *stream = stream_of(&incoming, from);
  const char *bytes = arrived;
  if (stream->size) {
    memcpy(extend(stream, size), arrived, size);
    bytes = stream->bytes, size = stream->size;
  }
  size_t handled = handle_packets(bytes, size, handler), rest = size - handled;
  if (!rest) {
    empty(stream);
  } else if (handled || bytes == arrived) {
    stream->size = 0;
    memmove(extend(stream, rest), bytes + handled, rest);
  }
}

bool relay_drain(PacketHandler *handler) {
  free_delivered();
  for (bool any = false;; any = true) {
    int size;
    MPI_Status status;
    if (!has_completed(&listener, &status)) return any;
    REAL(MPI_Get_count)(&status, MPI_BYTE, &size);
    take_fragment(status.MPI_SOURCE, (size_t)size, handler);
    REAL(MPI_Start)(&listener);
  }
}

// ---- Opening and closing ----

void relay_open(MPI_Comm private_comm) {
  comm = private_comm;
  REAL(MPI_Recv_init)(arrived, sizeof arrived, MPI_BYTE, MPI_ANY_SOURCE, RELAY_TAG, comm, &listener);
  REAL(MPI_Start)(&listener);
}

static void free_streams(Table *streams) {
  EACH_IN_TABLE(Stream, stream, streams) rs_private_free(stream->bytes);
  table_free(streams);
}

void relay_close(void) {
  relay_flush();
  while (in_flight.first) free_delivered();
  REAL(MPI_Cancel)(&listener);
  REAL(MPI_Wait)(&listener, MPI_STATUS_IGNORE);
  REAL(MPI_Request_free)(&listener);
  REAL(MPI_Comm_free)(&comm);
  free_streams(&outgoing);
  free_streams(&incoming);
}
