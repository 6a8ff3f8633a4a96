// main.c: runs the generated programs of a range of seeds, one after the other, and prints a checksum for each.
#include "script.h"
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

Options options = {.steps = UINT32_MAX};

static _Noreturn void usage(void) {
  fputs("usage: generated [OPTION]... FIRST_SEED [LAST_SEED]\n"
        "  --print            describe each step as it starts\n"
        "  --steps=N,...      run only these steps\n"
        "  --families=A,...   run only the steps of these families (see script.c)\n"
        "  --threads          ask for MPI_THREAD_MULTIPLE, and run the steps that need it\n"
        "  --huge=N           make N in a thousand sizes huge\n"
        "  --fault=NAME|any   plant one fault (see faults.c), and print the finding that it must give\n",
        stderr);
  exit(2);
}

static uint64_t number(const char *text) {
  char *end;
  uint64_t value = strtoull(text, &end, 10);
  if (end == text || *end || *text == '-') usage();
  return value;
}

static uint32_t step_set(const char *text) {
  uint32_t steps = 0;
  for (char *end; *text; text = end + (*end == ',')) {
    unsigned long step = strtoul(text, &end, 10);
    if (end == text || step >= MOST_STEPS) usage();
    steps |= 1U << step;
  }
  return steps;
}

static void read_options(int argc, char **argv) {
  static const struct option known[] = {{"print", no_argument, NULL, 'p'},
                                        {"steps", required_argument, NULL, 's'},
                                        {"families", required_argument, NULL, 'a'},
                                        {"threads", no_argument, NULL, 't'},
                                        {"huge", required_argument, NULL, 'h'},
                                        {"fault", required_argument, NULL, 'f'},
                                        {0}};
  for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) switch (letter) {
    case 'p': options.print = true; break;
    case 's': options.steps = step_set(optarg); break;
    case 'a': options.families = optarg; break;
    case 't': options.threads = true; break;
    case 'h': huge_permille = (int)number(optarg); break;
    case 'f': options.fault = optarg; break;
    default: usage();
    }
  if (options.families && !families_exist(options.families)) usage();
  if (options.fault && !fault_exists(options.fault)) usage();
  if (argc - optind != 1 && argc - optind != 2) usage();
}

int main(int argc, char **argv) {
  read_options(argc, argv);
  uint64_t first = number(argv[optind]), last = number(argv[argc - 1]);
  int wanted = options.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, granted;
  MPI_Init_thread(&argc, &argv, wanted, &granted);
  Comm world = comm_from(MPI_COMM_WORLD);
  if (granted < wanted || world.size > MOST_RANKS) {
    fprintf(stderr, "generated: needs thread level %d and at most %d ranks\n", wanted, MOST_RANKS);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  for (uint64_t seed = first; seed <= last; seed++) {
    Script script = {.seed = seed, .everyone = world};
    script_run(&script);
    MPI_Allreduce(MPI_IN_PLACE, &script.checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (world.me == 0) printf("seed %" PRIu64 " checksum %016" PRIx64 "\n", seed, script.checksum);
    fflush(stdout);
  }
  MPI_Finalize();
  return 0;
}
