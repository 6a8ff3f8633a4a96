// handles.h: a record for each handle that the program holds. Any thread may call; finding one takes no lock.
// A freed handle's record stays until the library reuses the value, which chapters/quarantine.h puts off.
#pragma once
#include "mpi/core/call.h"

typedef enum {
  HANDLE_COMM,
  HANDLE_WIN,
  HANDLE_FILE,
  HANDLE_GROUP,
  HANDLE_SESSION,
  HANDLE_DATATYPE,
  HANDLE_OP,
  HANDLE_INFO,
  HANDLE_ERRHANDLER,
  HANDLE_KEYVAL,
  HANDLE_REQUEST, // requests and messages are recorded, and their leaks reported, by requests/ and p2p/
  HANDLE_MESSAGE,
  HANDLE_KIND_COUNT
} HandleKind;

typedef struct Creation Creation;

struct Handle {
  HandleKind kind;
  Word value;
  uint64_t serial;      // unlike the value and the address, never used again
  const char *constant; // "MPI_COMM_WORLD" for a predefined handle, else NULL
  const char *made_by;  // the function; NULL for a handle whose making was not seen
  StackId made, freed;
  bool is_freed;
  unsigned session; // the one that it is or derives from, counted from 1; 0 for none
  // Communicators; windows and files have those of their communicator; groups have rank and size.
  int rank, size;
  int peers; // how many ranks a message can name: the remote size of an intercommunicator, else `size`
  bool is_inter;
  // What the folders above keep, until on_handle_dropped.
  Datatype *type; // once committed
  struct Communicator *communicator;
  struct CollectiveContext *collectives;
  struct SendSpace *send_space;
  struct Window *window;
  struct File *file;
  // Private to handles.c.
  int references;
  int keepers;   // of the memory: the table, and all references together
  bool is_dying; // its last creation is being freed, so the library may hand the value to another thread
  Creation *creations;
};

Handle *handle_find(HandleKind kind, Word value); // live or freed; NULL if never seen
// As the role HANDLE does: the live record, or NULL after rejecting a null, freed or invalid handle.
Handle *handle_check(Call *call, Name name, HandleKind kind, Word value);
// As the roles NEW and FREE do. A live value that is handed out again gets one more creation on the same record.
Handle *handle_made(Call *call, HandleKind kind, Word value);
void handle_freed(Call *call, Handle *handle);
// For a handle that the program need not free. `constant` is its name, if it has one.
Handle *handle_adopt(HandleKind kind, Word value, const char *constant);
Word handle_null(HandleKind kind);
size_t handles_live(HandleKind kind); // that the program has made and not freed

// Keeps the record, not the library's object, past the program's freeing it.
Handle *handle_hold(Handle *handle);
void handle_drop(Handle *handle);

void handle_relate(Finding *finding, const Handle *handle); // where it was made and freed
const char *handle_noun(HandleKind kind);                   // "communicator"

// ---- For dispatch/ ----

void handles_start(void);
void handle_freeing(Handle *handle); // holds it, before the library frees it
void handles_report_leaks(HandleKind first, HandleKind end);
