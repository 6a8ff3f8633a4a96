// libraries: supervisor
#include "expect.h"
#include "supervisor/base/memory.h"
#include "supervisor/options/file_name.h"
#include "supervisor/options/options.h"
#include "supervisor/options/table.h"
#include <unistd.h>

static Options options;

static const char *parse(const char *line, const char *defaults) {
  return options_parse(&options, buildargv(concat("ranksan ", line, NULL)), defaults) ?: "";
}

static void test_values(void) {
  EXPECT_TEXT(parse("-n 3 --level=calls --json=r.json -q ./app --level=full -n 9", NULL), "");
  EXPECT(options.ranks == 3 && options.level == LEVEL_CALLS && options.quiet);
  EXPECT_TEXT(options.reports[FORMAT_JSON], "/tmp/r.json");
  EXPECT_TEXT(options.command[0], "./app");
  EXPECT_TEXT(options.command[1], "--level=full");

  EXPECT_TEXT(parse("-n12 -- -app", NULL), "");
  EXPECT(options.ranks == 12 && !strcmp(options.command[0], "-app"));

  EXPECT_TEXT(parse("--memcheck:show-leak-kinds=possible,reachable --show-reachable=no --num-callers=200 a", NULL), "");
  EXPECT_EQUAL(options_settings(&options).leaks_shown, LEAK_POSSIBLE);
  EXPECT_EQUAL(options_settings(&options).frames, MAX_FRAMES);
  EXPECT_TEXT(parse("--tool=memcheck --track-origins=yes --vgdb=no -v -s --leak-check=yes --xml=yes a", NULL), "");
}

static void test_defaults(void) {
  EXPECT_TEXT(parse("--num-callers=5 a", " --num-callers=9\t--suppressions='my file' "), "");
  EXPECT_EQUAL(options.frames, 5);
  EXPECT_TEXT(options.suppressions.items[0], "/tmp/my file");
  EXPECT_TEXT(parse("--log-fd=1 --xml-file=/x a", "--log-file=log --xml-fd=3"), "");
  EXPECT(!options.log_file && options.log_fd == 1);
  EXPECT_TEXT(options.reports[FORMAT_XML], "/x");
  EXPECT_TEXT(parse("a", "oops"), "in RANKSAN_OPTS: 'oops' is not an option");
}

static void test_refusals(void) {
  EXPECT_TEXT(parse("--level=fast a", NULL), "bad value 'fast' for --level: expected full or calls");
  EXPECT_TEXT(parse("--json a", NULL), "--json needs a value, as in --json=FILE");
  const char *bad[] = {"--frobnicate a",
                       "-n 0 a",
                       "-n 2x a",
                       "-n 99999999999 a",
                       "-n",
                       "--json= a",
                       "--log-file=a%z a",
                       "--log-file=% a",
                       "--log-file=%q{A a",
                       "--tool=helgrind a",
                       "--leak a",
                       "'--*' a",
                       "-n -1 a",
                       "--error-exitcode=256 a",
                       "--show-leak-kinds=definite, a"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) EXPECT_THAT(*parse(bad[i], NULL), "%s was accepted", bad[i]);
}

static void test_file_names(void) {
  setenv("NODE", "n%p", true);
  EXPECT_TEXT(file_name_expand("a.%p.%r.%q{NODE}.100%%", 42, 7), "a.42.7.n%p.100%");
  EXPECT(!file_name_expand("%q{NO_SUCH_VARIABLE}", 1, 1));
  EXPECT(!file_name_varies("%%p"));
  EXPECT_TEXT(file_name_expand(file_name_quote("/50%p/%"), 1, 1), "/50%p/%");
}

static char *random_option(void) {
  static const char *const pieces[] = {"yes", "no", "full", "all", ",", "1", "64",   "-",
                                       "%",   "p",  "q{",   "}",   "/", "=", "\xff", " "};
  const char *names = option_rows[random() % option_row_count].names ?: "--vgdb";
  char *word = concat(xstrndup(names, strcspn(names, " ")), random() % 8 ? "=" : "", NULL);
  for (long count = 1 + random() % 4 / 2 * (random() % 4); count--;)
    word = concat(word, pieces[random() % COUNT_OF(pieces)], NULL);
  return word;
}

// Whatever is accepted must mean the same to a rank, which gets it on a command line of its own.
static void test_random_lines(void) {
  int accepted = 0;
  srandom(1);
  for (int round = 0; round < 20000; round++) {
    char *argv[] = {"ranksan", random_option(), random_option(), "app", NULL};
    if (options_parse(&options, argv, random() % 4 ? NULL : random_option()) || !*options.command) continue;
    accepted++;
    Words line = {0};
    words_add_all(&line, (char *[]){"ranksan", "--join=/run", NULL});
    words_add_all(&line, options.for_ranks.items);
    words_add(&line, "app");
    Options rank;
    EXPECT_TEXT(options_parse(&rank, line.items, "--not-read-again") ?: "", "");
    EXPECT(rank.frames == options.frames && rank.leaks_shown == options.leaks_shown && rank.level == options.level);
    EXPECT_TEXT(rank.log_file ?: "", options.log_file ?: "");
    EXPECT_EQUAL(rank.suppressions.count, options.suppressions.count);
    if (options.log_file) free(file_name_expand(options.log_file, 1, 1));
  }
  EXPECT(accepted > 500);
}

int main(void) {
  EXPECT(!chdir("/tmp"));
  test_values();
  test_defaults();
  test_refusals();
  test_file_names();
  test_random_lines();
  return 0;
}
