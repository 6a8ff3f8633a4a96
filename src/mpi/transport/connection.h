// connection.h: the opening and closing of the channel, for this folder and the modules that end with it.
#pragma once
#include "mpi/transport/channel.h"

// ---- connection.c ----

// Collective over `everyone`, a private communicator that spans the world, which it takes over.
void connection_open(MPI_Comm everyone);
MPI_Group connection_group(void); // the world's
void connection_close(void);
void connection_nudge(void); // lets the library move messages on

// ---- channel.c ----

void channel_prepare(uint64_t job);
void channel_open(MPI_Comm comm); // once every rank has prepared; takes the communicator over
void channel_close(void);
bool channel_has_addressed(int rank);
uint64_t channel_unblocking_posts(void); // see TopicRow
void connection_open_for_world(void);
