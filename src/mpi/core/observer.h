// observer.h: how the modules above the core hear of the life cycle. Hooks run inside the program's MPI call.
//
//   OBSERVER(messages, .order = 10, .started = open_channel, .finishing = close_channel);
#pragma once
#include "mpi/core/handles.h"

typedef struct Buffer Buffer;

// `started`, `made` and the hooks of single calls run by rising order; those that end something, by falling order.
typedef struct Observer {
  int order;
  // After MPI_Init, with `world` filled in. `made` follows for MPI_COMM_WORLD and MPI_COMM_SELF. Not called for
  // sessions.
  void (*started)(Call *call);
  // Inside MPI_Finalize, after the program's MPI_COMM_SELF callbacks. MPI still works; later calls skip BY.
  void (*finishing)(Call *call);
  // A new record of any kind but requests and messages. call->scope is the parent communicator, if there is one.
  // The communicator of MPI_Comm_idup (the call has ARG_request) must not be used until that request completes.
  void (*made)(Call *call, Handle *handle);
  void (*freeing)(Call *call, Handle *handle); // before the library frees it
  void (*dropped)(Handle *handle);             // the last reference to the record is gone
  // Before BY, for a row marked COLLECTIVE: it is collective over call->scope, and nonblocking if it has ARG_request.
  void (*collective)(Call *call);
  // From buffer_check, for a buffer that is not empty and lies in valid memory. False if it raised a finding.
  bool (*buffer)(Call *call, const Buffer *buffer, bool written);
  // Likewise for any other memory that an argument points to: an 8-byte output, or a longer array or status.
  bool (*array)(Call *call, Name name, Range range, bool written);
  void (*entered)(Call *call);                           // before the arguments are checked
  void (*received)(const Buffer *buffer, int64_t bytes); // from buffer_received
} Observer;

// For each hook, the observers that have it, by rising order.
enum { MAX_OBSERVERS = 15, HOOK_SLOTS = sizeof(Observer) / sizeof(void *) };
typedef struct {
  int count;
  const Observer *members[MAX_OBSERVERS];
} Audience;
extern Audience audiences[HOOK_SLOTS];

#define AUDIENCE(hook) (audiences[offsetof(Observer, hook) / sizeof(void *)])
#define NOTIFY(hook, ...) \
  for (int each = 0; each < AUDIENCE(hook).count; each++) AUDIENCE(hook).members[each]->hook(__VA_ARGS__)
#define NOTIFY_BACKWARDS(hook, ...) \
  for (int each = AUDIENCE(hook).count; each-- > 0;) AUDIENCE(hook).members[each]->hook(__VA_ARGS__)

void observer_add(const Observer *observer);
#define OBSERVER(name, ...) \
  static Observer name##_observer; \
  __attribute__((constructor)) static void add_##name##_observer(void) { observer_add(&name##_observer); } \
  static Observer name##_observer = {__VA_ARGS__}

typedef struct {
  int rank, size;     // in MPI_COMM_WORLD
  int tag_limit;      // MPI_TAG_UB
  bool concurrent;    // several threads may be in MPI at once
  bool has_leftovers; // MPI is ending with a request or a window, whose memory the library still holds
} World;
extern World world;
