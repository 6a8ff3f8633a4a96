#include "mpi/chapters/files.h"
#include "mpi/buffers/nans.h"
#include "mpi/buffers/undefined.h"
#include "mpi/collectives/consistency.h"
#include "mpi/datatypes/signature.h"
#include "mpi/requests/request.h"
#include <string.h>

typedef struct {
  Request request;
  Buffer filled; // empty for a write
  Link in_file;
  bool is_pending;
  uint64_t context, sequence; // of its consistency check, if it is collective
} Transfer;

typedef struct File {
  bool converts; // its data representation is not the native one, so a status may count bytes of the file
  int mode;
  Datatype *etype; // of its view, held; NULL for the first view, of bytes
  StackId viewed;
  List transfers; // those that are pending; the channel's lock guards it
  const char *split_by;
  StackId split_at;
  Owned *owned;
  Buffer filled;
} File;

static File *file_of(Handle *handle) {
  if (!handle->file) handle->file = NEW(File, 1);
  return handle->file;
}

void file_free(File *file) {
  if (!file) return;
  ownership_release(&file->owned, NULL);
  datatype_drop(file->filled.type);
  datatype_drop(file->etype);
  rs_private_free(file);
}

// ---- Modes and views ----

void note_mode(Call *call) {
  Handle *handle = arg_handle(call, ARG_fh);
  if (handle) file_of(handle)->mode = (int)arg(call, ARG_amode);
}

void note_view(Call *call) {
  File *file = file_of(call->scope);
  file->converts = strcasecmp(arg_pointer(call, ARG_datarep), "native") != 0;
  datatype_drop(file->etype);
  file->etype = datatype_hold(arg_handle(call, ARG_etype)->type);
  file->viewed = call_stack(call);
}

// Programs use every one-byte type for raw bytes, which fit any view.
static bool is_raw(const Datatype *type) { return !type->size || (type->uniform && type->uniform->size == 1); }

static void check_made_of(Call *call, const Buffer *data, const Datatype *etype, StackId viewed) {
  if (!etype || !buffer_bytes(data) || is_raw(etype) || is_raw(data->type)) return;
  int64_t enough = buffer_bytes(data) / etype->size + 1;
  if (signature_match(signature_of(data->type, data->count), etype, enough) == SIGNATURES_MATCH) return;
  Description given = datatype_describe(data->type, data->count), unit = datatype_describe(etype, 1);
  RAISE(call, VIEW_TYPES_DIFFER, .texts = {[1] = argument_names[data->name], given.text, unit.text},
        .related = {{viewed ? LABEL_VIEW_SET : LABEL_NONE, viewed}});
}

// A program that has its errors returned may be provoking one.
static unsigned as_invalid_value(const Call *call) { return errors_are_fatal(call->scope) ? 0 : FINDING_AS_WARNING; }

typedef struct {
  bool may_overlap;
  int64_t floor, fallen_to;
  int runs_left;
} Ascent;

static bool run_ascends(Range run, void *context) {
  Ascent *ascent = context;
  ascent->fallen_to = (int64_t)run.start;
  if (ascent->fallen_to < ascent->floor) return false;
  ascent->floor = (int64_t)(run.start + (ascent->may_overlap ? 0 : run.size));
  return --ascent->runs_left > 0;
}

void check_view(Call *call) {
  enum { RUNS_CHECKED = 1 << 16 };
  Buffer tile = {.count = 1, .type = arg_handle(call, ARG_filetype)->type, .name = ARG_filetype};
  Ascent ascent = {.may_overlap = file_of(call->scope)->mode & MPI_MODE_RDONLY, .runs_left = RUNS_CHECKED};
  if (!datatype_each_run(tile.type, 1, 0, run_ascends, &ascent) && ascent.runs_left)
    RAISE(call, VIEW_DESCENDS, .flags = as_invalid_value(call), .numbers = {ascent.fallen_to, ascent.floor});
  else check_made_of(call, &tile, arg_handle(call, ARG_etype)->type, 0);
}

// The library returns an error for the wrong mode, but few programs look at what a file call returns.
void check_file_access(Call *call) {
  const File *file = file_of(call->scope);
  bool is_read = parameter_of(call, ARG_buf)->role == ROLE_RECV_BUFFER;
  Buffer data = call_buffer(call, ARG_buf);
  if (call->reported || !buffer_bytes(&data)) return;
  if (UNLIKELY(rs_nans_exist) && !is_read) buffer_nans_reach(&data, SINK_FILE, call);
  if (!(file->mode & (is_read ? MPI_MODE_WRONLY : MPI_MODE_RDONLY))) {
    check_made_of(call, &data, file->etype, file->viewed);
    return;
  }
  // Not rejected: ranks with nothing to move still take part in a collective access, and wait for this one.
  Finding finding = {.fault = FAULT_WRONG_FILE_MODE,
                     .flags = as_invalid_value(call),
                     .texts = {[1] = is_read ? "MPI_MODE_WRONLY" : "MPI_MODE_RDONLY"}};
  handle_relate(&finding, call->scope);
  call_raise(call, &finding);
}

