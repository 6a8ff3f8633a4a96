// Matches findings against entries.
//
// Memcheck's stacks begin inside its own malloc or memcpy, and entries written for it do too. ranksan's stacks begin
// at the caller, so an entry's first frames may also name the routine that ranksan stood in for.
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/suppress/entry.h"
#include "supervisor/symbols/names.h"

#define UNKNOWN "???" // Valgrind's name for a function or an object that has none

bool pattern_matches(const char *pattern, const char *text) {
  const char *after_star = NULL, *star_end = NULL;
  while (*text) {
    if (*pattern == '*') after_star = ++pattern, star_end = text;
    else if (*pattern == '?' || *pattern == *text) pattern++, text++;
    else if (after_star) pattern = after_star, text = ++star_end;
    else return false;
  }
  return pattern[strspn(pattern, "*")] == '\0';
}

static bool names(const Step *step, const char *text) { return text && pattern_matches(step->pattern, text); }

static bool names_any(const Step *step, const char *const *texts) {
  while (*texts && !names(step, *texts)) texts++;
  return *texts;
}

static bool is_below_main(const Step *step) {
  return step->kind == STEP_FUNCTION && !strcmp(step->pattern, "(below main)");
}

// gfortran numbers contained procedures, as in name.14._omp_fn.0, and the number changes when one is added.
static const char *after_number(const char *dot) {
  size_t digits = *dot == '.' ? strspn(dot + 1, "0123456789") : 0;
  return digits ? dot + 1 + digits : NULL;
}

// A pattern may also leave out all that the compiler appended.
static bool names_symbol(const Step *step, const char *symbol) {
  if (names(step, symbol)) return true;
  if (!strchr(symbol, '.')) return false;
  char *stem = symbol_stem(symbol);
  size_t length = strlen(stem);
  const char *wanted = starts_with(step->pattern, stem) ? after_number(step->pattern + length) : NULL;
  const char *rest = after_number(symbol + length);
  bool named = names(step, stem) || (wanted && rest && pattern_matches(wanted, rest));
  free(stem);
  return named;
}

static bool step_matches(const Step *step, const SourceFrame *frame) {
  // Valgrind names an object by the file that is mapped, the loader by the link that led to it.
  if (step->kind == STEP_OBJECT) return names(step, frame->module ?: UNKNOWN) || names(step, frame->module_file);
  if (step->kind == STEP_SOURCE)
    return frame->file && (names(step, lbasename(frame->file)) || names(step, frame->file)) &&
           (step->line == 0 || step->line == frame->line);
  if (!frame->mangled) return names(step, UNKNOWN);
  if (is_below_main(step)) return starts_with(frame->mangled, "__libc_start_") || !strcmp(frame->mangled, "_start");
  if (names_symbol(step, frame->mangled) || names(step, frame->function)) return true;
  if (frame->name && !strcmp(step->pattern, frame->name)) return true;
  // Valgrind knows an inlined function by its bare name, when it can find that.
  return frame->inlined && (names(step, frame->declared) || !strcmp(step->pattern, "UnknownInlinedFun"));
}

// Whether the steps match the innermost frames. As with *, only the latest "..." ever needs to take more.
static bool stack_matches(const Step *step, const Step *end, const Suspect *suspect) {
  const Step *after_any = NULL;
  size_t frame = 0, any_end = 0;
  while (step < end) {
    if (step->kind == STEP_ANY_FRAMES) after_any = ++step, any_end = frame;
    else if (frame == suspect->frame_count && frame > 0 && is_below_main(step)) step++; // stacks may end at main
    else if (frame < suspect->frame_count && step_matches(step, &suspect->frames[frame])) step++, frame++;
    else if (after_any && any_end < suspect->frame_count) step = after_any, frame = ++any_end;
    else return false;
  }
  return true;
}

static const char *const allocators[] = {"malloc",
                                         "calloc",
                                         "realloc",
                                         "reallocarray",
                                         "memalign",
                                         "posix_memalign",
                                         "aligned_alloc",
                                         "valloc",
                                         "_Znwm",
                                         "_Znam",
                                         "_ZnwmRKSt9nothrow_t",
                                         "_ZnamRKSt9nothrow_t",
                                         "_ZnwmSt11align_val_t",
                                         "_ZnamSt11align_val_t",
                                         "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                         "_ZnamSt11align_val_tRKSt9nothrow_t",
                                         NULL};
static const char *const deallocators[] = {"free",
                                           "realloc",
                                           "_ZdlPv",
                                           "_ZdaPv",
                                           "_ZdlPvm",
                                           "_ZdaPvm",
                                           "_ZdlPvSt11align_val_t",
                                           "_ZdaPvSt11align_val_t",
                                           "_ZdlPvmSt11align_val_t",
                                           "_ZdaPvmSt11align_val_t",
                                           NULL};
