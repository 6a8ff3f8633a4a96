// Findings about a call, and what becomes of the errors that the library itself finds.
#include "mpi/core/errors.h"
#include "mpi/core/handles.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool job_is_ending;
THREAD_LOCAL int error_passed_on;
static MPI_Errhandler catchers[HANDLE_FILE + 1]; // by the kind of object

void job_end(void) {
  job_is_ending = true;
  fflush(NULL); // what the program printed before it went wrong
  rs_end_job(END_JOB_FAULT, EXIT_FINDINGS);
  if (world.phase == PHASE_RUNNING) REAL(MPI_Abort)(MPI_COMM_WORLD, EXIT_FINDINGS);
  _exit(EXIT_FINDINGS);
}

static void limit_time(uint32_t seconds) {
  uint32_t verdict;
  rs_ask(RECORD_TIME_LIMIT, &(TimeLimitRecord){seconds}, sizeof(TimeLimitRecord), &verdict, sizeof verdict);
}

int call_real_within(Call *call, uint32_t seconds) {
  fflush(stdout);
  limit_time(seconds);
  int code = call_real(call);
  limit_time(0);
  return code;
}

static bool is_fatal(MPI_Errhandler handler) {
#ifdef MPI_ERRORS_ABORT
  if (handler == MPI_ERRORS_ABORT) return true;
#endif
  return handler == MPI_ERRORS_ARE_FATAL || handler == catchers[HANDLE_COMM] || handler == catchers[HANDLE_WIN] ||
         handler == catchers[HANDLE_FILE];
}

static bool has_fatal_handler(HandleKind kind, Word object) {
  MPI_Errhandler handler;
  int code = kind == HANDLE_COMM  ? REAL(MPI_Comm_get_errhandler)((MPI_Comm)object, &handler)
             : kind == HANDLE_WIN ? REAL(MPI_Win_get_errhandler)((MPI_Win)object, &handler)
                                  : REAL(MPI_File_get_errhandler)((MPI_File)object, &handler);
  if (code != MPI_SUCCESS) return true;
  bool fatal = is_fatal(handler);
  REAL(MPI_Errhandler_free)(&handler);
  return fatal;
}

bool errors_are_fatal(const Handle *scope) {
  if (scope && scope->kind <= HANDLE_FILE) return has_fatal_handler(scope->kind, scope->value);
  if (scope && scope->kind == HANDLE_SESSION) return false;
  if (world.phase != PHASE_RUNNING) return true;
  // Errors that belong to no object go to MPI_COMM_WORLD before MPI 4, and to MPI_COMM_SELF since.
  return has_fatal_handler(HANDLE_COMM, (Word)MPI_COMM_WORLD) &&
         (!LIBRARY_HAS_SESSIONS || has_fatal_handler(HANDLE_COMM, (Word)MPI_COMM_SELF));
}

static bool call_errors_are_fatal(const Call *call) {
  if (call_is(call, TRAIT_RETURNS_ERRORS)) return false;
  bool has_file = call->scope && call->scope->kind == HANDLE_FILE;
  if (!has_file && (has_arg(call, ARG_fh) || has_arg(call, ARG_filename)))
    return has_fatal_handler(HANDLE_FILE, (Word)MPI_FILE_NULL);
  return errors_are_fatal(call->scope);
}

// ---- Findings ----

void call_raise(Call *call, Finding *finding) {
  if (!finding->stack) finding->stack = call_stack(call);
  if (!finding->texts[0]) finding->texts[0] = call_name(call);
  finding->site = call->site;
  call->reported = true;
  rs_raise(finding);
}

static void refuse(Call *call, Finding *finding, unsigned flags_if_survived) {
  bool fatal = call_errors_are_fatal(call);
  finding->flags |= fatal ? FINDING_ENDS_JOB : flags_if_survived;
  if (!call->has_bad_argument) call_raise(call, finding);
  if (fatal) job_end();
  call->rejected = true;
}

void call_raise_recoverable(Call *call, Finding *finding) { refuse(call, finding, FINDING_AS_WARNING); }
void call_raise_fatal(Call *call, Finding *finding) { refuse(call, finding, 0); }

// ---- Errors that the library finds ----

// FAULT_LIBRARY_FAILED is for what need not be the program's fault, such as a missing file.
static Fault fault_of_error(const Call *call, int code) {
  int error_class = MPI_ERR_UNKNOWN;
  REAL(MPI_Error_class)(code, &error_class);
  switch (error_class) {
  case MPI_ERR_TRUNCATE: return FAULT_LIBRARY_TRUNCATED;
  case MPI_ERR_RMA_SYNC:
  case MPI_ERR_RMA_RANGE: return FAULT_LIBRARY_REFUSED_ACCESS;
  case MPI_ERR_COMM:
  case MPI_ERR_TYPE:
  case MPI_ERR_GROUP:
  case MPI_ERR_REQUEST:
  case MPI_ERR_KEYVAL: return FAULT_LIBRARY_REFUSED_HANDLE;
  // Open MPI also says this when it has no component that could make a window on the communicator.
  case MPI_ERR_WIN: return call && has_arg(call, ARG_comm) ? FAULT_LIBRARY_FAILED : FAULT_LIBRARY_REFUSED_HANDLE;
  case MPI_ERR_AMODE:
  case MPI_ERR_ARG:
  case MPI_ERR_ASSERT:
  case MPI_ERR_BUFFER:
  case MPI_ERR_COUNT:
  case MPI_ERR_DIMS:
  case MPI_ERR_DISP:
  case MPI_ERR_INFO_KEY:
  case MPI_ERR_INFO_VALUE:
  case MPI_ERR_LOCKTYPE:
  case MPI_ERR_OP:
  case MPI_ERR_RANK:
  case MPI_ERR_ROOT:
  case MPI_ERR_SIZE:
  case MPI_ERR_TAG:
  case MPI_ERR_TOPOLOGY: return FAULT_LIBRARY_REFUSED_ARGUMENT;
  default: return FAULT_LIBRARY_FAILED;
  }
}

