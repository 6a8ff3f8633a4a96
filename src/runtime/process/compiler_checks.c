#include "runtime/process/compiler_checks.h"
#include "runtime/debuginfo/terms.h"
#include "runtime/modules/modules.h"
#include <sys/uio.h>

enum { STANDARD_ERROR = 2, FRAMES_SEARCHED = 24, MAX_PIECES = 16 };

// A line counts only if the routine is on the stack, since a program may print anything.
typedef struct {
  const char *marker, *routine; // the latter is how its name begins
  const char *checker;
  bool is_fatal, keeps_marker;
  bool only_writev; // the same routines also print for the program, by write
} Source;

static const Source sources[] = {
    {"Fortran runtime error: ", "_gfortran", "the Fortran run-time library", true, false, true},
    {"Error allocating ", "_gfortran_os_error", "the Fortran run-time library", true, true, false},
    {" runtime error: ", "__ubsan_handle_", "UndefinedBehaviorSanitizer", false, false, false},
    {"stack smashing detected", "__stack_chk_fail", "the stack protector", true, true, false},
    {"buffer overflow detected", "__chk_fail", "_FORTIFY_SOURCE", true, true, false},
    {"Assertion '", "_ZSt21__glibcxx_assert_fail", "the C++ library", true, true, false},
};

// The first row whose words the message holds counts.
static const struct {
  const char *words;
  Fault fault;
} kinds[] = {
    {"Index '", FAULT_CHECKED_READ},
    {"out of bounds", FAULT_CHECKED_READ},
    {"Array bound mismatch", FAULT_CHECKED_READ},
    {"< this->size()", FAULT_CHECKED_READ},
    {"misaligned address", FAULT_CHECKED_ALIGNMENT},
    {"runtime error: store to", FAULT_CHECKED_WRITE},
    {"with insufficient space", FAULT_CHECKED_READ},
    {"null pointer of type", FAULT_CHECKED_READ},
    {"detected ***", FAULT_CHECKED_WRITE},
    {"", FAULT_CHECK_FAILED},
};

// A library writes its message in several pieces.
ENROLLED_LOCK(lock, ORDER_INTERNED)
static struct {
  char text[MAX_TEXT * 4];
  size_t length;
} unfinished;
static bool has_failed_fatally;

bool fatal_check_has_failed(void) { return has_failed_fatally; }

static const char *find(const char *text, const char *words) {
  return memmem(text, strlen(text), words, strlen(words));
}

// The program's call of the outermost such routine.
static bool find_caller(const Source *source, const Site *site, Site *caller) {
  Frame frames[FRAMES_SEARCHED];
  size_t count = rs_frames_at(site, frames, FRAMES_SEARCHED), found = 0;
  for (size_t i = 0; i + 1 < count; i++)
    if (starts_with(rs_query((VariableQuestion){.topic = ASK_LINKAGE_NAME, .code = frames[i].code})->type.name,
                    source->routine))
      found = i + 1;
  const Module *module = found ? module_of_code(frames[found].code) : NULL;
  if (module)
    *caller = (Site){module->load_bias + code_offset(frames[found].code), frames[found].sp, frames[found].bp, false};
  return module;
}

// gfortran quotes the array's name, and UndefinedBehaviorSanitizer puts the column just before its marker.
static bool is_assigned_to(const char *line, const char *marker, const Site *caller) {
  const VariableAnswer *statement = query_statement(code_ref_of(caller->pc));
  const char *array = find(line, "of array '");
  if (array && statement->count && statement->type.size) {
    const char *first = statement->variables->name;
    array += strlen("of array '");
    return starts_with(array, first) && strchr("'%", array[strlen(first)]);
  }
  int64_t column = 0;
  for (int64_t unit = 1; --marker > line && unit <= 1000 && marker[-1] >= '0' && marker[-1] <= '9'; unit *= 10)
    column += unit * (marker[-1] - '0');
  return column && column < statement->type.size;
}

static void check_line(const char *line, bool is_writev, const Site *site) {
  for (const Source *source = sources; source < sources + COUNT_OF(sources); source++) {
    const char *marker = find(line, source->marker);
    Site caller;
    if (!marker || (source->only_writev && !is_writev) || !find_caller(source, site, &caller)) continue;
    size_t row = 0;
    while (*kinds[row].words && !find(line, kinds[row].words)) row++;
    Fault fault = kinds[row].fault;
    if (fault == FAULT_CHECKED_READ && is_assigned_to(line, marker, &caller)) fault = FAULT_CHECKED_WRITE;
    char words[MAX_TEXT];
    format_text(words, sizeof words, "%s", source->keeps_marker ? marker : marker + strlen(source->marker));
    char *stars = (char *)find(words, " ***");
    if (stars) *stars = '\0';
    has_failed_fatally |= source->is_fatal;
    rs_raise(&(Finding){
        .fault = fault, .stack = rs_stack_at(&caller), .texts = {[1] = source->checker, words}, .site = caller});
    return;
  }
}

// Returns whether `line` now holds the last whole line.
static bool take_piece(Range piece, char line[sizeof unfinished.text]) {
  char bytes[sizeof unfinished.text];
  size_t size = copy_from_program(bytes, piece.start, min_size(piece.size, sizeof bytes));
  bool has_line = false;
  lock_acquire(&lock);
  for (size_t i = 0; i < size; i++) {
    if (bytes[i] != '\n' && unfinished.length + 1 < sizeof unfinished.text)
      unfinished.text[unfinished.length++] = bytes[i];
    if (bytes[i] != '\n' || !unfinished.length) continue;
    memcpy(line, unfinished.text, unfinished.length);
    line[unfinished.length] = '\0';
    unfinished.length = 0;
    has_line = true;
  }
  lock_release(&lock);
  return has_line;
}

void compiler_checks_watch(long number, const long arguments[6], const Site *site) {
  if (LIKELY((number != SYS_write && number != SYS_writev) || (int)arguments[0] != STANDARD_ERROR)) return;
  struct iovec pieces[MAX_PIECES] = {{(void *)arguments[1], (size_t)arguments[2]}};
  size_t count = number == SYS_write ? 1
                                     : copy_from_program(pieces, (uintptr_t)arguments[1],
                                                         min_size((size_t)arguments[2], MAX_PIECES) * sizeof *pieces) /
                                           sizeof *pieces;
  char line[sizeof unfinished.text];
  for (size_t i = 0; i < count; i++)
    if (take_piece(range_at(pieces[i].iov_base, pieces[i].iov_len), line)) check_line(line, number == SYS_writev, site);
}
