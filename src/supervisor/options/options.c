#include "supervisor/options/options.h"
#include "arch_machine.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/options/file_name.h"
#include "supervisor/options/table.h"
#include <ctype.h>

enum { DEFAULT_FRAMES = 16 };

static const Choice yes_or_no[] = {{"yes", 1}, {"no", 0}, {NULL, 0}};
static const Choice leak_kinds[] = {{"definite", LEAK_DEFINITE},
                                    {"indirect", LEAK_INDIRECT},
                                    {"possible", LEAK_POSSIBLE},
                                    {"reachable", LEAK_REACHABLE},
                                    {"all", LEAK_DEFINITE | LEAK_INDIRECT | LEAK_POSSIBLE | LEAK_REACHABLE},
                                    {"none", 0},
                                    {NULL, 0}};

// Each parser of a value returns NULL, or what it expected.
static char *parse_choice(const Choice *choices, const char *word, size_t length, int *value) {
  for (const Choice *choice = choices; choice->word; choice++) {
    if (strlen(choice->word) != length || strncmp(choice->word, word, length)) continue;
    *value = choice->value;
    return NULL;
  }
  char *expected = concat("expected ", choices->word, NULL);
  for (const Choice *choice = choices + 1; choice->word; choice++)
    expected = reconcat(expected, expected, choice[1].word ? ", " : " or ", choice->word, NULL);
  return expected;
}

static char *parse_leak_kinds(const char *list, int *kinds) {
  *kinds = 0;
  do {
    int kind = 0;
    size_t length = strcspn(list, ",");
    char *fault = parse_choice(leak_kinds, list, length, &kind);
    if (fault) return fault;
    *kinds |= kind;
    list += length;
  } while (*list++);
  return NULL;
}

static char *parse_value(const OptionRow *row, const char *value, void *field) {
  int *number = field, yes = 0;
  const char *fault = NULL;
  switch (row->type) {
  case OPTION_FLAG: return parse_choice(yes_or_no, value, strlen(value), number);
  case OPTION_CHOICE: return parse_choice(row->choices, value, strlen(value), number);
  case OPTION_LEAK_KINDS: return parse_leak_kinds(value, number);
  case OPTION_LEAK_BITS: {
    char *expected = parse_choice(row->choices, value, strlen(value), &yes);
    *number = yes ? *number | row->most : *number & ~row->least;
    return expected;
  }
  case OPTION_NUMBER:
    if (parse_number(value, row->least, row->most, number)) return NULL;
    return xasprintf("expected a number from %d to %d", row->least, row->most);
  case OPTION_FILES: words_add(field, value); return NULL;
  case OPTION_OUTPUT: fault = file_name_fault(value); // fall through
  default: *(const char **)field = value; return fault ? xstrdup(fault) : NULL;
  }
}

static const char *made_absolute(const OptionRow *row, const char *value) {
  bool is_path = row->type == OPTION_FILE || row->type == OPTION_FILES || row->type == OPTION_OUTPUT;
  const char *directory = getpwd();
  if (!is_path || *value == '/' || !directory || starts_with(value, "%q")) return value;
  return concat(row->type == OPTION_OUTPUT ? file_name_quote(directory) : directory, "/", value, NULL);
}

static const OptionRow *row_named(const char *name) {
  for (const OptionRow *row = option_rows; row < option_rows + option_row_count; row++)
    if (row->names && matches_any(name, row->names)) return row;
  return NULL;
}

