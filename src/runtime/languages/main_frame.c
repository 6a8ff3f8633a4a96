#include "runtime/languages/main_frame.h"
#include "base/table.h"
#include "record/variable.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/unwind.h"
#include "runtime/shadow/shadow.h"

// The main program is the function that main calls, or is inlined into main. Which it is, is asked only if need be.
enum { MAIN, CALLEE, CANDIDATES };
typedef struct {
  CodeRef code; // 0 until an allocation shows the frame
  Range frame, function;
  size_t saved_end; // of its words among `pointers`
} Candidate;

enum { TOP_WORDS = 64, LONGEST_MERE_CALLER = 128 };

bool main_frame_is_sought;
Range main_frame_caller;
static uintptr_t frame_top;
static Candidate candidates[CANDIDATES];
static bool has_returned;
static uintptr_t *pointers;
static size_t pointer_count;
static uintptr_t top_words[TOP_WORDS];
static Range top_of_callee; // where those were

void main_frame_expect(uintptr_t top, uintptr_t main) {
  Range function = function_around(main);
  if (function.size <= LONGEST_MERE_CALLER) main_frame_caller = function;
  frame_top = top;
  main_frame_is_sought = true;
}

static void note_candidate(Candidate *candidate, const Frame *frame) {
  Range function = function_around(module_of_code(frame->code)->load_bias + code_offset(frame->code));
  *candidate =
      (Candidate){frame->code, {frame->sp, frame->cfa - frame->sp}, {code_ref_of(function.start), function.size}, 0};
}

void main_frame_seek(StackId stack, const Site *site) {
  static StackId newest;
  if (stack <= newest || !range_holds(this_thread.stack, frame_top) || library_is_running()) return;
  newest = stack;
  Frame frames[MAX_FRAMES];
  size_t count = rs_frames_at(site, frames, MAX_FRAMES), inside = 0;
  while (inside < count && frames[inside].cfa <= frame_top) inside++;
  if (!inside || inside == count || !module_of_code(frames[inside - 1].code)) return;
  const Frame *main = &frames[inside - 1];
  note_candidate(&candidates[MAIN], main);
  if (inside == 1 || code_module(main[-1].code) != code_module(main->code)) return;
  note_candidate(&candidates[CALLEE], main - 1);
  main_frame_is_sought = false;
}

void main_frame_will_end(uintptr_t pc) {
  const Candidate *callee = &candidates[CALLEE];
  if (!range_holds(callee->function, code_ref_of(pc)) || !range_holds(this_thread.stack, frame_top)) return;
  top_of_callee = (Range){range_end(callee->frame) - sizeof top_words, sizeof top_words};
  memcpy(top_words, (void *)top_of_callee.start, sizeof top_words);
}

void main_frame_save(void) {
  main_frame_is_sought = false;
  has_returned = true;
  for (Candidate *candidate = candidates; candidate < candidates + CANDIDATES; candidate++) {
    for (uintptr_t at = candidate->frame.start; at < range_end(candidate->frame); at += sizeof at) {
      uintptr_t word =
          range_holds(top_of_callee, at) ? top_words[(at - top_of_callee.start) / sizeof at] : load_word((void *)at);
      if (!range_holds(HEAP_SPACE, word)) continue;
      pointers = with_room(pointers, pointer_count, sizeof *pointers);
      pointers[pointer_count++] = word;
    }
    candidate->saved_end = pointer_count;
  }
}

// ---- Judging ----

static MainProgramCode ask_about(CodeRef code) {
  static struct {
    CodeRef code;
    MainProgramCode answer;
  } known[1024];
  __auto_type entry = &known[hash_words(code, 0) % COUNT_OF(known)];
  if (!code || !candidates[MAIN].code) return CODE_ELSEWHERE;
  if (entry->code == code) return entry->answer;
  VariableAnswer answer = {0};
  rs_ask(RECORD_VARIABLE, &(VariableQuestion){.topic = ASK_MAIN_PROGRAM, .code = code}, sizeof(VariableQuestion),
         &answer, sizeof answer);
  bool may_be_main = range_holds(candidates[MAIN].function, code) || range_holds(candidates[CALLEE].function, code);
  entry->code = code;
  return entry->answer = answer.yes != CODE_UNKNOWN ? answer.yes : may_be_main ? CODE_OF_MAIN : CODE_ELSEWHERE;
}

static bool is_in_main_frame(MainProgramCode answer) { return answer >= CODE_OF_UNOPTIMISED_MAIN; }

// About the statement that allocated, which may have left that to the language's library or to a function.
static MainProgramCode ask_about_stack(StackId stack) {
  const CodeRef *frames;
  bool is_result = false;
  for (size_t i = 0, count = rs_stack_frames(stack, &frames); i < count; i++) {
    const Module *module = module_of_code(frames[i]);
    if (module && module->kind == LIBRARY_LANGUAGE_RUNTIME && module->key != code_module(candidates[MAIN].code))
      continue;
    MainProgramCode answer = ask_about(frames[i]);
    if (is_result && answer == CODE_FOR_ALLOCATABLE) break; // assignment copies a pointer's target, and loses it
    is_result |= answer == CODE_FOR_RESULT;
    if (answer != CODE_OF_LIBRARY && answer != CODE_FOR_RESULT) return answer;
  }
  return CODE_ELSEWHERE;
}

Range main_frame_pointers(void) {
  size_t first = is_in_main_frame(ask_about(candidates[MAIN].code)) ? 0 : candidates[MAIN].saved_end;
  size_t end = candidates[is_in_main_frame(ask_about(candidates[CALLEE].code)) ? CALLEE : MAIN].saved_end;
  return range_at(pointers + first, (end - first) * sizeof *pointers);
}

// The call that a frame is making.
static CodeRef call_made_by(Range wanted) {
  if (!HAS_LINK_REGISTER) return code_ref_of(load_word((void *)return_address_slot(wanted.start)) - 1);
  Walk walk = walk_from(&SITE_OF_CALLER(), NULL);
  for (Frame frame; walk_next(&walk, &frame);)
    if (frame.cfa == range_end(wanted)) return frame.code;
  return 0;
}

// For a program that ends by a call, as with STOP: whether the main program's own statement made it.
static bool stopped_in_main_program(void) {
  for (const Candidate *candidate = candidates; candidate < candidates + CANDIDATES && candidate->code; candidate++) {
    MainProgramCode answer = ask_about(call_made_by(candidate->frame));
    if (is_in_main_frame(answer)) return answer == CODE_OF_MAIN;
  }
  return false;
}

bool main_frame_pointer_is_stale(uintptr_t place, StackId allocated) {
  bool on_stack = place < frame_top && range_holds(this_thread.stack, place);
  if (!on_stack && !range_holds(range_at(pointers, pointer_count * sizeof *pointers), place)) return false;
  return ask_about_stack(allocated) == CODE_FOR_LOCAL_POINTER && (has_returned || stopped_in_main_program());
}

bool main_frame_may_have_dropped(StackId allocated) {
  MainProgramCode answer = ask_about_stack(allocated);
  if (answer == CODE_FOR_ALLOCATABLE) return ask_about(candidates[CALLEE].code) != CODE_OF_UNOPTIMISED_MAIN;
  return answer == CODE_OF_MAIN || answer == CODE_INLINED ||
         (answer == CODE_FOR_LOCAL_POINTER && !has_returned && !stopped_in_main_program());
}
