// Correct loops, with a reduction, a critical section and barriers between them.
#include <stdio.h>

double values[1000], doubled[1000];
int visits;

int main(void) {
  double sum = 0;
#pragma omp parallel num_threads(3)
  {
#pragma omp for
    for (int i = 0; i < 1000; i++) values[i] = i;
#pragma omp for schedule(dynamic, 7) reduction(+ : sum)
    for (int i = 0; i < 1000; i++) sum += doubled[i] = 2 * values[999 - i];
#pragma omp critical
    visits++;
#pragma omp barrier
#pragma omp single
    values[0] = visits + doubled[5];
  }
  return sum == 999000 && visits == 3 ? 0 : 1;
}
