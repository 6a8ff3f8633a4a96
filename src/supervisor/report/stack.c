#include "supervisor/report/stack.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"

// Libraries that compilers call on the program's behalf.
static const char language_runtimes[] = "libstdc++.so* libc++.so* libc++abi.so* libgcc_s.so* libgfortran.so* "
                                        "libquadmath.so* libgomp.so* libomp.so* libiomp5.so* libm.so* libm-2.* "
                                        "libmvec.so* libpthread.so* libpthread-2.*";
static const char system_headers[] =
    "/usr/include/* /usr/lib/* */include/c++/* */lib/gcc/* */lib/clang/* */include/cuda_runtime.h";
static const char interpreters[] = "python* libpython*";
static const char script_bindings[] = "*.cpython-*.so *.abi3.so libffi.so*";
static const char fortran_sources[] = "*.[fF] *.[fF][0-9][0-9] *.for *.FOR";

typedef enum { OWNER_USER, OWNER_SYSTEM, OWNER_MPI } Owner;

static bool is_named(const SourceFrame *frame, const char *name) {
  return frame->mangled && !strcmp(frame->mangled, name);
}

static Owner owner_of(const SourceFrame *frame) {
  if (frame->role == MODULE_MPI || frame->role == MODULE_MPI_BINDING) return OWNER_MPI;
  if (starts_with(frame->mangled ?: "", "libcudart_static_")) return OWNER_MPI; // the CUDA runtime, linked statically
  if (frame->role == MODULE_SCRIPT) return OWNER_USER;
  if (frame->role != MODULE_PROGRAM || is_named(frame, "_start")) return OWNER_SYSTEM;
  return frame->module && matches_any(lbasename(frame->module), language_runtimes) ? OWNER_SYSTEM : OWNER_USER;
}

Stack stack_whole(Symbols *symbols, const RawStack *raw) {
  Stack stack = {0};
  for (size_t i = 0; i < raw->count; i++) {
    const SourceFrame *frames;
    size_t count = symbols_frames(symbols, raw->code[i], &frames);
    for (size_t j = 0; j < count; j++)
      if (frames[j].role != MODULE_RANKSAN) APPEND(stack.frames, stack.count, frames[j]);
  }
  return stack;
}

// How many frames lie inside the program's outermost one; 0 if the program has none.
static size_t program_depth(const Stack *stack, bool show_library) {
  size_t depth = 0;
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    if (frame->role == MODULE_SCRIPT) return stack->count;
    if (starts_with(frame->mangled ?: "", "__libc_start_")) break; // what follows is _start, even if it has no name
    Owner owner = owner_of(frame);
    if (owner == OWNER_USER || (owner == OWNER_MPI && show_library)) depth = i + 1;
    if (is_named(frame, "main") || is_named(frame, "MAIN__")) break; // the latter is a Fortran main program
  }
  return depth;
}

// A compiled library that the script uses may make MPI calls of its own, and then its functions are the place to look.
static bool says_more_than_script(const SourceFrame *frame) {
  return frame->line || (frame->function && frame->module && !matches_any(lbasename(frame->module), script_bindings));
}

// A script's frames come last, and stand for the interpreter's.
static void hide_interpreter(Stack *stack) {
  size_t kept = 0;
  bool in_interpreter = false;
  for (const SourceFrame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
    in_interpreter |= frame->module && matches_any(lbasename(frame->module), interpreters);
    if (frame->role == MODULE_SCRIPT || (!in_interpreter && says_more_than_script(frame)))
      stack->frames[kept++] = *frame;
  }
  stack->count = kept;
}

static void hide_frames(Stack *stack, bool show_library) {
  if (stack->frames[stack->count - 1].role == MODULE_SCRIPT) hide_interpreter(stack);
  size_t depth = program_depth(stack, show_library), kept = 0;
  if (!depth) return;
  for (size_t i = 0; i < depth; i++) {
    Owner owner = owner_of(&stack->frames[i]);
    // Of the system's frames, only the function that was called by name says anything.
    bool shown = owner == OWNER_USER || i + 1 == depth;
    if (!shown && owner == OWNER_MPI) shown = show_library;
    else if (!shown) {
      Owner caller = owner_of(&stack->frames[i + 1]);
      shown = (caller == OWNER_USER || (caller == OWNER_MPI && show_library)) && (!kept || stack->frames[i].function);
    }
    if (shown) stack->frames[kept++] = stack->frames[i];
  }
  stack->count = kept;
}

static size_t user_frame(const Stack *stack) {
  size_t first_own = stack->count;
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    if (owner_of(frame) == OWNER_SYSTEM) continue;
    if (frame->file && frame->line && !matches_any(frame->file, system_headers)) return i;
    if (first_own == stack->count) first_own = i;
  }
  return first_own < stack->count ? first_own : 0;
}

// gfortran records the line of the enclosing program unit for some calls through Open MPI's `use mpi`.
static bool misleads(Symbols *symbols, const SourceFrame *frame, const char *line, bool calls_binding) {
  if (!matches_any(frame->file, fortran_sources)) return false;
  if (!strncasecmp(line, "program ", strlen("program ")) || !strncasecmp(line, "use ", strlen("use "))) return true;
  if (!calls_binding || strcasestr(line, "mpi_")) return false;
  const char *previous = symbols_source_line(symbols, frame->file, frame->line - 1);
  return !(previous && strchr(previous, '&')) && *line != '&'; // a continued call has the number of its last line
}

static const char *quote_of(Symbols *symbols, const SourceFrame *frame, bool calls_binding) {
  const char *line = frame->file && frame->line ? symbols_source_line(symbols, frame->file, frame->line) : NULL;
  if (!line) return NULL;
  line += strspn(line, " \t");
  return *line && !misleads(symbols, frame, line, calls_binding) ? line : NULL;
}

Stack stack_for_user(Symbols *symbols, const RawStack *raw, bool show_library) {
  Stack stack = stack_whole(symbols, raw);
  if (!stack.count) return stack;
  bool calls_binding = stack.frames[0].role == MODULE_MPI_BINDING;
  hide_frames(&stack, show_library);
  stack.user = user_frame(&stack);
  stack.quote = quote_of(symbols, &stack.frames[stack.user], calls_binding && !stack.user && !show_library);
  return stack;
}

void stack_free(Stack *stack) { free(stack->frames); }

uint64_t stack_key(const Stack *stack, size_t depth, bool by_function) {
  uint64_t key = 0;
  for (size_t i = stack->user; i < stack->count && i - stack->user < depth; i++) {
    const SourceFrame *frame = &stack->frames[i];
    if (frame->line) key = hash_number(hash_text(key, frame->file), frame->line);
    else if (by_function && i == stack->user && frame->mangled) key = hash_text(key, frame->mangled);
    else if (frame->module) key = hash_number(hash_text(key, frame->module), frame->offset);
  }
  return key;
}
