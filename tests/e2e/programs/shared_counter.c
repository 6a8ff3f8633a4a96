// Two OpenMP threads add to one counter, with no lock.
int counter;

int main(void) {
#pragma omp parallel num_threads(2)
  counter++;
  return !counter;
}
