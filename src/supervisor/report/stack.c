#include "supervisor/report/stack.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/symbols/quotes.h"

// Libraries that compilers call on the program's behalf.
static const char language_runtimes[] = "libstdc++.so* libc++.so* libc++abi.so* libgcc_s.so* libgfortran.so* "
                                        "libquadmath.so* libgomp.so* libomp.so* libiomp5.so* libm.so* libm-2.* "
                                        "libmvec.so* libpthread.so* libpthread-2.*";
static const char system_headers[] =
    "/usr/include/* /usr/lib/* */include/c++/* */lib/gcc/* */lib/clang/* */include/cuda_runtime.h";
static const char interpreters[] = "python* libpython*";
static const char script_bindings[] = "*.cpython-*.so *.abi3.so libffi.so*";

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

bool frame_is_system(const SourceFrame *frame) { return owner_of(frame) == OWNER_SYSTEM; }

bool frame_is_in_header(const SourceFrame *frame) { return frame->file && matches_any(frame->file, system_headers); }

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

// clang calls the body through a second outlined function, and its older versions name neither after their host.
void stack_hide_region_frames(Stack *stack) {
  size_t kept = 0;
  for (const SourceFrame *next = stack->frames, *end = next + stack->count; next < end;) {
    SourceFrame frame = *next++;
    bool is_wrapped = frame.outlined && (!frame.is_named || strstr(frame.mangled ?: "", "_debug__"));
    while (is_wrapped && next < end && next->outlined) next++;
    while (frame.outlined && next < end && frame_is_system(next)) next++;
    if (frame.outlined && !frame.is_named && next < end && next->name && !next->outlined)
      frame.name = next->name, frame.function = next->function, frame.is_named = true;
    stack->frames[kept++] = frame;
  }
  stack->count = kept;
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

size_t stack_user_frame(const Stack *stack) {
  size_t first_own = stack->count;
  for (size_t i = 0; i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[i];
    if (owner_of(frame) == OWNER_SYSTEM) continue;
    if (frame->file && frame->line && !frame_is_in_header(frame)) return i;
    if (first_own == stack->count) first_own = i;
  }
  return first_own < stack->count ? first_own : 0;
}

// gfortran records the line of the enclosing program unit for some calls through Open MPI's `use mpi`.
static bool misleads(const SourceFrame *frame, const char *statement, bool calls_binding) {
  if (!is_fortran_source(frame->file)) return false;
  return !strncasecmp(statement, "program ", strlen("program ")) || !strncasecmp(statement, "use ", strlen("use ")) ||
         (calls_binding && !strcasestr(statement, "mpi_"));
}

static void add_quotes(Symbols *symbols, Stack *stack, bool calls_binding) {
  for (size_t i = 0; i < CALLERS_COMPARED && stack->user + i < stack->count; i++) {
    const SourceFrame *frame = &stack->frames[stack->user + i];
    Statement statement = statement_at(symbols, frame->file, frame->line);
    if (!i) stack->first_line = statement.first;
    if (statement.text && *statement.text && !misleads(frame, statement.text, calls_binding && !i))
      stack->statements[i] = statement.text;
    else free(statement.text);
  }
  if (!stack->statements[0]) return;
  const char *line = symbols_source_line(symbols, stack_user(stack)->file, stack_user(stack)->line);
  stack->quote = line + strspn(line, " \t");
}

// As in xmalloc, comdFree or Allocate.
static bool is_wrapped(const Stack *stack) {
  const char *statement = stack->statements[0], *name = stack_user(stack)->name;
  if (!statement || !stack->statements[1] || !name || is_fortran_source(stack_user(stack)->file)) return false;
  return matches_any(name, "*[Aa]lloc *[Aa]llocate *[Ff]ree *[Rr]elease") &&
         matches_any(statement, "*alloc*(* *memalign*(* *free*(* *new[[:blank:]]* *delete*");
}

Stack stack_for_user(Symbols *symbols, const RawStack *raw, bool show_library) {
  Stack stack = stack_whole(symbols, raw);
  if (!stack.count) return stack;
  bool calls_binding = stack.frames[0].role == MODULE_MPI_BINDING;
  stack_hide_region_frames(&stack);
  hide_frames(&stack, show_library);
  stack.user = stack_user_frame(&stack);
  add_quotes(symbols, &stack, calls_binding && !stack.user && !show_library);
  stack.is_wrapped = is_wrapped(&stack);
  return stack;
}

Stack stack_copy(const Stack *stack) {
  Stack copy = *stack;
  size_t size = stack->count * sizeof *stack->frames;
  copy.frames = size ? xmemdup(stack->frames, size, size) : NULL;
  for (size_t i = 0; i < CALLERS_COMPARED; i++)
    if (stack->statements[i]) copy.statements[i] = xstrdup(stack->statements[i]);
  return copy;
}

void stack_free(Stack *stack) {
  free(stack->frames);
  for (size_t i = 0; i < CALLERS_COMPARED; i++) free(stack->statements[i]);
}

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
