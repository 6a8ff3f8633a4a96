#include "supervisor/launch/program.h"
#include "arch_machine.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/launch/child.h"
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SCRIPT_LINE_BYTES = 256, NESTED_SCRIPTS = 4 }; // the kernel's limits

static const char mpi_libraries[] =
    "libmpi.so* libmpich.so* libmpi_abi.so* libmpi_ibm.so* "
    // Cray has one for each compiler.
    "libmpi_cray.so* libmpi_gnu*.so* libmpi_intel.so* libmpi_nvidia.so* libmpi_amd.so* libmpi_aocc.so*";
static const char sanitizer_libraries[] = "lib[almt]san.so* libhwasan.so* libclang_rt.[almt]san*";

static bool is_executable(const char *path) {
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode) && !eaccess(path, X_OK);
}

static char *seen_from(const char *directory, const char *name) {
  return directory && *name != '/' ? concat(directory, "/", name, NULL) : xstrdup(name);
}

char *program_find_in(const char *search_path, const char *name, const char *directory) {
  char *search = xstrdup(strchr(name, '/') ? "" : search_path), *rest = search, *found = NULL;
  for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
    char *path = strchr(name, '/') ? xstrdup(name) : concat(*folder ? folder : ".", "/", name, NULL);
    found = seen_from(directory, path);
    free(path);
    if (is_executable(found)) break;
    free(found);
    found = NULL;
  }
  free(search);
  return found;
}

char *program_find(const char *name, const char *directory, bool here_too) {
  char *found = program_find_in(getenv("PATH") ?: "/bin:/usr/bin", name, directory);
  return found || !here_too ? found : program_find_in(".", name, directory);
}

static char *why_not_found(const char *name, const char *directory) {
  char *path = seen_from(directory, name);
  struct stat status;
  int error = stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
  bool executable = is_executable(path);
  free(path);
  if (executable) return xasprintf("%s is not in PATH; did you mean ./%s?", name, name);
  if (error == ENOENT && !strchr(name, '/')) return xasprintf("%s: command not found", name);
  return error ? xasprintf("cannot run %s: %s", name, strerror(error)) : xasprintf("%s is not executable", name);
}

// The path of the first library that matches, in a listing from libraries_of.
static char *library_among(const char *listing, const char *patterns) {
  char *lines = xstrdup(listing), *rest = lines, *found = NULL;
  for (char *line; !found && (line = strsep(&rest, "\n"));) { // "\tNAME => PATH (ADDRESS)"
    char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
    if (!arrow || !address || address <= arrow + strlen(" => ")) continue;
    *arrow = address[-1] = '\0';
    if (matches_any(line + strspn(line, "\t"), patterns)) found = xstrdup(arrow + strlen(" => "));
  }
  free(lines);
  return found;
}

// What the loader would load with `file`. None of it is run.
static char *libraries_of(const char *loader, const char *file) {
  char *real = lrealpath(file); // $ORIGIN is the real file's directory
  char *listing = output_of((char *[]){(char *)loader, "--list", real, NULL});
  free(real);
  return listing;
}

char *mpi_library_of(const char *file) {
  char *listing = libraries_of(GLIBC_LOADER, file), *library = library_among(listing, mpi_libraries);
  free(listing);
  return library;
}

const char *mpi_family(const char *library) {
  if (matches_any(lbasename(library), "libmpi.so.40")) return "openmpi";
  return matches_any(lbasename(library), "libmpi.so.12 libmpich.so.12") ? "mpich" : NULL;
}

static const char *loader_of(Elf *elf) {
  size_t count = 0;
  GElf_Phdr segment;
  elf_getphdrnum(elf, &count);
  for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
    if (segment.p_type != PT_INTERP) continue;
    Elf_Data *name = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
    return name && memchr(name->d_buf, '\0', name->d_size) ? name->d_buf : "";
  }
  return NULL;
}

static bool defines(Elf *elf, const char *name) {
  GElf_Shdr header;
  GElf_Sym symbol;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
    Elf_Data *table = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++)
      if (symbol.st_shndx != SHN_UNDEF && !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
        return true;
  }
  return false;
}

// `elf` is NULL if its symbols need no look.
static char *libraries_problem(Elf *elf, const char *path, bool has_mpi, bool has_sanitizer) {
  if (has_sanitizer || defines(elf, "__asan_init") || defines(elf, "__msan_init") || defines(elf, "__tsan_init"))
    return xasprintf("%s is built with a sanitizer, which needs the same address space; build it without", path);
  if (!has_mpi && defines(elf, "PMPI_Init"))
    return xasprintf("%s has MPI linked in statically, where its calls cannot be seen; link with the shared library",
                     path);
  return NULL;
}

static Elf *open_elf(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
  elf_cntl(elf, ELF_C_FDREAD);
  close(file);
  return elf;
}

// A layer is chosen by a function that came with MPI 3.
static bool is_older_than_mpi_3(const char *library) {
  Elf *elf = open_elf(library);
  bool older = !defines(elf, "PMPI_Get_library_version") && defines(elf, "PMPI_Init");
  elf_end(elf);
  return older;
}

