#include "supervisor/report/clues.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/stack.h"
#include "supervisor/report/terms.h"
#include "supervisor/symbols/quotes.h"

#define OUTPUT_HINT "set every value that is written, those that it is computed from, and any padding"

// `more` goes after the detail, and is freed.
static void reword(ReportFinding *finding, char *more, const char *hint) {
  finding->detail = reconcat(finding->detail, finding->detail, "; ", more, NULL);
  finding->message = reconcat(finding->message, finding->message, "; ", more, NULL);
  finding->hint = reconcat(finding->hint, hint, NULL);
  free(more);
}

static bool blame_missing_return(Symbols *symbols, ReportFinding *finding, const RawStack *raw) {
  const SourceFrame *user = stack_user(&finding->stack), *frames;
  if (!user || !enclosing_loop(symbols, user->file, user->line) || !lacks_return(symbols, raw->code[0])) return false;
  size_t count = symbols_frames(symbols, raw->code[0], &frames);
  reword(finding, xasprintf("%s has a result, but can end without a return statement", frames[count - 1].name ?: "it"),
         "add the return: C++ compilers take that end for unreachable, and may drop the test that ends a loop");
  return true;
}

static void blame_deallocation(Symbols *symbols, ReportFinding *finding) {
  const Stack *stack = &finding->stack;
  for (const SourceFrame *frame = stack_user(stack); frame && frame < stack->frames + stack->count; frame++) {
    int line = earlier_deallocation(symbols, frame->file, frame->line);
    if (!line) continue;
    reword(finding,
           xasprintf("%s:%d deallocates an array that line %d still uses", lbasename(frame->file), line, frame->line),
           "deallocate the array after its last use, or test it with allocated()");
    return;
  }
}

static bool is_same_line(const SourceFrame *a, const SourceFrame *b) {
  return a->line == b->line && !strcmp(a->file ?: "", b->file ?: "");
}

static char *path_text(const Stack *stack, size_t index, int rank) {
  const SourceFrame *frame = &stack->frames[index];
  const char *callee = index > stack->user ? frame[-1].name : NULL;
  return xasprintf("rank %d went to %s:%d%s%s%s", rank, lbasename(frame->file ?: ""), frame->line, callee ? " (" : "",
                   callee ?: "", callee ? ")" : "");
}

// Two paths through the source part at the outermost frames that differ. Stacks that are cut short are compared inside.
static char *parting_text(const Stack *one, int one_rank, const Stack *other, int other_rank) {
  size_t i = one->count, j = other->count;
  if (i && j && one->frames[i - 1].name && !strcmp(one->frames[i - 1].name, other->frames[j - 1].name ?: ""))
    for (i--, j--; i > one->user && j > other->user && is_same_line(&one->frames[i], &other->frames[j]);) i--, j--;
  else
    for (i = one->user, j = other->user;
         i + 1 < one->count && j + 1 < other->count && is_same_line(&one->frames[i], &other->frames[j]);)
      i++, j++;
  if (i >= one->count || j >= other->count || !one->frames[i].line || !other->frames[j].line)
    return xstrdup("a call may have been skipped, since the ranks are in different places");
  char *paths[] = {path_text(one, i, one_rank), path_text(other, j, other_rank)};
  char *text = xasprintf("a call may have been skipped, since %s and %s", paths[0], paths[1]);
  free(paths[0]);
  free(paths[1]);
  return text;
}

// One rank waits in a collective call, and another somewhere else.
static void blame_absence(ReportFinding *finding) {
  if (!related_find(finding, LABEL_LAST_TOGETHER) && !related_find(finding, LABEL_PARTED)) return;
  for (const RelatedStack *other = finding->related; other < finding->related + finding->related_count; other++) {
    if (!is_party(other) || other->rank == finding->example_rank || other->id == LABEL_STARTED_BY ||
        stack_key(&other->stack, SIZE_MAX, false) == stack_key(&finding->stack, SIZE_MAX, false))
      continue;
    reword(finding, parting_text(&finding->stack, finding->example_rank, &other->stack, other->rank), finding->hint);
    return;
  }
}

static void blame_parting(ReportFinding *finding) {
  const RelatedStack *parted = related_find(finding, LABEL_PARTED), *other = related_find(finding, LABEL_OTHER_CALL);
  bool is_earlier = parted && parted + 1 < finding->related + finding->related_count;
  reword(finding,
         parting_text(is_earlier ? &parted[0].stack : &finding->stack, finding->example_rank,
                      is_earlier ? &parted[1].stack : &other->stack, other->rank),
         "all ranks must make the same calls with matching arguments: look for a condition, break or return that "
         "differs between them, after they were last together");
}

// gfortran takes automatic arrays from the heap, on the line of their declaration or of their procedure.
static void name_automatic_array(RelatedStack *origin) {
  const char *statement = origin->stack.statements[0];
  if (origin->id != LABEL_ORIGIN_HEAP || !statement || !is_fortran_source(stack_user(&origin->stack)->file)) return;
  char *code = code_of_line(".f90", statement);
  if (!after_word(code, "allocate") && (strstr(code, "::") || after_word(code, "subroutine") ||
                                        begins_with_word(code, "real integer double complex logical dimension")))
    origin->label = reconcat(origin->label, "the value comes from an automatic array declared", NULL);
  free(code);
}

// The output statement is the use, and not the later call that happens to empty the buffer.
static void blame_output_statement(ReportFinding *finding) {
  if (!finding->stack.count || matches_any(finding->stack.frames[0].name ?: "", "write writev __*write*")) return;
  RelatedStack *copy = (RelatedStack *)related_find(finding, LABEL_BUFFERED_BY);
  if (copy) {
    Stack flush = finding->stack;
    finding->stack = copy->stack;
    copy->stack = flush;
    copy->label = reconcat(copy->label, "the file's buffer is written", NULL);
    terms_free(&finding->terms); // they are those of the other statement
    finding->terms = (Terms){0};
    finding->detail = reconcat(finding->detail, "this output holds undefined bytes", NULL);
    finding->message = reconcat(finding->message, finding->title, ": ", finding->detail, NULL);
    finding->hint = reconcat(finding->hint, OUTPUT_HINT, NULL);
  } else if (finding->stack.user) {
    reword(finding, xstrdup("an output statement, maybe an earlier one, put it in the file's buffer"), OUTPUT_HINT);
  }
}

void clues_add(Symbols *symbols, ReportFinding *finding, const RawStack *raw) {
  if (finding->in_library) return;
  if (origin_of(finding)) name_automatic_array(&finding->related[origin_of(finding) - finding->related]);
  if (is_access(finding->kind) && blame_missing_return(symbols, finding, raw)) return;
  if (finding->fault == FAULT_READ_NULL || finding->fault == FAULT_WRITE_NULL) blame_deallocation(symbols, finding);
  if (finding->fault == FAULT_UNDEFINED_MEMORY && starts_with(finding->texts[0], "write"))
    blame_output_statement(finding);
  if (related_find(finding, LABEL_WILDCARD))
    finding->hint = reconcat(finding->hint,
                             "name the source, or give each kind of message a tag of its own; if this is "
                             "the right message, make the two sides agree",
                             NULL);
  if (finding->kind == KIND_MPI_COLLECTIVE_MISMATCH && calls_differ(finding)) blame_parting(finding);
  if (finding->fault == FAULT_DEADLOCK || finding->fault == FAULT_COLLECTIVE_MISSED) blame_absence(finding);
}
