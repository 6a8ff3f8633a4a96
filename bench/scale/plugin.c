// The library that growth.c loads.
long plugin(long number) {
  long steps = 0;
  for (; number > 1; steps++) number = number % 2 ? 3 * number + 1 : number / 2;
  return steps;
}
