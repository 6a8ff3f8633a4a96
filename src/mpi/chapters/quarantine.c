#include "mpi/chapters/quarantine.h"
#include "base/table.h"
#include "mpi/deadlock/wait.h"
#include <stdlib.h>

enum { QUARANTINE_LENGTH = 16, PLACEHOLDERS_PER_SITE = 32, MALLOC_TRIES = 16 };
// MPICH has about 2,000 context ids, of which each communicator, window and file takes one or a few.
enum { MANY_CONTEXTS = 256 };
static const bool HANDLES_ARE_POINTERS = sizeof(MPI_Comm) == sizeof(void *);

typedef struct {
  Word object;      // the library's; 0 for none
  MPI_Request send; // of a message
  void *memory;     // where the freed object lay
} Item;

typedef struct {
  Item items[QUARANTINE_LENGTH];
  size_t oldest;
  size_t object_size; // of the heap block that such a handle points to; 0 if it is no pointer
} Quarantine;

typedef struct {
  Keyed by_stack;
  unsigned placeholders;
} FreeingSite;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static Quarantine quarantines[HANDLE_KIND_COUNT];
static Table sites;
static bool datatypes_have_attributes;
static MPI_Comm alone; // a copy of MPI_COMM_SELF without its attributes and its error handler; 0 until needed

static void release(HandleKind kind, Item item) {
  free(item.memory);
  if (!item.object) return;
  switch (kind) {
  case HANDLE_COMM: REAL(MPI_Comm_free)(&(MPI_Comm){(MPI_Comm)item.object}); break;
  case HANDLE_WIN: REAL(MPI_Win_free)(&(MPI_Win){(MPI_Win)item.object}); break;
  case HANDLE_GROUP: REAL(MPI_Group_free)(&(MPI_Group){(MPI_Group)item.object}); break;
  case HANDLE_DATATYPE: REAL(MPI_Type_free)(&(MPI_Datatype){(MPI_Datatype)item.object}); break;
  case HANDLE_OP: REAL(MPI_Op_free)(&(MPI_Op){(MPI_Op)item.object}); break;
  case HANDLE_INFO: REAL(MPI_Info_free)(&(MPI_Info){(MPI_Info)item.object}); break;
  default:
    CHECK(kind == HANDLE_MESSAGE);
    REAL(MPI_Mrecv)(NULL, 0, MPI_BYTE, &(MPI_Message){(MPI_Message)item.object}, MPI_STATUS_IGNORE);
    REAL(MPI_Wait)(&item.send, MPI_STATUS_IGNORE);
  }
}

static void replace_oldest(HandleKind kind, Item item) {
  Quarantine *quarantine = &quarantines[kind];
  lock_acquire(&lock);
  Item oldest = quarantine->items[quarantine->oldest];
  quarantine->items[quarantine->oldest] = item;
  quarantine->oldest = (quarantine->oldest + 1) % QUARANTINE_LENGTH;
  lock_release(&lock);
  release(kind, oldest);
}

static void empty(HandleKind kind) {
  for (int i = 0; i < QUARANTINE_LENGTH; i++) replace_oldest(kind, (Item){0});
}

static void give_back_contexts(void) {
  MPI_Comm comm = __atomic_exchange_n(&alone, 0, __ATOMIC_RELAXED);
  if (!comm) return;
  empty(HANDLE_MESSAGE);
  empty(HANDLE_WIN);
  empty(HANDLE_COMM);
  REAL(MPI_Comm_free)(&comm);
}

static bool contexts_are_scarce(void) {
  return handles_live(HANDLE_COMM) + handles_live(HANDLE_WIN) + handles_live(HANDLE_FILE) > MANY_CONTEXTS;
}

void quarantine_note_made(Call *call, const Handle *made) {
  size_t *size = &quarantines[made->kind].object_size;
  if (!*size && (HANDLES_ARE_POINTERS ? made->kind != HANDLE_KEYVAL : made->kind == HANDLE_FILE)) {
    Place place = rs_place_of((uintptr_t)made->value, &call->site);
    if (place.kind == PLACE_HEAP && place.start == (uint64_t)made->value) *size = place.size;
  }
  if (made->kind <= HANDLE_FILE && contexts_are_scarce()) give_back_contexts();
}

void quarantine_empty(void) {
  give_back_contexts();
  for (HandleKind kind = 0; kind < HANDLE_KIND_COUNT; kind++) empty(kind);
}

// ---- Freeing later ----

