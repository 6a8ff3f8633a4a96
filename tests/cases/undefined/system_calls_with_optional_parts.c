// check: ranks=0 flags=-O0,-w needs=translator expect=uninit-use
// An address that does not fit is cut, though its whole length is returned. A mode counts only where a file is made.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { ROOM = 4 };
static volatile int sink;

int main(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
  bind(ends[0], &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)); // the kernel picks a name of six bytes
  for (int i = 0; i < 4; i++) send(ends[0], "x", 1, 0);
  char(*names)[16] = malloc(5 * sizeof *names), byte;
  struct mmsghdr messages[] = {{{names[2], ROOM}}, {{names[3], sizeof *names}}, {{names[4], ROOM}}};

  getsockname(ends[0], (void *)names[0], &(socklen_t){ROOM});
  recvfrom(ends[1], &byte, 1, 0, (void *)names[1], &(socklen_t){ROOM});
  recvmsg(ends[1], &messages[0].msg_hdr, 0);
  recvmmsg(ends[1], messages + 1, 2, 0, NULL);
  for (int i = 0; i < 5; i++)
    if (names[i][ROOM - 1]) sink = 1;
  if (names[0][ROOM]) sink = 1; // <- here
  if (names[1][ROOM]) sink = 1; // <- here
  if (names[2][ROOM]) sink = 1; // <- here
  if (names[3][7]) sink = 1;
  if (names[3][8]) sink = 1;    // <- here
  if (names[4][ROOM]) sink = 1; // <- here
  free(names);

  int mode;
  open(".", O_RDONLY | O_DIRECTORY, mode);
  open(".", O_RDWR | O_TMPFILE, mode); // <- here: uninit-use "mode"
}
