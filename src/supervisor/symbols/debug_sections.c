#include "supervisor/symbols/debug_sections.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum { COMPRESSED_WITH_ZSTD = 2 }; // the gABI's ELFCOMPRESS_ZSTD, which libelf decompresses only if it was built to

static const char *name_of(Elf *elf, const Elf64_Shdr *header) {
  size_t names;
  return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name)) ?: "";
}

static bool is_zstd(Elf_Scn *section, GElf_Chdr *compression) {
  return gelf_getchdr(section, compression) && compression->ch_type == COMPRESSED_WITH_ZSTD;
}

bool has_zstd_sections(Elf *elf) {
  GElf_Chdr compression;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
    if (is_zstd(section, &compression)) return true;
  return false;
}

Elf64_Shdr *section_named(Elf *elf, const char *name) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    Elf64_Shdr *header = elf64_getshdr(section);
    if (header && header->sh_type != SHT_NOBITS && !strcmp(name_of(elf, header), name)) return header;
  }
  return NULL;
}

// Makes the file longer by `size` bytes and the padding, and maps it all. NULL on failure.
static char *extend(int copy, size_t size, Elf64_Off *offset) {
  *offset = ((size_t)lseek(copy, 0, SEEK_END) + sizeof(Elf64_Off) - 1) & -sizeof(Elf64_Off);
  if (size > INT64_MAX / 2 || ftruncate(copy, (off_t)(*offset + size + SECTION_PADDING))) return NULL;
  char *file = mmap(NULL, *offset + size, PROT_READ | PROT_WRITE, MAP_SHARED, copy, 0);
  return file == MAP_FAILED ? NULL : file;
}

static bool append_section(int copy, Elf_Scn *section, Elf64_Shdr *header) {
  GElf_Chdr compression;
  bool zstd = is_zstd(section, &compression);
  if (!zstd && header->sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0) return false;
  const Elf_Data *data = elf_getdata(section, NULL);
  if (!data) return false;
  size_t size = header->sh_size = zstd ? compression.ch_size : data->d_size;
  header->sh_flags &= ~(Elf64_Xword)SHF_COMPRESSED;
  char *file = extend(copy, size, &header->sh_offset);
  if (!file) return false;
  char *to = file + header->sh_offset;
  bool whole = !zstd || ZSTD_decompress(to, size, (const char *)data->d_buf + sizeof compression,
                                        data->d_size - sizeof compression) == size;
  if (!zstd && size) memcpy(to, data->d_buf, size);
  munmap(file, header->sh_offset + size);
  return whole;
}

bool debug_sections_set_headers(int copy, const Elf64_Shdr *headers, size_t count) {
  Elf64_Off offset;
  size_t size = count * sizeof *headers;
  char *file = extend(copy, size, &offset);
  if (!file) return false;
  memcpy(file + offset, headers, size);
  ((Elf64_Ehdr *)file)->e_shoff = offset;
  munmap(file, offset + size);
  return true;
}

int debug_sections_copy(Elf *elf) {
  size_t count, names;
  if (!elf64_getehdr(elf) || elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names)) return -1;
  Elf64_Ehdr start = *elf64_getehdr(elf);
  start.e_phoff = start.e_phnum = 0;
  int copy = memfd_create("debug-sections", MFD_CLOEXEC);
  bool copied = write(copy, &start, sizeof start) == sizeof start;
  Elf64_Shdr *headers = XCNEWVEC(Elf64_Shdr, count);
  for (size_t i = 0; copied && i < count; i++) {
    Elf_Scn *section = elf_getscn(elf, i);
    copied = gelf_getshdr(section, &headers[i]);
    if (!copied || !i || headers[i].sh_type == SHT_NOBITS) continue;
    if (i == names || matches_any(name_of(elf, &headers[i]), ".debug_* .zdebug_* .gnu_debugaltlink"))
      copied = append_section(copy, section, &headers[i]);
    else headers[i] = (Elf64_Shdr){.sh_type = SHT_NOBITS};
  }
  copied = copied && debug_sections_set_headers(copy, headers, count);
  free(headers);
  if (copied) return copy;
  close(copy);
  return -1;
}
