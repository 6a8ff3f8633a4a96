#include "runtime/languages/main_frame.h"
#include "arch_idioms.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/shadow.h"

bool main_frame_is_sought;
static uintptr_t frame_top, frame_bottom;
static bool optimised;
static Range optimised_code; // as CodeRefs
static uintptr_t *pointers;
static size_t pointer_count;

// Without optimisation, main sets up a frame pointer and stores argc through it.
static bool is_unoptimised(const char *main) {
  static const char landing[] = CODE_BRANCH_TARGET, prologue[] = CODE_UNOPTIMISED_MAIN;
  return starts_with(starts_with(main, landing) ? main + strlen(landing) : main, prologue);
}

void main_frame_expect(const void *main, uintptr_t top) {
  optimised = !is_unoptimised(main);
  frame_top = frame_bottom = top;
  main_frame_is_sought = true;
}

static void note_main_program(const Frame *frame, uintptr_t pc) {
  frame_bottom = frame->sp;
  Range function = function_around(pc);
  if (optimised) optimised_code = (Range){code_ref_of(function.start), function.size};
}

void main_frame_seek(const Site *site) {
  if (!range_holds(this_thread.stack, frame_top) || library_is_running()) return;
  Frame frames[MAX_FRAMES];
  size_t count = rs_frames_at(site, frames, MAX_FRAMES), inside = 0;
  while (inside < count && frames[inside].cfa <= frame_top) inside++;
  if (!inside || inside == count) return;
  // The main program is the callee of main, unless it was inlined.
  const Frame *frame = &frames[inside - 1];
  bool called = inside > 1 && code_module(frame[-1].code) == code_module(frame->code);
  if (called) frame--;
  else if (inside > 1 && frame_bottom != frame_top) return;
  note_main_program(frame, frame == frames ? site->pc : load_word((void *)return_address_slot(frame->sp)) - 1);
  main_frame_is_sought = !called;
}

void main_frame_save(void) {
  main_frame_is_sought = false;
  for (uintptr_t at = frame_bottom; at < frame_top; at += 8) {
    if (!range_holds(HEAP_SPACE, load_word((void *)at))) continue;
    if (pointer_count % PAGE_BYTES == 0) pointers = rs_private_resize(pointers, (pointer_count + PAGE_BYTES) * 8);
    pointers[pointer_count++] = load_word((void *)at);
  }
}

Range main_frame_pointers(void) { return (Range){(uintptr_t)pointers, pointer_count * sizeof *pointers}; }

bool main_frame_may_have_dropped(StackId allocated) {
  const CodeRef *frames;
  return rs_stack_frames(allocated, &frames) && range_holds(optimised_code, frames[0]);
}
