#include "supervisor/launch/placement.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/protocol/decode.h"
#include <limits.h>
#include <unistd.h>

enum { MOST_ANCESTORS = 32 };

typedef struct {
  const char *rank, *ranks;
  const char *ranks_here, *nodes; // either tells whether there are other nodes
  const char *job[4];             // without these, the job is known by Hydra's proxy
  const char *mark;               // one that no other launcher sets, if the rank's is not
  bool may_lack_size;
} LauncherVariables;

// Where two seem equally near, the earlier is taken: Slurm starts other launchers, and sets the variables of later
// rows.
static const LauncherVariables launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", .ranks_here = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .job = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_ID", .mark = "PMI_PORT", .may_lack_size = true}, // Hydra with -pmi-port
    {"PMI_RANK", "PMI_SIZE", .ranks_here = "MPI_LOCALNRANKS", .mark = "MPI_LOCALNRANKS"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", .nodes = "FLUX_JOB_NNODES",
     .job = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "SLURM_JOB_ID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", .nodes = "SLURM_STEP_NUM_NODES",
     .job = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
    {"PALS_RANKID", "PMI_SIZE", .ranks_here = "PALS_LOCAL_SIZE", .job = {"PALS_APID"}, .may_lack_size = true},
    {"PMI_RANK", "PMI_SIZE", .ranks_here = "PMI_LOCAL_SIZE", .job = {"PALS_APID", "PMI_JOBID"},
     .mark = "PMI_LOCAL_SIZE"},
    {"PMIX_RANK", .job = {"PMIX_NAMESPACE"}, .may_lack_size = true},
};

static bool number_in(const char *variable, int least, int most, int *number) {
  return variable && parse_number(getenv(variable), least, most, number);
}

// ---- The processes above this one ----

// The pieces of a file in /proc, between `separator`s. None if it cannot be read.
static Words pieces_of(const char *path, char separator) {
  Words pieces = {0};
  FILE *file = fopen(path, "re");
  char *piece = NULL;
  size_t room;
  while (file && getdelim(&piece, &room, separator, file) > 0) words_add(&pieces, xstrdup(piece));
  if (file) fclose(file);
  free(piece);
  return pieces;
}

// What follows `prefix` in the piece that begins with it, or with `next` the piece after that. The caller frees it.
static char *fact_of(pid_t pid, const char *file, char separator, const char *prefix, bool next) {
  char *path = xasprintf("/proc/%d/%s", pid, file), *fact = NULL;
  Words pieces = pieces_of(path, separator);
  for (size_t i = 0; i < pieces.count; i++) {
    if (!fact && starts_with(pieces.items[i], prefix) && i + next < pieces.count)
      fact = xstrdup(next ? pieces.items[i + 1] : pieces.items[i] + strlen(prefix));
    free(pieces.items[i]);
  }
  free(pieces.items);
  free(path);
  return fact;
}

static pid_t parent_of(pid_t pid) {
  char *text = fact_of(pid, "status", '\n', "PPid:", false);
  pid_t parent = text ? (pid_t)strtol(text, NULL, 10) : 0;
  free(text);
  return parent;
}

// How many of them have this variable as we have it. A launcher's own variables end below it, and those of an outer
// launcher further up.
static int inherited_depth(const char *variable) {
  char *prefix = concat(variable, "=", NULL);
  int depth = 0;
  for (pid_t pid = getppid(); pid && depth < MOST_ANCESTORS; pid = parent_of(pid), depth++) {
    char *value = fact_of(pid, "environ", '\0', prefix, false);
    bool same = value && !strcmp(value, getenv(variable) ?: "");
    free(value);
    if (!same) break;
  }
  free(prefix);
  return depth;
}

static pid_t hydra_proxy(void) {
  pid_t pid = getppid();
  for (int depth = 0; pid && depth < MOST_ANCESTORS; pid = parent_of(pid), depth++) {
    char *rest = fact_of(pid, "comm", '\n', "hydra_pmi_proxy", false);
    bool found = rest;
    free(rest);
    if (found) return pid;
  }
  return 0;
}

// ---- The job ----

// MPICH's Hydra names it in no variable, but each of its proxies is told the address of the one mpiexec.
static uint64_t hydra_job(pid_t proxy) {
  char *address = proxy ? fact_of(proxy, "cmdline", '\0', "--control-port", true) : NULL;
  const char *name = address ?: getenv("I_MPI_HYDRA_UUID");
  uint64_t job = name ? hash_text(0, name) : (uint64_t)proxy;
  free(address);
  return job;
}

static void identify(const LauncherVariables *names, Placement *placement) {
  for (size_t i = 0; i < COUNT_OF(names->job) && names->job[i]; i++)
    if (getenv(names->job[i])) placement->job = hash_text(placement->job, getenv(names->job[i]));
  if (names->job[0]) return;
  placement->daemon = hydra_proxy();
  placement->job = hydra_job(placement->daemon);
}

static bool read_placement(const LauncherVariables *names, Placement *placement) {
  int here = 0, nodes = 0;
  *placement = (Placement){.launched = true};
  if (!number_in(names->rank, 0, MAX_RANKS - 1, &placement->rank) || (names->mark && !getenv(names->mark)))
    return false;
  if (starts_with(names->rank, "SLURM") && getenv("SLURM_PTY_PORT")) return false; // an interactive shell of srun's
  bool has_size = number_in(names->ranks, placement->rank + 1, MAX_RANKS, &placement->ranks);
  bool has_layout = number_in(names->ranks_here, 1, MAX_RANKS, &here) || number_in(names->nodes, 1, MAX_RANKS, &nodes);
  placement->many_nodes = !has_size || (nodes ? nodes > 1 : here < placement->ranks);
  placement->size_is_unknown = !has_size;
  if (!has_size) placement->ranks = placement->rank + 1;
  return (has_size && has_layout) || (names->may_lack_size && !getenv("SLURM_PTY_PORT"));
}

static const char *mark_of(const LauncherVariables *names) { return names->mark ?: names->rank; }

Placement placement_find(void) {
  Placement placement = {.ranks = 1}, other;
  const LauncherVariables *nearest = NULL;
  for (const LauncherVariables *names = launchers; names < launchers + COUNT_OF(launchers); names++) {
    if (!read_placement(names, &other)) continue;
    if (nearest && inherited_depth(mark_of(names)) >= inherited_depth(mark_of(nearest))) continue;
    nearest = names;
    placement = other;
  }
  if (nearest) identify(nearest, &placement);
  return placement;
}

uint64_t placement_node(const Placement *placement) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  Words boot = pieces_of("/proc/sys/kernel/random/boot_id", '\n');
  return hash_text(hash_text(placement->daemon, host), boot.count ? boot.items[0] : "");
}
