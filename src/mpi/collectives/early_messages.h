// early_messages.h: the messages of checks that arrived before their turn. All of it needs the channel's lock.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Every message of a check begins with this.
typedef struct {
  uint64_t context;
  uint64_t sequence : 56, round : 8;
} RoundKey;

typedef struct EarlyMessage {
  struct EarlyMessage *next;
  int from;
  size_t size;
  RoundKey address; // the first of its `size` bytes
} EarlyMessage;

enum { EARLY_MESSAGE_BUCKETS = 1 << 14 };
static inline size_t early_message_bucket(uint64_t context, uint64_t sequence) {
  return (context + sequence) % EARLY_MESSAGE_BUCKETS;
}

void early_message_keep(int from, const RoundKey *message, size_t size);
EarlyMessage *early_message_take(RoundKey address); // for rs_private_free; NULL if there is none
