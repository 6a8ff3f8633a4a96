// channel.h: the socket to the supervisor. Any thread may call, from any instruction.
// It connects again after a fork, or when the program has closed it. If the supervisor is gone, the process ends.
#pragma once
#include "runtime/base/base.h"
#include <sys/uio.h>

// Connects, and fetches the settings. `given` is the name that exec was given. False if there is no supervisor.
bool channel_start(const char *name, const char *program, const char *given);
const char *channel_name(void);
void channel_forked(void);    // a child may outlive the supervisor, and then goes on unheard
int channel_descriptor(void); // -1 while there is none
int process_rank(void);       // OWN_RANK until MPI knows it

// Sends one record, made of at most CHANNEL_PIECES pieces. With `answer`, waits for it and returns its size.
enum { CHANNEL_PIECES = 8 };
size_t channel_exchange(RecordType type, const struct iovec *pieces, size_t count, void *answer, size_t room);
void channel_send(RecordType type, const void *record, size_t size, const void *tail, size_t tail_size);
