// Writes records as text and reads them back: many short calls through the C and C++ libraries, and few loops.
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  double total = 0;
  for (int step = 0, steps = std::atoi(argv[1]); step < steps; step++) {
    char energy[32];
    std::snprintf(energy, sizeof energy, "%.6e", step * 0.37);
    std::ostringstream out;
    out << "step " << step << ' ' << energy << ' ' << step * 0.5;

    std::istringstream in(out.str());
    std::string word;
    int number;
    double first, second;
    in >> word >> number >> first >> second;
    total += static_cast<double>(word.size()) + number + first + second;
  }
  std::printf("result %.6e\n", total);
}
