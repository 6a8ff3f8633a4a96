// mailbox.h: the messages of agreements that arrived before their turn. All of it needs the channel's lock.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Every message of an agreement begins with this.
typedef struct {
  uint64_t party;
  uint64_t sequence : 56, round : 8;
} Address;

typedef struct Letter {
  struct Letter *next;
  int from;
  size_t size;
  Address address; // the first of its `size` bytes
} Letter;

enum { MAILBOX_BUCKETS = 1 << 14 };
static inline size_t mailbox_bucket(uint64_t party, uint64_t sequence) { return (party + sequence) % MAILBOX_BUCKETS; }

void mailbox_keep(int from, const Address *message, size_t size);
Letter *mailbox_take(Address address); // for rs_private_free; NULL if there is none