// Parses the option at *words and steps past it.
static char *parse_option(Options *options, char ***words) {
  const char *given = *(*words)++, *word = given;
  if (starts_with(word, "--memcheck:")) word = concat("--", strchr(word, ':') + 1, NULL); // Valgrind's tool prefix
  if (starts_with(word, "-n") && isdigit((unsigned char)word[2])) word = concat("-n=", word + 2, NULL);
  char *name = xstrndup(word, strcspn(word, "="));
  const char *value = word[strlen(name)] ? word + strlen(name) + 1 : NULL;

  const OptionRow *row = row_named(name);
  if (!row && matches_any(name, options_without_effect)) return NULL;
  if (!row) return xasprintf("unknown option '%s'; 'ranksan --help' lists the options", given);
  bool counts_ranks = row->field == offsetof(Options, ranks);
  if (!value && row->type == OPTION_FLAG) value = "yes";
  if (!value && counts_ranks && **words) value = *(*words)++;
  if (!value || !*value)
    return xasprintf("%s needs a value, as in %s%c%s", name, name, counts_ranks ? ' ' : '=', row->value ?: "yes");

  const char *settled = made_absolute(row, value);
  char *fault = parse_value(row, settled, (char *)options + row->field);
  if (fault) return xasprintf("bad value '%s' for %s: %s", value, name, fault);
  // Of a descriptor and a file for the same output, the later one counts.
  if (row->field == offsetof(Options, xml_fd)) options->reports[FORMAT_XML] = xasprintf("/dev/fd/%d", options->xml_fd);
  if (row->field == offsetof(Options, log_fd)) options->log_file = NULL;
  if (row->field == offsetof(Options, log_file)) options->log_fd = -1;
  if (!counts_ranks && !matches_any(name, "--launcher --join --within --spawn --schedules --trace"))
    words_add(&options->for_ranks, concat(name, "=", settled, NULL));
  return NULL;
}

// Stops at the first word that is no option, or after "--".
static char *parse_options(Options *options, char ***words) {
  while (**words && ***words == '-') {
    if (!strcmp(**words, "--")) {
      ++*words;
      break;
    }
    char *fault = parse_option(options, words);
    if (fault) return fault;
  }
  return NULL;
}

static char *parse_defaults(Options *options, const char *defaults) {
  if (!defaults || !defaults[strspn(defaults, " \t\r\n")]) return NULL;
  char **words = buildargv(defaults);
  char *fault = parse_options(options, &words);
  if (!fault && *words && **words) fault = xasprintf("'%s' is not an option", *words);
  return fault ? concat("in RANKSAN_OPTS: ", fault, NULL) : NULL;
}

char *options_parse(Options *options, char **argv, const char *defaults) {
  *options = (Options){.level = HAS_TRANSLATOR ? LEVEL_FULL : LEVEL_CALLS,
                       .frames = DEFAULT_FRAMES,
                       .undefined_values = true,
                       .mismatched_frees = true,
                       .bounds = true,
                       .data_races = true,
                       .float_errors = true,
                       .leak_check = LEAKS_FULL,
                       .leaks_shown = LEAK_DEFINITE,
                       .leaks_as_errors = -1,
                       .log_fd = -1,
                       .xml_fd = -1,
                       .error_limit = true,
                       .error_status = EXIT_FINDINGS,
                       .invocation = argv,
                       .command = argv + 1};
  bool defaults_included =
      argv[1] && matches_any(argv[1], "--join=* --within=*"); // by the ranksan that wrote this command
  char *fault = defaults_included ? NULL : parse_defaults(options, defaults);
  if (!fault) fault = parse_options(options, &options->command);
  if (!fault && options->level == LEVEL_FULL && !HAS_TRANSLATOR)
    fault = xstrdup("--level=full is not available on " PROCESSOR_NAME "; leave it out to check at --level=calls");
  if (options->baseline) options->error_limit = false; // or known findings could crowd a new one out
  options->start_ms = options->outer_start ? strtoll(options->outer_start, NULL, 10) : epoch_ms();
  return fault;
}

Settings options_settings(const Options *options) {
  return (Settings){.level = options->level,
                    .on_error = options->on_error,
                    .frames = options->frames < MAX_FRAMES ? options->frames : MAX_FRAMES,
                    .leaks_shown = options->leaks_shown,
                    .leak_check = options->leak_check != LEAKS_OFF,
                    .undefined_values = options->undefined_values,
                    .bounds = options->bounds,
                    .replays = options->replay && !options->spawn,
                    .exploring = options->exploring,
                    .data_races = options->data_races,
                    .float_errors = options->float_errors,
                    .mpi_internals = options->mpi_internals,
                    .all_findings = !options->error_limit,
                    .follows_children = options->trace_children != TRACE_NONE,
                    .trace_children = options->trace_children == TRACE_ALL,
                    .heap_profile = options->reports[FORMAT_HTML] != NULL};
}