static char *linking_problem(Program *program, Elf *elf, const char *path, const char *loader) {
  char *listing = libraries_of(loader, path), *sanitizer = library_among(listing, sanitizer_libraries);
  const char *mpi = program->mpi_library = library_among(listing, mpi_libraries);
  char *problem = libraries_problem(elf, path, mpi, sanitizer);
  free(sanitizer);
  free(listing);
  if (problem || !mpi || !is_older_than_mpi_3(mpi)) return problem;
  return xasprintf("%s uses %s, which is older than MPI 3; ranksan cannot check it", path, mpi);
}

static char *binary_problem(Program *program, Elf *elf, const char *path, bool with_libraries) {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf, &header))
    return xasprintf("%s is neither an ELF executable nor a script that begins with #!", path);
  program->is_elf = true;
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    return xasprintf("%s is a 32-bit program; ranksan checks only " PROCESSOR_NAME, path);
  if (header.e_machine != ELF_MACHINE)
    return xasprintf("%s is built for another processor; ranksan checks only " PROCESSOR_NAME, path);
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) return xasprintf("%s is not a linked program", path);
  const char *loader = loader_of(elf);
  if (!loader)
    return xasprintf("%s is statically linked, or a library; ranksan needs a dynamically linked program", path);
  if (strcmp(lbasename(loader), lbasename(GLIBC_LOADER)) != 0 && !matches_any(lbasename(loader), "ld-2.*.so ld.so"))
    return xasprintf("%s is built for another C library (%s); ranksan needs glibc", path, loader);
  if (!is_executable(loader)) return xasprintf("%s needs the loader %s, which is missing", path, loader);
  return with_libraries ? linking_problem(program, elf, path, loader) : NULL;
}

// The loader ignores LD_PRELOAD for a program that gains privileges.
static bool gains_privileges(int file) {
  struct stat status;
  if (fstat(file, &status)) return false;
  return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
         (getuid() && fgetxattr(file, "security.capability", NULL, 0) > 0);
}

static char *executable_problem(Program *program, const char *path, int depth, bool with_libraries);

// `line` is what follows #!.
static char *script_problem(Program *program, const char *path, char *line, int depth, bool with_libraries) {
  line[strcspn(line, "\n")] = '\0';
  if (strchr(line, '\r')) return xasprintf("%s has Windows line ends, so its interpreter cannot be found", path);
  const char *interpreter = strtok_r(line, " \t", &line) ?: "", *argument = strtok_r(line, " \t", &line);
  if (depth == NESTED_SCRIPTS || !is_executable(interpreter))
    return xasprintf("%s names the interpreter '%s', which cannot be run", path, interpreter);
  char *problem = executable_problem(program, interpreter, depth + 1, with_libraries);
  if (!with_libraries) return problem;
  bool through_env = argument && !strcmp(lbasename(interpreter), "env");
  program->interpreter = through_env ? program_find(argument, NULL, false) : xstrdup(interpreter);
  return problem;
}

static char *executable_problem(Program *program, const char *path, int depth, bool with_libraries) {
  char start[SCRIPT_LINE_BYTES] = "", *problem;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return xasprintf("cannot read %s: %s", path, strerror(errno));
  if (read(file, start, sizeof start - 1) > 0 && starts_with(start, "#!")) {
    problem = script_problem(program, path, start + 2, depth, with_libraries);
  } else if (gains_privileges(file)) {
    program->is_elf = true;
    problem =
        xasprintf("%s is set-user-ID or otherwise privileged, so nothing can be loaded into it; check a copy", path);
  } else {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    problem = binary_problem(program, elf, path, with_libraries);
    elf_end(elf);
  }
  close(file);
  return problem;
}

char *program_inspect(Program *program, const char *name, const char *directory, bool here_too) {
  *program = (Program){.path = program_find(name, directory, here_too)};
  return program->path ? executable_problem(program, program->path, 0, true) : why_not_found(name, directory);
}

char *program_preload_problem(const char *path, bool *runs) {
  Program program = {0};
  char *problem = executable_problem(&program, path, 0, false);
  *runs = program.is_elf;
  if (program.is_elf) return problem;
  free(problem);
  return NULL;
}

bool program_is_stripped(const char *path) {
  Elf *elf = open_elf(path);
  GElf_Shdr header = {0};
  for (Elf_Scn *section = NULL; header.sh_type != SHT_SYMTAB && (section = elf_nextscn(elf, section));)
    gelf_getshdr(section, &header);
  elf_end(elf);
  return header.sh_type != SHT_SYMTAB;
}

static bool maps_library(pid_t pid, const char *patterns) {
  char *path = xasprintf("/proc/%d/maps", pid), *line = NULL;
  FILE *maps = fopen(path, "re");
  size_t room;
  bool found = false;
  while (maps && !found && getline(&line, &room, maps) > 0) found = matches_any(lbasename(line), patterns);
  if (maps) fclose(maps);
  free(line);
  free(path);
  return found;
}

bool running_program_has_mpi(pid_t pid) { return maps_library(pid, mpi_libraries); }

char *running_program_problem(pid_t pid, const char *path, bool in_depth) {
  struct rlimit space;
  if (!prlimit(pid, RLIMIT_AS, NULL, &space) && space.rlim_cur != RLIM_INFINITY)
    return xasprintf("%s runs under `ulimit -v`, which leaves no room for shadow memory", path);
  Elf *elf = in_depth ? open_elf(path) : NULL;
  char *problem = libraries_problem(elf, path, running_program_has_mpi(pid), maps_library(pid, sanitizer_libraries));
  elf_end(elf);
  return problem;
}
