// check: ranks=0 flags=-O0 expect=clean compiler=gcc,clang
// Accesses that leave a member by design: a trailing array, a union, a copy of several members, the way back to the
// container, a matrix or a structure as one run, and a 64-bit subscript whose constant looks like a member's offset.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int length;
  double payload[1];
} Message;

typedef struct {
  int id;
  double position[3], velocity[3];
  union {
    double first[1];
    double all[4];
  } moments;
} Particle;

typedef struct {
  double low[3], high[3];
} Box;

static double bound(const Box *box, int which) { return ((const double *)box)[which]; }

static int id_of(double *velocity) { return ((Particle *)((char *)velocity - offsetof(Particle, velocity)))->id; }

int main(int argc, char **argv) {
  Message *message = malloc(sizeof *message + 5 * sizeof(double));
  Particle p = {.id = 7};
  double stress[3][3], *flat = &stress[0][0], sum = 0;
  for (int i = 0; i < 6; i++) message->payload[i] = i;
  memcpy((char *)&p + offsetof(Particle, position), message->payload, 6 * sizeof(double));
  for (int i = 0; i < 4; i++) p.moments.all[i] = i;
  for (long k = 3; k < 6; k++) sum += p.velocity[k - 3];
  for (long k = -3; k < 0; k++) sum += p.position[k + 3];
  for (int i = 0; i < 9; i++) flat[i] = i;
  Box box = {{0, 0, 0}, {1, 2, 3}};
  for (int i = 0; i < 6; i++) sum += bound(&box, i);
  for (size_t i = 0; i < sizeof p.position + sizeof p.velocity; i++) sum += ((unsigned char *)&p)[8 + i];
  printf("%g %d\n", sum + stress[2][2], id_of(p.velocity));
  free(message);
}
