// packet.h: one post on its way. Inboxes and the relay take packets of any size and number without blocking, and keep
// the order between two ranks.
#pragma once
#include <stdint.h>

typedef struct {
  uint64_t from : 22, topic : 6, size : 36; // the size of the body
  char body[];
} Packet;
enum { MAX_RANKS = 1 << 22, MAX_TOPICS = 62 }; // an inbox has two topics of its own
typedef void PacketHandler(const Packet *packet);
