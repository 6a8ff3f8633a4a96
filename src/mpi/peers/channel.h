// channel.h: the checker's own messages between the ranks of MPI_COMM_WORLD. The program cannot see or match them.
// Messages from one rank to another arrive in order, whatever their topics; a rank may post to itself.
//
// One lock guards the channel and all that its handlers touch. It nests, and is free unless world.concurrent.
#pragma once
#include "mpi/core/observer.h"

void channel_lock(void);
void channel_unlock(void);

typedef enum {
  TOPIC_STACK,
  TOPIC_FAREWELL,
  TOPIC_ENVELOPE,
  TOPIC_RECEIPT,
  TOPIC_RETRACTION,
  TOPIC_UNRECEIVED,
  TOPIC_CHALLENGE,
  TOPIC_ANSWER,
  TOPIC_QUERY,
  TOPIC_STANDING,
  TOPIC_RELEASE,
  TOPIC_ROLL_CALL,
  TOPIC_POSITION,
  TOPIC_COLLECTIVES, // the first of eight for src/mpi/collectives
  TOPIC_ONE_SIDED = TOPIC_COLLECTIVES + 8,
  TOPIC_COUNT = TOPIC_ONE_SIDED + 16,
} Topic;

// Runs with the lock held, inside any call that waits or tests. It may post, but must not wait.
// The bytes are aligned to eight, and are gone when it returns.
typedef void Handler(int from, const void *bytes, size_t size);
void channel_listen(Topic topic, Handler *handler);
#define LISTENER(topic, handler) \
  __attribute__((constructor)) static void listen_with_##handler(void) { channel_listen(topic, handler); }

// ---- With the lock held ----

// Copies the bytes, of any size, and never blocks. `to` is a world rank.
void channel_post(int to, Topic topic, const void *bytes, size_t size);
void channel_post_parts(int to, Topic topic, const Range *parts, size_t count); // arrives as one message

// A stack travels once for each pair of ranks: share it, then put its id in any later message to that rank.
void channel_share_stack(int to, StackId stack);
StackId channel_stack_from(int from, StackId theirs); // this rank's id for it

// ---- With or without it ----

bool channel_is_open(void); // from Observer.started to Observer.finishing, for observers of order above CHANNEL_ORDER
enum { CHANNEL_ORDER = 10 };
// Runs the handlers of what has arrived. Returns whether anything had.
bool channel_serve(void);