// MPICH adds a stack of its own functions, with addresses; the last line says what was wrong.
static const char *error_text(int code, char text[MPI_MAX_ERROR_STRING]) {
  int length;
  if (REAL(MPI_Error_string)(code, text, &length) != MPI_SUCCESS) return "an unknown error";
  const char *last_line = strrchr(text, '\n'), *reason = last_line ? strstr(last_line, ": ") : NULL;
  return reason ? reason + strlen(": ") : text;
}

void errors_conclude(Call *call, int code) {
  bool fatal = call->fatal_error != MPI_SUCCESS;
  if (fatal) code = call->fatal_error;
  if (!call->reported && !call_is(call, TRAIT_ANY_TIME) && library_is_usable()) {
    char text[MPI_MAX_ERROR_STRING];
    Finding finding = {.fault = fault_of_error(call, code),
                       .flags = fatal ? FINDING_ENDS_JOB : FINDING_AS_WARNING,
                       .texts = {[1] = error_text(code, text)}};
    if (fatal || finding.fault != FAULT_LIBRARY_FAILED) call_raise(call, &finding);
  }
  if (!fatal) return;
  if (!call->reported) RAISE(call, LIBRARY_FAILED, .flags = FINDING_ENDS_JOB, .texts = {[1] = "a fatal error"});
  job_end();
}

// Returning lets the row's own function explain the error first.
static void note_fatal_error(int code) {
  Call *call = call_current();
  if (call) {
    if (!call->fatal_error) call->fatal_error = code == MPI_SUCCESS ? MPI_ERR_UNKNOWN : code;
    return;
  }
  char text[MPI_MAX_ERROR_STRING];
  Site site = SITE_OF_CALLER();
  rs_raise(&(Finding){.fault = fault_of_error(NULL, code),
                      .flags = FINDING_ENDS_JOB,
                      .stack = rs_stack_at(&site),
                      .texts = {"an MPI call", error_text(code, text)}});
  job_end();
}

// NOLINTBEGIN(readability-non-const-parameter): MPI fixes these types.
static void catch_on_comm(MPI_Comm *comm, int *code, ...) {
  // Newer MPICHs fall back on the handler of MPI_COMM_WORLD while MPI_COMM_SELF has none, which ours hides.
  const Call *call = call_current(); // NULL in one that was rejected
  bool has_no_object = *comm == MPI_COMM_SELF && !(call && call->scope && call->scope->kind == HANDLE_COMM);
  if (!has_no_object || errors_are_fatal(NULL)) {
    note_fatal_error(*code);
    return;
  }
  REAL(MPI_Comm_call_errhandler)(MPI_COMM_WORLD, *code);
  error_passed_on = *code;
}
static void catch_on_window(MPI_Win *window __attribute__((unused)), int *code, ...) { note_fatal_error(*code); }
static void catch_on_file(MPI_File *file __attribute__((unused)), int *code, ...) { note_fatal_error(*code); }
// NOLINTEND(readability-non-const-parameter)

void errors_start(void) {
  REAL(MPI_Comm_create_errhandler)(catch_on_comm, &catchers[HANDLE_COMM]);
  REAL(MPI_Win_create_errhandler)(catch_on_window, &catchers[HANDLE_WIN]);
  REAL(MPI_File_create_errhandler)(catch_on_file, &catchers[HANDLE_FILE]);
}

void catch_fatal_errors(MPI_Comm comm) {
  if (has_fatal_handler(HANDLE_COMM, (Word)comm)) REAL(MPI_Comm_set_errhandler)(comm, catchers[HANDLE_COMM]);
}

void catch_errors_of(Handle *handle) {
  // In MPICH 4.0 a file inherits its handler without a reference, yet drops one when it closes. This takes one.
  MPI_Errhandler inherited;
  if (handle->kind == HANDLE_FILE && has_fatal_handler(HANDLE_FILE, handle->value))
    REAL(MPI_File_get_errhandler)((MPI_File)handle->value, &inherited);
  if (handle->kind == HANDLE_WIN) REAL(MPI_Win_set_errhandler)((MPI_Win)handle->value, catchers[HANDLE_WIN]);
}

// A library that lists the handles that were never freed must not list ours.
void errors_finish(void) {
  for (size_t kind = 0; kind < COUNT_OF(catchers); kind++) {
    MPI_Errhandler copy = catchers[kind];
    REAL(MPI_Errhandler_free)(&copy);
  }
}

int pass_errhandler(Call *call) {
  if (ARG_AS(MPI_Errhandler, call, ARG_errhandler) == MPI_ERRORS_ARE_FATAL && catchers[HANDLE_COMM])
    set_arg(call, ARG_errhandler, (Word)catchers[call->contract->variant]);
  return call_real(call);
}

int get_errhandler(Call *call) {
  MPI_Errhandler *handler = arg_pointer(call, ARG_errhandler);
  int code = call_real(call);
  if (code == MPI_SUCCESS && *handler == catchers[call->contract->variant]) {
    REAL(MPI_Errhandler_free)(handler);
    *handler = MPI_ERRORS_ARE_FATAL;
  }
  return code;
}

// get_errhandler hands it out without the reference that Open MPI would take back.
int free_errhandler(Call *call) {
  MPI_Errhandler *handler = arg_pointer(call, ARG_errhandler);
  if (*handler != MPI_ERRORS_ARE_FATAL) return call_real(call);
  *handler = MPI_ERRHANDLER_NULL;
  return MPI_SUCCESS;
}
