// inbox.h: the way between the ranks of one node, through shared memory. All of it needs the channel's lock.
#pragma once
#include "base/base.h"
#include "mpi/transport/packet.h"

size_t inbox_bytes(void);       // of the memory that each starts in
void inbox_create(void *start); // this rank's own, in zeroed memory
void inboxes_open(void);        // once every rank of the node has made its own
void inboxes_close(void);
Packet *inbox_reserve(int rank, size_t body); // NULL if that rank is not near
void inbox_publish(Packet *packet);           // before the next is reserved
bool inbox_has_mail(void);                    // needs no lock
void inbox_drain(PacketHandler *handler);
