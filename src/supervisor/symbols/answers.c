// Answers the questions of record/variable.h.
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"
#include <stdio.h>
#include <string.h>

enum { VARIABLES_PER_ANSWER = (MAX_RECORD - sizeof(VariableAnswer)) / sizeof(Variable) };

typedef struct {
  Symbols *symbols;
  VariableQuestion question;
  VariableAnswer *answer;
  uint32_t seen;
} Inquiry;

static void append(const Variable *variable, Dwarf_Die *die, void *context) {
  (void)die;
  Inquiry *inquiry = context;
  APPEND(inquiry->symbols->listed, inquiry->answer->total, *variable);
}

static void judge_use(const Variable *variable, Dwarf_Die *die, void *context) {
  (void)variable;
  Inquiry *inquiry = context;
  if (inquiry->seen++ == inquiry->question.number)
    inquiry->answer->yes = may_be_in_use(inquiry->symbols, inquiry->question.code, die);
}

static void answer_about_call(Inquiry *inquiry) {
  const VariableQuestion *question = &inquiry->question;
  VariableAnswer *answer = inquiry->answer;
  FortranCall call;
  Dwarf_Die module;
  if (!fortran_call_at(inquiry->symbols, question->code, question->callee, &call)) return;
  if (question->topic == ASK_ARGUMENTS) {
    *answer = (VariableAnswer){.yes = true, .type.size = call.argument_count};
    snprintf(answer->type.name, sizeof answer->type.name, "%s", call.routine);
    for (uint32_t i = 0; i < call.argument_count; i++) {
      Variable argument = {.unit = fortran_integer_size(inquiry->symbols, question->code, call.arguments[i])};
      memcpy(argument.name, call.arguments[i], sizeof argument.name);
      append(&argument, NULL, inquiry);
    }
    return;
  }
  if (call.argument_count < 2) return;
  const char *name = call.arguments[call.argument_count - 2]; // a status comes just before ierror
  CodeRef address = question->code - code_offset(question->code) + question->number;
  if (!module_declaring_common(inquiry->symbols, address, &module) ||
      !is_scalar_integer_in(inquiry->symbols, &module, name))
    return;
  Variable status = {0};
  memcpy(status.name, name, sizeof status.name);
  append(&status, NULL, inquiry);
  answer->yes = true;
}

static void answer_topic(Inquiry *inquiry) {
  Symbols *symbols = inquiry->symbols;
  VariableAnswer *answer = inquiry->answer;
  CodeRef code = inquiry->question.code;
  switch (inquiry->question.topic) {
  case ASK_MODULE: {
    const Image *image = image_of(symbols, code);
    answer->yes = image && image->dwarf;
    break;
  }
  case ASK_FRAME:
  case ASK_DORMANT: locals_list(symbols, code, inquiry->question.topic == ASK_FRAME, append, inquiry); break;
  case ASK_STATIC: {
    Variable variable;
    answer->yes = static_at(symbols, code, &variable, &answer->type.size);
    if (answer->yes) append(&variable, NULL, inquiry);
    break;
  }
  case ASK_POINTERS: statics_list_pointers(symbols, code, append, inquiry); break;
  case ASK_TYPE: type_describe(symbols, inquiry->question.number, &answer->type, append, inquiry); break;
  case ASK_IN_USE: locals_list(symbols, code, true, judge_use, inquiry); break;
  case ASK_ARGUMENTS:
  case ASK_STATUS: answer_about_call(inquiry); break;
  case ASK_MAIN_PROGRAM: answer->yes = main_program_code(symbols, code); break;
  default: break;
  }
}

static bool continues(const VariableQuestion *question, const VariableQuestion *earlier) {
  return question->first && question->topic == earlier->topic && question->number == earlier->number &&
         question->code == earlier->code;
}

size_t symbols_answer(Symbols *symbols, const void *question, size_t size, void *answer) {
  Inquiry inquiry = {.symbols = symbols, .answer = memset(answer, 0, sizeof(VariableAnswer))};
  if (size != sizeof inquiry.question) return sizeof(VariableAnswer);
  memcpy(&inquiry.question, question, size);
  if (!symbols->answered) symbols->answered = symbols_alloc(symbols, sizeof(VariableAnswer));
  if (!continues(&inquiry.question, &symbols->asked)) {
    answer_topic(&inquiry);
    symbols->asked = inquiry.question;
    *symbols->answered = *inquiry.answer;
  }
  VariableAnswer *page = inquiry.answer;
  *page = *symbols->answered;
  for (uint32_t i = inquiry.question.first; i < page->total && page->count < VARIABLES_PER_ANSWER; i++)
    page->variables[page->count++] = symbols->listed[i];
  return sizeof *page + page->count * sizeof(Variable);
}
