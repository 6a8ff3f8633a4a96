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
  Variable *listed;
  uint32_t seen;
} Query;

static void append(const Variable *variable, Dwarf_Die *die, void *context) {
  (void)die;
  Query *query = context;
  APPEND(query->listed, query->answer->total, *variable);
}

static void answer_about_local(const Variable *variable, Dwarf_Die *die, void *context) {
  (void)variable;
  Query *query = context;
  if (query->seen++ != query->question.number) return;
  if (query->question.topic == ASK_LIVENESS)
    query->answer->yes = liveness_at(query->symbols, query->question.code, die);
  else query->answer->yes = pointer_gives_type(query->symbols, die);
}

static void answer_about_call(Query *query) {
  const VariableQuestion *question = &query->question;
  VariableAnswer *answer = query->answer;
  FortranCall call;
  Dwarf_Die module;
  if (!fortran_call_at(query->symbols, question->code, question->callee, &call)) return;
  if (question->topic == ASK_ARGUMENTS) {
    *answer = (VariableAnswer){.yes = true, .type.size = call.argument_count};
    snprintf(answer->type.name, sizeof answer->type.name, "%s", call.routine);
    for (uint32_t i = 0; i < call.argument_count; i++) {
      Variable argument = {.unit = fortran_integer_size(query->symbols, question->code, call.arguments[i])};
      memcpy(argument.name, call.arguments[i], sizeof argument.name);
      append(&argument, NULL, query);
    }
    return;
  }
  if (call.argument_count < 2) return;
  const char *name = call.arguments[call.argument_count - 2]; // a status comes just before ierror
  CodeRef address = question->code - code_offset(question->code) + question->number;
  if (!module_declaring_common(query->symbols, address, &module) ||
      !is_scalar_integer_in(query->symbols, &module, name))
    return;
  Variable status = {0};
  memcpy(status.name, name, sizeof status.name);
  append(&status, NULL, query);
  answer->yes = true;
}

static void answer_topic(Query *query) {
  Symbols *symbols = query->symbols;
  VariableAnswer *answer = query->answer;
  CodeRef code = query->question.code;
  switch (query->question.topic) {
  case ASK_MODULE: {
    const Image *image = image_of(symbols, code);
    answer->yes = image && image->dwarf;
    break;
  }
  case ASK_FRAME:
  case ASK_OUT_OF_SCOPE: locals_list(symbols, code, query->question.topic == ASK_FRAME, append, query); break;
  case ASK_STATIC:
  case ASK_STATIC_QUICKLY: {
    Variable variable;
    answer->yes = static_at(symbols, code, query->question.topic == ASK_STATIC_QUICKLY, &variable, &answer->type.size);
    if (answer->yes) append(&variable, NULL, query);
    break;
  }
  case ASK_POINTERS: statics_list_pointers(symbols, code, append, query); break;
  case ASK_TYPE: type_describe(symbols, query->question.number, &answer->type, append, query); break;
  case ASK_LIVENESS:
  case ASK_GIVES_TYPE: locals_list(symbols, code, true, answer_about_local, query); break;
  case ASK_FUNCTION: answer->yes = function_describe(symbols, code, &answer->type, append, query); break;
  case ASK_EXTENT: {
    Variable extent = {0};
    answer->yes = extent_at(symbols, code, &extent);
    answer->type.size = extent.size;
    if (extent.size) append(&extent, NULL, query);
    break;
  }
  case ASK_DIMENSIONS:
    answer->yes = dimensions_list(symbols, query->question.number, code, &answer->type, append, query);
    break;
  case ASK_STATEMENT: answer->yes = mentions_list(symbols, code, &answer->type, append, query); break;
  case ASK_LINKAGE_NAME: {
    Image *image = image_of(symbols, code);
    const Span *symbol = image ? image_symbol_at(image, code_offset(code)) : NULL;
    if (symbol) snprintf(answer->type.name, sizeof answer->type.name, "%s", (const char *)symbol->detail);
    break;
  }
  case ASK_ARGUMENTS:
  case ASK_STATUS: answer_about_call(query); break;
  case ASK_ACCESS: answer->yes = access_describe(symbols, code, &answer->type); break;
  case ASK_MAIN_PROGRAM: answer->yes = main_program_code(symbols, code); break;
  default: break;
  }
}

VariableAnswer *answer_from_files(Symbols *symbols, VariableQuestion question) {
  VariableAnswer head = {0};
  Query query = {.symbols = symbols, .question = question, .answer = &head};
  answer_topic(&query);
  VariableAnswer *whole = xmemdup(&head, sizeof head, sizeof head + head.total * sizeof(Variable));
  if (query.listed) memcpy(whole->variables, query.listed, head.total * sizeof(Variable));
  free(query.listed);
  return whole;
}

static bool continues(const VariableQuestion *question, const VariableQuestion *earlier) {
  return question->first && question->topic == earlier->topic && question->number == earlier->number &&
         question->code == earlier->code;
}

size_t symbols_answer(Symbols *symbols, const void *bytes, size_t size, void *answer) {
  VariableAnswer *page = memset(answer, 0, sizeof *page);
  VariableQuestion question;
  if (size != sizeof question) return sizeof *page;
  memcpy(&question, bytes, size);
  if (!symbols->answered || !continues(&question, &symbols->asked)) {
    free(symbols->answered);
    symbols->answered = symbols->shared ? shared_answer(symbols, question) : answer_from_files(symbols, question);
    symbols->asked = question;
  }
  *page = *symbols->answered;
  for (uint32_t i = question.first; i < page->total && page->count < VARIABLES_PER_ANSWER; i++)
    page->variables[page->count++] = symbols->answered->variables[i];
  return sizeof *page + page->count * sizeof(Variable);
}
