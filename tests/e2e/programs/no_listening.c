// Preloaded, it keeps ranksan from listening on the network, as a firewall would. Its own local sockets still work.
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int listen(int socket, int backlog) {
  int family = 0;
  getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
  if (family != AF_INET || strcmp(program_invocation_short_name, "ranksan") != 0)
    return (int)syscall(SYS_listen, socket, backlog);
  errno = EACCES;
  return -1;
}
