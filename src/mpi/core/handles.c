// The life of a handle's record. While the handle is live, one reference is the program's; when the last reference
// goes, the modules' state goes. The bare record lasts until both that has happened and its value is reused.
#include "mpi/core/events.h"
#include "mpi/core/handle_table.h"
#include <limits.h>

// Each time that the library handed the value out, newest first.
struct Creation {
  Creation *earlier;
  const char *function;
  StackId stack;
  Word variable; // where the handle was stored
};

enum { CREATIONS_SEARCHED = 16, MPICH_KIND_BITS = 0x3c000000, MPICH_STORAGE_SHIFT = 30 };

#if !LIBRARY_HAS_SESSIONS
#define MPI_SESSION_NULL NULL
#endif

static const struct {
  const char *noun, *null_name, *freed_by;
  Word null;
  size_t size;
} kinds[HANDLE_KIND_COUNT] = {
#define KIND(kind, noun, null, freed_by) \
  [HANDLE_##kind] = {noun, #null, freed_by, (Word)(null), sizeof(__typeof__(null))}
    KIND(COMM, "communicator", MPI_COMM_NULL, "MPI_Comm_free"),
    KIND(WIN, "window", MPI_WIN_NULL, "MPI_Win_free"),
    KIND(FILE, "file", MPI_FILE_NULL, "MPI_File_close"),
    KIND(GROUP, "group", MPI_GROUP_NULL, "MPI_Group_free"),
    KIND(SESSION, "session", MPI_SESSION_NULL, "MPI_Session_finalize"),
    KIND(DATATYPE, "datatype", MPI_DATATYPE_NULL, "MPI_Type_free"),
    KIND(OP, "reduction op", MPI_OP_NULL, "MPI_Op_free"),
    KIND(INFO, "info object", MPI_INFO_NULL, "MPI_Info_free"),
    KIND(ERRHANDLER, "error handler", MPI_ERRHANDLER_NULL, "MPI_Errhandler_free"),
    KIND(KEYVAL, "attribute key", MPI_KEYVAL_INVALID, "MPI_Comm_free_keyval or its twin for types or windows"),
    KIND(REQUEST, "request", MPI_REQUEST_NULL, "MPI_Request_free"),
    KIND(MESSAGE, "message", MPI_MESSAGE_NULL, "MPI_Mrecv"),
#undef KIND
};

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static size_t live[HANDLE_KIND_COUNT];

const char *handle_noun(HandleKind kind) { return kinds[kind].noun; }
Word handle_null(HandleKind kind) { return kinds[kind].null; }
size_t handles_live(HandleKind kind) { return __atomic_load_n(&live[kind], __ATOMIC_RELAXED); }

static void let_go(Handle *handle) {
  if (count_add(&handle->keepers, -1) == 0) rs_private_free(handle);
}

Handle *handle_hold(Handle *handle) {
  if (count_add(&handle->references, 1) == 1) count_add(&handle->keepers, 1);
  return handle;
}

void handle_drop(Handle *handle) {
  if (LIKELY(count_add(&handle->references, -1) > 0)) return;
  on_handle_dropped(handle);
  let_go(handle);
}

// The caller holds the lock.
static Handle *new_record(HandleKind kind, Word value) {
  static uint64_t records;
  Handle *handle = NEW(Handle, 1);
  *handle = (Handle){.kind = kind, .value = value, .serial = ++records, .keepers = 1};
  Handle *replaced = handle_table_put(handle_hold(handle));
  if (replaced) let_go(replaced);
  return handle;
}

static void measure(Handle *handle, const Handle *parent) {
  if (parent) {
    handle->rank = parent->rank, handle->size = parent->size;
    handle->peers = parent->peers, handle->is_inter = parent->is_inter;
  } else if (handle->kind == HANDLE_COMM) {
    MPI_Comm comm = (MPI_Comm)handle->value;
    int is_inter = 0;
    REAL(MPI_Comm_rank)(comm, &handle->rank);
    REAL(MPI_Comm_size)(comm, &handle->size);
    REAL(MPI_Comm_test_inter)(comm, &is_inter);
    handle->is_inter = is_inter;
    handle->peers = handle->size;
    if (is_inter) REAL(MPI_Comm_remote_size)(comm, &handle->peers);
  } else if (handle->kind == HANDLE_GROUP) {
    REAL(MPI_Group_rank)((MPI_Group)handle->value, &handle->rank);
    REAL(MPI_Group_size)((MPI_Group)handle->value, &handle->size);
    handle->peers = handle->size;
  }
}

Handle *handle_adopt(HandleKind kind, Word value, const char *constant) {
  lock_acquire(&lock);
  Handle *handle = handle_find(kind, value);
  bool is_new = !handle || handle->is_freed;
  if (is_new) handle = new_record(kind, value);
  if (!handle->constant) handle->constant = constant;
  lock_release(&lock);
  if (library_is_usable()) measure(handle, NULL);
  return handle;
}

// The argument through which the call stores or frees a handle.
static Word variable_of(const Call *call, Role role) {
  for (unsigned i = 0; i < call->contract->parameter_count; i++)
    if (call->contract->parameters[i].role == role) return call->args[call->contract->parameters[i].position];
  return 0;
}

// The caller holds the lock.
static unsigned session_of_new(const Call *call, HandleKind kind) {
  static unsigned sessions;
  if (kind == HANDLE_SESSION) return ++sessions;
  for (unsigned i = 0; sessions && kind < HANDLE_SESSION && i < call->contract->parameter_count; i++) {
    const Parameter *parameter = &call->contract->parameters[i];
    const Handle *from = parameter->role == ROLE_HANDLE ? call->handles[parameter->position] : NULL;
    if (from && from->session) return from->session;
  }
  return 0;
}

Handle *handle_made(Call *call, HandleKind kind, Word value) {
  if (value == kinds[kind].null) return NULL;
  Creation creation = {.function = call_name(call), .stack = call_stack(call), .variable = variable_of(call, ROLE_NEW)};
  lock_acquire(&lock);
  Handle *handle = handle_find(kind, value);
  bool is_new = !handle || handle->is_freed || handle->is_dying;
  if (is_new) {
    handle = new_record(kind, value);
    handle->made = creation.stack;
    handle->made_by = creation.function;
    handle->session = session_of_new(call, kind);
    live[kind]++;
  }
  if (!handle->constant) {
    creation.earlier = handle->creations;
    *(handle->creations = NEW(Creation, 1)) = creation;
  }
  lock_release(&lock);
  if (!is_new || kind >= HANDLE_REQUEST) return handle;
  bool like_parent = kind == HANDLE_WIN || kind == HANDLE_FILE || has_arg(call, ARG_request);
  measure(handle, like_parent ? call->scope : NULL);
  if (!world.is_closed) on_handle_made(call, handle);
  return handle;
}

static bool has_one_holder(const Handle *handle) {
  return !handle->constant && !handle->is_freed && !(handle->creations && handle->creations->earlier);
}

void handle_freeing(Handle *handle) {
  handle_hold(handle);
  if (has_one_holder(handle)) handle->is_dying = true;
}

// Of several creations, the one that filled the same variable is most likely the one that ends.
static void end_creation(Handle *handle, Word variable) {
  Creation **link = &handle->creations;
  for (int tried = 0; *link && (*link)->variable != variable && tried < CREATIONS_SEARCHED; tried++)
    link = &(*link)->earlier;
  if (!*link || (*link)->variable != variable) link = &handle->creations;
  Creation *ended = *link;
  if (ended) *link = ended->earlier;
  rs_private_free(ended);
}

void handle_freed(Call *call, Handle *handle) {
  if (handle->constant) return;
  StackId stack = call_stack(call);
  lock_acquire(&lock);
  bool was_last = has_one_holder(handle);
  end_creation(handle, variable_of(call, ROLE_FREE));
  if (was_last) handle->is_freed = true, handle->freed = stack;
  if (was_last && handle->made_by) live[handle->kind]--;
  lock_release(&lock);
  if (was_last) handle_drop(handle);
}

void handle_relate(Finding *finding, const Handle *handle) {
  if (handle->made)
    rs_relate(finding, (Related){.label = LABEL_HANDLE_MADE, .stack = handle->made, .text = handle->made_by});
  if (handle->freed) rs_relate(finding, (Related){.label = LABEL_HANDLE_FREED, .stack = handle->freed});
}

// Whether a value that no checked call made can be a handle all the same: a constant of this MPI alone, or the work
// of a binding that went round the C functions.
static bool is_plausible(const Call *call, HandleKind kind, Word value) {
  Word null = kinds[kind].null;
  if (kind == HANDLE_KEYVAL) return true;
  // MPICH's integers carry their kind, and how they are stored.
  if (kinds[kind].size == sizeof(int))
    return (value & MPICH_KIND_BITS) == (null & MPICH_KIND_BITS) && (uint32_t)value >> MPICH_STORAGE_SHIFT == 1;
  // The standard ABI's constants are small numbers, and those of one kind lie together.
  if (LIBRARY_HAS_STANDARD_ABI) return kind == HANDLE_DATATYPE && value >> CHAR_BIT == null >> CHAR_BIT;
  // Open MPI's objects, the null ones too, begin with a pointer to their class.
  Range head = {(uintptr_t)value, sizeof(void *)};
  return null && value && rs_addressable_prefix(head, false, &call->site) == head.size &&
         *(void **)value == *(void **)null;
}

static const Handle *record_of_other_kind(HandleKind kind, Word value) {
  for (HandleKind other = 0; other < HANDLE_KIND_COUNT; other++) {
    const Handle *handle = other == kind || other == HANDLE_KEYVAL ? NULL : handle_find(other, value);
    if (handle && !handle->is_freed) return handle;
  }
  return NULL;
}

static Handle *judge_unusable(Call *call, Name name, HandleKind kind, Word value, Handle *handle) {
  Finding finding = {.numbers = {kinds[kind].size == sizeof(int) ? (uint32_t)value : value},
                     .texts = {[1] = argument_names[name], kinds[kind].noun}};
  if (value == kinds[kind].null) {
    finding.fault = FAULT_NULL_HANDLE;
    finding.texts[3] = kinds[kind].null_name;
    call_raise_recoverable(call, &finding);
    return NULL;
  }
  // A key lasts as long as its attributes, and a callback may be given an object that only the library still holds.
  if (handle && (kind == HANDLE_KEYVAL || call->outer)) return handle;
  if (!handle && is_plausible(call, kind, value)) {
    handle = handle_adopt(kind, value, NULL);
    on_handle_adopted(handle);
    return handle;
  }
  const Handle *known = handle ? handle : record_of_other_kind(kind, value);
  finding.fault = handle ? FAULT_FREED_HANDLE : known ? FAULT_WRONG_HANDLE : FAULT_INVALID_HANDLE;
  if (known) {
    finding.texts[3] = known->constant ? known->constant : kinds[known->kind].noun;
    handle_relate(&finding, known);
  }
  if (handle) call_raise_fatal(call, &finding);
  else call_raise_recoverable(call, &finding);
  return NULL;
}

Handle *handle_check(Call *call, Name name, HandleKind kind, Word value) {
  Handle *handle = handle_find(kind, value);
  return handle && !handle->is_freed ? handle : judge_unusable(call, name, kind, value, handle);
}

static void report_leaks_of(Handle *handle) {
  for (const Creation *creation = handle->creations; creation; creation = creation->earlier)
    rs_raise(&(Finding){.fault = FAULT_HANDLE_LEAKED,
                        .stack = creation->stack,
                        .texts = {creation->function, kinds[handle->kind].noun, kinds[handle->kind].freed_by}});
}

void handles_report_leaks(HandleKind first, HandleKind end) {
  lock_acquire(&lock);
  for (HandleKind kind = first; kind < end; kind++) handle_table_visit(kind, report_leaks_of);
  lock_release(&lock);
}

void handles_start(void) {
#define CONSTANT(kind, name) handle_adopt(HANDLE_##kind, (Word)(name), #name);
#include "mpi/core/constants.def"
#undef CONSTANT
}
