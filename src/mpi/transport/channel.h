// channel.h: the checker's own messages between the ranks of MPI_COMM_WORLD. The program cannot see or match them.
// Messages from one rank to another arrive in order, whatever their topics; a rank may post to itself.
// A post never blocks, and reaches its receiver without its sender's help: see docs/internals/messages.md.
//
// One lock guards the channel and all that its handlers touch. It nests, and is free unless world.concurrent.
#pragma once
#include "base/table.h"
#include "mpi/core/handles.h"

void channel_lock(void);
void channel_unlock(void);

typedef enum {
  TOPIC_STACK,
  TOPIC_FINALIZE,
  TOPIC_HEADER,
  TOPIC_ACK,
  TOPIC_RETRACTION,
  TOPIC_UNRECEIVED,
  TOPIC_DEPENDENCY_QUERY,
  TOPIC_DEPENDENCY_ANSWER,
  TOPIC_EDGES_QUERY,
  TOPIC_EDGES,
  TOPIC_RELEASE,
  TOPIC_POSITION_QUERY,
  TOPIC_POSITION,
  TOPIC_PRECONDITION,
  TOPIC_ENDED_COUNT,
  TOPIC_CYCLE_PROBE,
  TOPIC_BEGUN_QUERY,
  TOPIC_BEGUN_ANSWER,
  TOPIC_FILE_CLOCK,
  TOPIC_CONSISTENCY,
  TOPIC_RMA_ACCESSES,
  TOPIC_RMA_ACK,
  TOPIC_RMA_NOTIFICATION,
  TOPIC_RMA_SUSPECT,
  TOPIC_PARTITION_NANS,
  TOPIC_COUNT
} Topic;

// Runs with the lock held, inside any of the program's MPI calls. It may post, but must not wait.
// The bytes are aligned to eight, and are gone when it returns.
typedef void Handler(int from, const void *bytes, size_t size);

typedef struct {
  Handler *handler;
  // Handlers post it too, and it may end another rank's wait. So a blocked rank that posts it has made progress.
  bool unblocks;
} TopicRow;
extern const TopicRow topics[TOPIC_COUNT]; // in dispatch/events.c

// ---- With the lock held ----

// Copies the bytes, of any size, and never blocks. `to` is a world rank.
void channel_post(int to, Topic topic, const void *bytes, size_t size);
void channel_post_parts(int to, Topic topic, const Range *parts, size_t count); // arrives as one message
// Likewise, for a message that is written in place. Nothing else may be posted between the two.
void *channel_begin_post(int to, Topic topic, size_t size);
void channel_end_post(void *body);
enum { ONE_LINE_BYTES = 48 }; // a message of this size reaches a rank of the same node in one cache line

// A stack travels once for each pair of ranks: share it, then put its id in any later message to that rank.
void channel_share_stack(int to, StackId stack);
StackId channel_stack_from(int from, StackId theirs); // this rank's id for it

// ---- With or without it ----

bool channel_is_open(void);
// Runs the handlers of what has arrived. Returns whether anything had.
bool channel_serve(void);
// Likewise for a call that need not wait. It asks the library only now and then or, if urgent, whenever that is cheap.
void channel_serve_briefly(bool is_urgent);
void channel_flush(void); // before the rank may block in the library, where it serves nothing
Handler take_shared_stack;