// Memcheck has one function for all of these, and names it as it pleases.
static const char *const copiers[] = {"memcpy", "memmove", "memcpy@GLIBC_2.2.5", "memcpy@@GLIBC_2.14", NULL};

static char *alias_of(const char *routine) {
  return concat(starts_with(routine, "MPI") ? "P" : "__GI_", routine, NULL);
}

static bool names_routine(const Step *step, const char *routine) {
  if (matches_any(routine, "memcpy memmove")) return names_any(step, copiers);
  if (matches_any(routine, "memcmp bcmp")) return names(step, "memcmp") || names(step, "bcmp");
  char *alias = alias_of(routine);
  bool named = names(step, routine) || names(step, alias);
  free(alias);
  return named;
}

static bool names_stand_in(const Step *step, const Suspect *suspect, unsigned classes) {
  const char *routine = checked_routine(suspect->texts);
  bool in_allocator = classes & (MEMCHECK_LEAK | MEMCHECK_FREE);
  if (!in_allocator && !routine) return false;
  if (step->kind == STEP_SOURCE) return names(step, in_allocator ? "vg_replace_malloc.c" : "vg_replace_strmem.c");
  if (step->kind == STEP_OBJECT) return strstr(step->pattern, "vgpreload") || !strcmp(step->pattern, "*");
  if (step->kind != STEP_FUNCTION) return false;
  if (in_allocator && names_any(step, classes & MEMCHECK_LEAK ? allocators : deallocators)) return true;
  return routine && names_routine(step, routine);
}

static bool type_matches(const Suppression *entry, const Suspect *suspect, unsigned classes) {
  const char *routine = checked_routine(suspect->texts);
  if (classes & MEMCHECK_LEAK && !(entry->leaks & (suspect->leak ? suspect->leak : LEAK_DEFINITE))) return false;
  if (entry->kinds) return entry->kinds >> suspect->kind & 1;
  if (!(entry->class & classes)) return false;
  if (entry->class == MEMCHECK_PARAM) return pattern_matches(entry->routine, routine);
  // Inside memcpy and its kin, the size of the access that Memcheck sees is an accident.
  return entry->class != MEMCHECK_ADDR || routine || suspect->numbers[0] == entry->size;
}

static bool entry_matches(const Suppression *entry, const void *context) {
  const Suspect *suspect = context;
  unsigned classes = memcheck_classes(suspect->fault, suspect->kind, checked_routine(suspect->texts));
  if (!type_matches(entry, suspect, classes)) return false;
  const Step *step = entry->steps, *end = step + entry->step_count;
  if (stack_matches(step, end, suspect)) return true;
  while (step->kind == STEP_ANY_FRAMES) step++; // no entry consists of these alone
  if (!names_stand_in(step, suspect, classes)) return false;
  if (stack_matches(++step, end, suspect)) return true;
  // Memcheck's realloc and posix_memalign show above another of its allocators.
  return classes & MEMCHECK_LEAK && step->kind == STEP_FUNCTION && strcmp(step->pattern, "*") != 0 &&
         names_stand_in(step, suspect, classes) && stack_matches(step + 1, end, suspect);
}

static void add_names(Words *names, const char *const *more) { words_add_all(names, (char *const *)more); }

// All that a step could match. `alias` is the other name of the checked routine.
static Words names_of(const Suspect *suspect, const char *routine, const char *alias) {
  Words names = {0};
  words_add(&names, UNKNOWN);
  if (memcheck_classes(suspect->fault, suspect->kind, routine) & (MEMCHECK_LEAK | MEMCHECK_FREE))
    add_names(&names, suspect->kind == KIND_MEMORY_LEAK ? allocators : deallocators);
  if (routine) add_names(&names, (const char *[]){routine, alias, "memcmp", "bcmp", NULL}), add_names(&names, copiers);
  for (const SourceFrame *frame = suspect->frames; frame < suspect->frames + suspect->frame_count; frame++) {
    const char *own[] = {frame->mangled, frame->function,    frame->name, frame->declared,
                         frame->module,  frame->module_file, frame->file, frame->file ? lbasename(frame->file) : NULL};
    for (size_t i = 0; i < COUNT_OF(own); i++)
      if (own[i]) words_add(&names, own[i]);
  }
  return names;
}

const char *suppressions_match(const Suppressions *set, const Suspect *suspect) {
  // A finding with no stack has one frame of which nothing is known, so that fun:* reaches it.
  Suspect padded = *suspect;
  const SourceFrame unknown = {0};
  if (padded.frame_count == 0) padded.frames = &unknown, padded.frame_count = 1;
  const char *routine = checked_routine(suspect->texts);
  char *alias = routine ? alias_of(routine) : NULL;
  Words names = names_of(&padded, routine, alias);
  size_t first = index_first_match(set, &names, entry_matches, &padded);
  free(names.items);
  free(alias);
  return first < set->count ? set->entries[first].name : NULL;
}
