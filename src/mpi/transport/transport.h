// transport.h: the two ways in which the channel's packets travel. Each keeps the order between a pair of ranks.
// All of it needs the channel's lock.
#pragma once
#include "mpi/core/library.h"
#include "mpi/transport/time.h"

enum { PACKET_BYTES = 4000 }; // small enough for any library to send without waiting for the receiver

typedef struct {
  int32_t from;
  uint16_t size; // of the body
  uint8_t topic;
  bool continues; // the next packet from this rank belongs to the same message
  char body[];
} Packet;
typedef void PacketHandler(const Packet *packet);

// ---- Inboxes in shared memory, between the ranks of one node. ----
// They keep the checker's traffic out of the library's queues, whose searches it would slow down.

void inboxes_open(uint64_t job); // if that fails, no rank is near
bool inboxes_seal(void);         // once every rank has opened them; returns whether all ranks are near
void inboxes_close(void);
bool inbox_is_near(int rank);
Packet *inbox_reserve(int rank, size_t body); // NULL while that inbox is full
void inbox_publish(Packet *packet);           // before the next is reserved
enum { ONE_LINE_BYTES = 48 };                 // a body of this size reaches its reader in one cache line
bool inbox_has_mail(void);                    // needs no lock
void inbox_drain(PacketHandler *handler);
// Whether another of the job's threads has lately asked this on the caller's core; true if unknown. Dependencies no
// lock.
bool inboxes_show_shared_core(Time now);

// ---- Messages on a private communicator, between all other ranks. ----

void relay_open(MPI_Comm comm);
void relay_close(void);
Packet *relay_reserve(size_t body);
void relay_send(int rank, Packet *packet);
bool relay_drain(PacketHandler *handler); // returns whether anything had arrived
