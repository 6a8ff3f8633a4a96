#include "generator/rows.h"
#include "mpi/core/roles.h"
#include <ctype.h>

enum { MAX_LIKE_DEPTH = 16 };

static const RoleFacts roles[] = {
#define X(name, stage, operands) {#name, operands, stage},
    ROLES(X)
#undef X
        {0}};
static const char *const handle_shorthands[] = {"COMM", "WIN",  "FILE",       "GROUP",  "SESSION",
                                                "OP",   "INFO", "ERRHANDLER", "KEYVAL", NULL};
static const char *const traits[] = {
    "PERSISTENT",        "COLLECTIVE", "ANY_TIME",       "ANY_THREAD", "NO_CODE", "CONVERSION", "STANDALONE",
    "ANY_TIME_IN_MPI_4", "DUPLICATES", "RETURNS_ERRORS", "PURE",       "NARROW",  NULL};

// HEAD or HEAD(operands).
typedef struct {
  const char *head;
  Texts operands;
} Item;

static Item item_of(const char *text) {
  size_t length = word_length(text);
  Item item = {.head = text_of("%.*s", (int)length, text)};
  if (text[length] == '(') item.operands = split_at_commas(text + length + 1, closing_parenthesis(text + length));
  return item;
}

static const char *operand(const Row *row, Item item, size_t index) {
  if (index >= item.operands.count) die("%s: %s lacks an operand", row->where, item.head);
  return item.operands.items[index];
}

static bool is_among(const char *word, const char *const *words) {
  while (*words && !equal(*words, word)) words++;
  return *words != NULL;
}

static Argument plain_argument(const Row *row, Item item) {
  Argument argument = {.role = roles};
  while (argument.role->name && !equal(argument.role->name, item.head)) argument.role++;
  if (!argument.role->name) die("%s: %s is no role", row->where, item.head);
  size_t used = 0;
  for (const char *form = argument.role->operands; *form; form++) {
    if (*form == '?' && used == item.operands.count) break;
    switch (*form) {
    case 'n': argument.name = operand(row, item, used++); break;
    case 'k': argument.kind = operand(row, item, used++); break;
    case 't': argument.rule = operand(row, item, used++); break;
    case 'a': APPEND(argument.with, operand(row, item, used++)); break;
    case 'e': APPEND(argument.expressions, operand(row, item, used++)); break;
    default: break;
    }
  }
  if (used != item.operands.count) die("%s: %s has too many operands", row->where, item.head);
  if (starts_with(item.head, "DATATYPE")) argument.kind = "DATATYPE";
  return argument;
}

static Argument argument_of(const Row *row, Item item) {
  if (is_among(item.head, handle_shorthands))
    return argument_of(row, item_of(text_of("HANDLE(%s, %s)", item.head, operand(row, item, 0))));
  bool conditional = equal(item.head, "IF"), or_null = equal(item.head, "OR_NULL");
  bool or_in_place = equal(item.head, "OR_IN_PLACE");
  if (!conditional && !or_null && !or_in_place) return plain_argument(row, item);
  Argument argument = argument_of(row, item_of(operand(row, item, conditional)));
  if (conditional) argument.condition = operand(row, item, 0);
  argument.or_null |= or_null;
  argument.or_in_place |= or_in_place;
  return argument;
}

const Argument *argument_named(const Row *row, const char *name) {
  EACH(argument, row->arguments) if (equal(argument->name, name)) return argument;
  return NULL;
}

static void set_argument(Row *row, Argument argument) {
  Argument *earlier = (Argument *)argument_named(row, argument.name);
  if (earlier) *earlier = argument;
  else APPEND(row->arguments, argument);
}

static void drop_argument(Row *row, const char *name) {
  Argument *dropped = (Argument *)argument_named(row, name);
  if (!dropped) die("%s: there is no argument %s to drop", row->where, name);
  const Argument *last = &row->arguments.items[--row->arguments.count];
  memmove(dropped, dropped + 1, (size_t)(last - dropped) * sizeof *dropped);
}

const Row *row_named(const Chapters *chapters, const char *name) {
  EACH(row, chapters->rows) if (equal(row->name, name)) return row;
  return NULL;
}

static void apply_items(const Chapters *chapters, Row *row, Texts items, int depth) {
  EACH(text, items) {
    Item item = item_of(*text);
    if (equal(item.head, "LIKE")) {
      const Row *model = row_named(chapters, operand(row, item, 0));
      if (!model || depth == MAX_LIKE_DEPTH) die("%s: %s leads to no row", row->where, *text);
      apply_items(chapters, row, model->items, depth + 1);
    } else if (equal(*text, "WITHOUT(LARGE)")) row->has_large_form = false;
    else if (equal(item.head, "WITHOUT")) drop_argument(row, operand(row, item, 0));
    else if (equal(item.head, "LARGE")) row->has_large_form = true;
    else if (equal(item.head, "INLINED")) row->is_inlined = depth == 0; // LIKE does not pass it on
    else if (equal(item.head, "CHECK")) intern(&row->checks, operand(row, item, 0));
    else if (equal(item.head, "BY")) row->perform = operand(row, item, 0);
    else if (equal(item.head, "REPEAT")) row->repeat = operand(row, item, 0);
    else if (equal(item.head, "AFTER")) intern(&row->effects, operand(row, item, 0));
    else if (equal(item.head, "NAMED")) row->shown_name = operand(row, item, 0);
    else if (equal(item.head, "VARIANT")) row->variant = operand(row, item, 0);
    else if (is_among(item.head, traits)) intern(&row->traits, item.head);
    else set_argument(row, argument_of(row, item));
  }
}

static void blank_comments(char *text) {
  for (char *comment; (comment = strstr(text, "//")); text = comment) memset(comment, ' ', strcspn(comment, "\n"));
}

static void read_chapter(Chapters *chapters, const char *path) {
  char *text = read_file(path);
  blank_comments(text);
  int line = 1;
  for (const char *at = text, *end = text; *at; line += *at++ == '\n') {
    if (at < end || isspace((unsigned char)*at)) continue;
    Row row = {.where = text_of("%s:%d", path, line)};
    const char *open = at + word_length(at), *close = *open == '(' ? closing_parenthesis(open) : NULL;
    if (!close) die("%s: expected CALL(...) or INCLUDE(...)", row.where);
    end = close + 1;
    Item item = item_of(at);
    row.name = operand(&row, item, 0);
    row.items = (Texts){item.operands.items + 1, item.operands.count - 1};
    if (equal(item.head, "INCLUDE")) intern(&chapters->includes, row.name);
    else if (!equal(item.head, "CALL")) die("%s: expected CALL or INCLUDE, not %s", row.where, item.head);
    else if (row_named(chapters, row.name)) die("%s: %s has a row already", row.where, row.name);
    else APPEND(chapters->rows, row);
  }
}

Chapters read_chapters(char **paths, int count) {
  Chapters chapters = {0};
  for (int i = 0; i < count; i++) read_chapter(&chapters, paths[i]);
  EACH(row, chapters.rows) apply_items(&chapters, row, row->items, 0);
  return chapters;
}
