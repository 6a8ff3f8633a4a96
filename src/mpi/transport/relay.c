#include "base/table.h"
#include "mpi/core/call.h"
#include "mpi/transport/transport.h"
#include <stdalign.h>

enum { RELAY_TAG = 1 };

typedef struct {
  Link link;
  MPI_Request request;
  alignas(uint64_t) char packet[];
} Parcel;

static MPI_Comm comm;
static MPI_Request listener;
static uint64_t arrival[(sizeof(Packet) + PACKET_BYTES) / sizeof(uint64_t)];
static List in_flight;

static void listen_again(void) {
  REAL(MPI_Irecv)(arrival, sizeof arrival, MPI_BYTE, MPI_ANY_SOURCE, RELAY_TAG, comm, &listener);
}

void relay_open(MPI_Comm private_comm) {
  comm = private_comm;
  listen_again();
}

static void free_delivered(void) {
  while (in_flight.first) {
    Parcel *parcel = RECORD_OF(in_flight.first, Parcel, link);
    int delivered;
    REAL(MPI_Test)(&parcel->request, &delivered, MPI_STATUS_IGNORE);
    if (!delivered) return;
    list_remove(&in_flight, &parcel->link);
    rs_private_free(parcel);
  }
}

void relay_close(void) {
  while (in_flight.first) free_delivered();
  REAL(MPI_Cancel)(&listener);
  REAL(MPI_Wait)(&listener, MPI_STATUS_IGNORE);
}

Packet *relay_reserve(size_t body) {
  Parcel *parcel = rs_private_alloc(sizeof(Parcel) + sizeof(Packet) + body);
  return (Packet *)parcel->packet;
}

void relay_send(int rank, Packet *packet) {
  Parcel *parcel = RECORD_OF(packet, Parcel, packet);
  REAL(MPI_Isend)(packet, (int)sizeof *packet + packet->size, MPI_BYTE, rank, RELAY_TAG, comm, &parcel->request);
  list_append(&in_flight, &parcel->link);
}

bool relay_drain(PacketHandler *handler) {
  free_delivered();
  for (bool any = false;; any = true) {
    int arrived;
    REAL(MPI_Test)(&listener, &arrived, MPI_STATUS_IGNORE);
    if (!arrived) return any;
    handler((const Packet *)arrival);
    listen_again();
  }
}
