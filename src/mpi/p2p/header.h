// header.h: what the checker sends ahead of each of the program's messages, and the ack that may come back.
#pragma once
#include "mpi/buffers/undefined.h"
#include "mpi/datatypes/signature.h"
#include "mpi/deadlock/wait.h"

typedef enum {
  HEADER_WANTS_ACK = 1,
  HEADER_READY = 2,       // its receive must be posted already
  HEADER_PARTITIONED = 4, // stands for an MPI_Psend_init, not for one message
  HEADER_SYNCHRONOUS = 8, // its ack orders the sender after the receiver
} HeaderFlag;

// What a message is matched by. In a receive, the source and the tag may be wildcards.
typedef struct {
  uint64_t context; // the communicator's id
  int32_t source, tag;
} Envelope;

// The size of its sender's clock and that clock may follow, then its undefined bits.
typedef struct {
  Envelope envelope;
  uint64_t serial; // rises with each header of its sender
  Signature signature;
  StackId stack; // the sender's id for it
  uint32_t function : 12, flags : 4;
  uint32_t has_clock : 1;
} Header;
_Static_assert(sizeof(Header) <= ONE_LINE_BYTES, "every message waits for its header");

// The receiver's clock follows.
typedef struct {
  uint64_t serial;
  bool received; // false only if the receiver has finished without it
} Ack;

typedef struct {
  Envelope envelope;
  uint64_t serial;
} Retraction;

// The words of a QUESTION_RECEIVED, and of the dependency of a receive.
static inline Question question_about(QuestionKind kind, Envelope envelope, uint64_t serial) {
  return (Question){kind,
                    {envelope.context, (uint64_t)(uint32_t)envelope.source << 32 | (uint32_t)envelope.tag, serial}};
}

static inline uint64_t serial_in(const Question *question) { return question->words[2]; }

static inline Envelope envelope_in(const Question *question) {
  return (Envelope){question->words[0], (int32_t)(question->words[1] >> 32), (int32_t)question->words[1]};
}
