#include "runtime/files/identity.h"
#include "runtime/base/channel.h"
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

// Other nodes may mount these, under device numbers of their own. Those of the second line are not part of Linux.
static const uint32_t network_types[] = {
    NFS_SUPER_MAGIC,         0x00c36400 /* Ceph */, 0xff534d42 /* CIFS */,   0xfe534d42 /* SMB2 */,
    0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */, 0x19830326 /* BeeGFS */, 0xaad7aaea /* PanFS */,
};

static uint64_t this_node(void) {
  static uint64_t hash;
  if (hash) return hash;
  char id[64] = "";
  long file = RAW_SYSCALL(SYS_openat, AT_FDCWD, "/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file < 0) return hash = hash_words(1, (uint64_t)process_rank()); // then no other rank counts as near
  RAW_SYSCALL(SYS_read, file, id, sizeof id - 1);
  RAW_SYSCALL(SYS_close, file);
  return hash = hash_text(0, id);
}

uint64_t file_identity(int descriptor, char path[PATH_MAX]) {
  struct stat status = {0};
  struct statfs system = {0};
  if (RAW_SYSCALL(SYS_fstat, descriptor, &status) || !S_ISREG(status.st_mode) || !status.st_nlink ||
      RAW_SYSCALL(SYS_fstatfs, descriptor, &system) || system.f_type == PROC_SUPER_MAGIC ||
      system.f_type == SYSFS_MAGIC || system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC)
    return 0;
  char link[64];
  format_text(link, sizeof link, "/proc/self/fd/%d", descriptor);
  long length = RAW_SYSCALL(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
  if (length <= 0) return 0;
  path[length] = 0;
  uint64_t place = hash_words(this_node(), status.st_dev);
  for (size_t i = 0; i < COUNT_OF(network_types); i++)
    if ((uint32_t)system.f_type == network_types[i]) place = 0;
  return hash_text(hash_words(place, status.st_ino), path) | 1;
}