// ---- Transfers ----

// What lies past the end of the file stays as it was.
int read_file(Call *call) {
  MPI_Status own = {0};
  if (arg_pointer(call, ARG_status) == MPI_STATUS_IGNORE) set_arg(call, ARG_status, (Word)&own);
  int code = call_real(call);
  Buffer buffer = call_buffer(call, ARG_buf);
  const File *file = call->scope->file;
  MPI_Count bytes = MPI_UNDEFINED;
  if (code == MPI_SUCCESS && !(file && file->converts))
    REAL(MPI_Get_elements_x)(arg_pointer(call, ARG_status), MPI_BYTE, &bytes);
  buffer_received(&buffer, bytes < 0 ? buffer_bytes(&buffer) : bytes, (Undefined){0});
  return code;
}

// Returns the buffer, held, if the library will fill it.
static Buffer take_buffer(Owned **owned, Call *call) {
  Buffer buffer = call_buffer(call, ARG_buf);
  bool is_read = parameter_of(call, ARG_buf)->role == ROLE_RECV_BUFFER;
  ownership_take(owned, call, &buffer, is_read ? ACCESS_WRITE : ACCESS_READ);
  if (!is_read) return (Buffer){0};
  datatype_hold(buffer.type);
  return buffer;
}

static void end_transfer(Transfer *transfer) {
  channel_lock();
  if (transfer->is_pending) list_remove(&file_of(transfer->request.scope)->transfers, &transfer->in_file);
  transfer->is_pending = false;
  channel_unlock();
}

static void complete_transfer(Request *request, Call *call, const MPI_Status *status, bool intact) {
  (void)call, (void)status; // not every library fills in the count of a nonblocking read
  end_transfer((Transfer *)request);
  if (intact) buffer_mark_defined(&((Transfer *)request)->filled);
}

static void destroy_transfer(Request *request) {
  end_transfer((Transfer *)request);
  datatype_drop(((Transfer *)request)->filled.type);
}

static void describe_transfer(Request *request, Dependencies *dependencies, bool added __attribute__((unused))) {
  const Transfer *transfer = (Transfer *)request;
  if (transfer->context) consistency_describe_call(transfer->context, transfer->sequence, dependencies);
}

int start_transfer(Call *call) {
  static const RequestKind kind = {.may_be_freed = true,
                                   .may_be_cancelled = true,
                                   .is_opaque = true,
                                   .describe = describe_transfer,
                                   .completed = complete_transfer,
                                   .destroy = destroy_transfer};
  Transfer *transfer = (Transfer *)request_new(call, &kind, sizeof(Transfer));
  transfer->filled = take_buffer(&transfer->request.owned, call);
  transfer->is_pending = true;
  const CollectiveContext *context = call_is(call, TRAIT_COLLECTIVE) ? context_of(call->scope) : NULL;
  if (context) transfer->context = context->id, transfer->sequence = context->calls - 1;
  channel_lock();
  list_append(&file_of(call->scope)->transfers, &transfer->in_file);
  channel_unlock();
  return request_issue(call, &transfer->request, call_real(call));
}

void check_no_transfers(Call *call) {
  channel_lock();
  const Link *first = file_of(call->scope)->transfers.first;
  const Request *request = first ? &RECORD_OF(first, Transfer, in_file)->request : NULL;
  if (request)
    RAISE(call, TRANSFER_PENDING, .texts = {[1] = request->made_by},
          .related = {{LABEL_REQUEST_MADE, request->made, .text = request->made_by}});
  channel_unlock();
}

// ---- Split collectives ----

void check_no_split(Call *call) {
  const File *file = call->scope->file;
  if (file && file->split_by)
    RAISE(call, SPLIT_ALREADY_BEGUN,
          .related = {{.label = LABEL_SPLIT_BEGUN, .stack = file->split_at, .text = file->split_by}});
}

void check_split_begun(Call *call) {
  const char *begun = file_of(call->scope)->split_by;
  if (!begun || strncmp(begun, call_name(call), strlen(call_name(call)) - strlen("end")) != 0)
    RAISE_RECOVERABLE(call, SPLIT_NOT_BEGUN);
}

int begin_split(Call *call) {
  File *file = file_of(call->scope);
  int code = call_real(call);
  if (code != MPI_SUCCESS || file->split_by) return code;
  file->split_by = call_name(call);
  file->split_at = call_stack(call);
  file->filled = take_buffer(&file->owned, call);
  return code;
}

int end_split(Call *call) {
  File *file = file_of(call->scope);
  int code = call_real(call);
  if (ownership_release(&file->owned, call)) buffer_mark_defined(&file->filled);
  datatype_drop(file->filled.type);
  file->filled = (Buffer){0};
  file->split_by = NULL;
  return code;
}
