// Sorts and copies structures whose padding is never set.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Particle {
  char kind;
  double x;
  int cell;
  double mass;
  short owner;
};

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  std::vector<Particle> particles;
  unsigned seed = 1;
  for (int i = 0; i < 1000000; i++) {
    Particle particle;
    particle.kind = static_cast<char>(i % 3);
    particle.x = particle.mass = 1 + i % 5;
    particle.cell = particle.owner = 0;
    particles.push_back(particle);
  }
  double total = 0;
  for (int step = 0, steps = std::atoi(argv[1]); step < steps; step++) {
    for (Particle &particle : particles) particle.cell = static_cast<int>((seed = seed * 1664525 + 1013904223) >> 8);
    std::sort(particles.begin(), particles.end(), [](const Particle &a, const Particle &b) { return a.cell < b.cell; });
    std::vector<Particle> copy = particles;
    total += copy[copy.size() / 2].cell + copy.front().mass;
  }
  std::printf("result %.6e\n", total);
}
