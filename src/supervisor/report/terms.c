#include "supervisor/report/terms.h"
#include "supervisor/base/memory.h"
#include <inttypes.h>

static char *value_text(Label label, int64_t bits) {
  float narrow;
  double wide;
  memcpy(&narrow, &bits, sizeof narrow);
  memcpy(&wide, &bits, sizeof wide);
  switch (label) {
  case LABEL_SIGNED_VALUE: return xasprintf("%" PRId64, bits);
  case LABEL_UNSIGNED_VALUE: return xasprintf("%" PRIu64, (uint64_t)bits);
  case LABEL_FLOAT_VALUE: return xasprintf("%g", narrow);
  case LABEL_DOUBLE_VALUE: return xasprintf("%g", wide);
  case LABEL_UNDEFINED_VALUE: return xstrdup("undefined");
  default: return NULL;
  }
}

// The statement may be one of a system header, or of a frame that is not the one shown first.
static bool is_of_user_frame(Symbols *symbols, const Stack *stack, const RawStack *statement) {
  const SourceFrame *frame, *user = stack->count ? &stack->frames[stack->user] : NULL;
  if (!user || !statement->count) return false;
  symbols_frames(symbols, statement->code[0], &frame);
  return frame->offset == user->offset && frame->line == user->line;
}

static void replace(char **text, const char *with) {
  free(*text);
  *text = xstrdup(with);
}

bool terms_take(Symbols *symbols, ReportFinding *finding, const RawRelated *raw) {
  Terms *terms = &finding->terms;
  Label label = raw->facts.label;
  if (label == LABEL_ARRAY || label == LABEL_ELEMENT) {
    replace(label == LABEL_ARRAY ? &terms->array : &terms->element, raw->text);
    return true;
  }
  terms->is_automatic |= label == LABEL_AUTOMATIC_ARRAY;
  char *value = value_text(label, raw->facts.number);
  if (!value) return label == LABEL_AUTOMATIC_ARRAY;
  if (is_of_user_frame(symbols, &finding->stack, &raw->stack))
    APPEND(terms->values, terms->value_count, (NamedValue){xstrdup(raw->text), value});
  else free(value);
  return true;
}

char *values_text(const Terms *terms) {
  char *text = xstrdup("");
  for (size_t i = 0; i < terms->value_count; i++)
    text = reconcat(text, text, i ? ", " : "", terms->values[i].name, " = ", terms->values[i].value, NULL);
  return text;
}

void terms_free(Terms *terms) {
  for (size_t i = 0; i < terms->value_count; i++) {
    free(terms->values[i].name);
    free(terms->values[i].value);
  }
  free(terms->values);
  free(terms->array);
  free(terms->element);
}