// Each of these functions has just the one argument.
static Handle *freed_by(const Call *call) { return call->handles[0]; }

int free_later(Call *call) {
  const Handle *handle = freed_by(call);
  bool has_callbacks = handle->kind == HANDLE_DATATYPE && __atomic_load_n(&datatypes_have_attributes, __ATOMIC_RELAXED);
  if (!handle->made || handle->is_freed || !library_is_usable()) return call_real(call);
  if (has_callbacks) {
    int code = call_real(call);
    if (code == MPI_SUCCESS) add_placeholder(call);
    return code;
  }
  replace_oldest(handle->kind, (Item){.object = handle->value});
  if (HANDLES_ARE_POINTERS) *(Word *)call->args[0] = handle_null(handle->kind);
  else *(int *)call->args[0] = (int)handle_null(handle->kind);
  return MPI_SUCCESS;
}

// A type in quarantine would also keep alive those that it was built from.
void free_datatypes_at_once(Call *call __attribute__((unused))) {
  if (!__atomic_exchange_n(&datatypes_have_attributes, true, __ATOMIC_RELAXED)) empty(HANDLE_DATATYPE);
}

// ---- Placeholders. Libraries hand out the value that was freed last, or the lowest that is free. ----

static void *take_memory(Word address, size_t size) {
  void *others[MALLOC_TRIES], *taken = NULL;
  int count = 0;
  while (size && !taken && count < MALLOC_TRIES) {
    void *block = malloc(size);
    if ((Word)block == address) taken = block;
    else others[count++] = block;
  }
  while (count) free(others[--count]);
  return taken;
}

// Making a communicator or a window takes as long as many messages, so a loop gets placeholders in its first rounds
// only. The library agrees on one new context at a time, so a pending agreement with other ranks could hold this one
// up.
static bool may_use_context(Call *call) {
  if (world.phase != PHASE_RUNNING || world.is_closed || call->outer || contexts_are_scarce()) return false;
  StackId stack = call_stack(call);
  lock_acquire(&lock);
  FreeingSite *site = table_find(&sites, stack, 0);
  if (!site) site = table_add_new(&sites, sizeof *site, stack, 0);
  bool has_budget = site->placeholders < PLACEHOLDERS_PER_SITE;
  site->placeholders += has_budget;
  lock_release(&lock);
  return has_budget && !wait_has_duplications() && (!world.concurrent || rs_program_threads(NULL, 0) == 1);
}

static bool has_own_communicator(void) {
  if (!alone && REAL(MPI_Comm_split)(MPI_COMM_SELF, 0, 0, &alone) == MPI_SUCCESS)
    REAL(MPI_Comm_set_errhandler)(alone, MPI_ERRORS_RETURN);
  return alone;
}

static Word make_placeholder(Call *call, HandleKind kind) {
  MPI_Datatype type;
  MPI_Comm comm;
  MPI_Win win;
  if (kind == HANDLE_DATATYPE) return REAL(MPI_Type_contiguous)(0, MPI_BYTE, &type) == MPI_SUCCESS ? (Word)type : 0;
  if (kind == HANDLE_FILE || !may_use_context(call)) return 0;
  if (kind == HANDLE_COMM && !alone) return has_own_communicator(), 0; // that one has taken the value
  if (!has_own_communicator()) return 0;
  if (kind == HANDLE_COMM) return REAL(MPI_Comm_dup)(alone, &comm) == MPI_SUCCESS ? (Word)comm : 0;
  void *base;
  return REAL(MPI_Win_allocate)(0, 1, MPI_INFO_NULL, alone, (void *)&base, &win) == MPI_SUCCESS ? (Word)win : 0;
}

// A pointer needs only its memory. The object keeps an integer handle, as Fortran has, from being used again.
void add_placeholder(Call *call) {
  HandleKind kind = call->contract->parameters[0].kind;
  if (world.is_closed) return;
  Item item = {.memory = take_memory(freed_by(call)->value, quarantines[kind].object_size)};
  item.object = make_placeholder(call, kind);
  if (item.memory || item.object) replace_oldest(kind, item);
}

void add_message_placeholder(Call *call) {
  if (!may_use_context(call) || !has_own_communicator()) return;
  Item item = {0};
  MPI_Message message;
  REAL(MPI_Isend)(NULL, 0, MPI_BYTE, 0, 0, alone, &item.send);
  REAL(MPI_Mprobe)(0, 0, alone, &message, MPI_STATUS_IGNORE);
  item.object = (Word)message;
  replace_oldest(HANDLE_MESSAGE, item);
}
