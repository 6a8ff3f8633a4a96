#include "mpi/collectives/early_messages.h"
#include "runtime/api/api.h"
#include <string.h>

static EarlyMessage *buckets[EARLY_MESSAGE_BUCKETS];

void early_message_keep(int from, const RoundKey *message, size_t size) {
  EarlyMessage **bucket = &buckets[early_message_bucket(message->context, message->sequence)];
  EarlyMessage *early = rs_private_alloc(offsetof(EarlyMessage, address) + size);
  early->next = *bucket;
  early->from = from;
  early->size = size;
  memcpy((char *)early + offsetof(EarlyMessage, address), message, size);
  *bucket = early;
}

EarlyMessage *early_message_take(RoundKey address) {
  for (EarlyMessage **link = &buckets[early_message_bucket(address.context, address.sequence)]; *link;
       link = &(*link)->next) {
    EarlyMessage *early = *link;
    if (memcmp(&early->address, &address, sizeof address) != 0) continue;
    *link = early->next;
    return early;
  }
  return NULL;
}
