// transport.h: the two ways in which the channel's packets travel. Private to this folder; all of it needs the
// channel's lock. Each way takes packets of any size and number without blocking, and keeps the order between two
// ranks.
#pragma once
#include "mpi/transport/channel.h"

typedef struct {
  uint64_t from : 22, topic : 6, size : 36; // the size of the body
  char body[];
} Packet;
enum { MAX_RANKS = 1 << 22 };
typedef void PacketHandler(const Packet *packet);

// ---- Inboxes in shared memory, between the ranks of one node ----
// They keep the checker's traffic out of the library's queues, whose searches it would slow down.

size_t inbox_bytes(void);       // of the memory that each starts in
void inbox_create(void *start); // this rank's own, in zeroed memory
void inboxes_open(void);        // once every rank of the node has made its own
void inboxes_close(void);
Packet *inbox_reserve(int rank, size_t body); // NULL if that rank is not near
void inbox_publish(Packet *packet);           // before the next is reserved
bool inbox_has_mail(void);                    // needs no lock
void inbox_drain(PacketHandler *handler);

// ---- Messages on a private communicator, between all other ranks ----

void relay_open(MPI_Comm comm);
void relay_close(void);
Packet *relay_reserve(int rank, size_t body);
void relay_send(int rank);
void relay_flush(void);                   // hands the library all that was kept back
bool relay_drain(PacketHandler *handler); // returns whether anything had arrived
