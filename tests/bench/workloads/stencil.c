// Heat diffusion on a grid. Each thread owns a band of rows, and barriers separate the steps.
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "workload.h"

enum { kSide = 514, kCheckEvery = 16 };

struct plate {
  double* cells[2];
  double* conductivity;
  double residuals[kMostThreads];
  double peak;
  double residual;
  long steps;
  long checkpoint;
  int threads;
  pthread_barrier_t barrier;
};

struct band {
  struct plate* plate;
  int index;
  int first_row;
  int end_row;
  pthread_t thread;
};

static void diffuse(const struct band* band, const double* from, double* to) {
  const double* conductivity = band->plate->conductivity;
  for (int row = band->first_row; row < band->end_row; ++row) {
    for (int i = row * kSide + 1; i < (row + 1) * kSide - 1; ++i) {
      const double around = from[i - 1] + from[i + 1] + from[i - kSide] + from[i + kSide];
      to[i] = from[i] + conductivity[i] * (around - 4 * from[i]);
    }
  }
}

static void measure(const struct band* band, const double* from, const double* to) {
  struct plate* plate = band->plate;
  double residual = 0;
  double peak = 0;
  for (int i = band->first_row * kSide; i < band->end_row * kSide; ++i) {
    residual += fabs(to[i] - from[i]);
    if (to[i] > peak) peak = to[i];
  }
  plate->residuals[band->index] = residual;
  if (peak > plate->peak) plate->peak = peak;  // planted: peak
}

static void* solve(void* argument) {
  const struct band* band = argument;
  struct plate* plate = band->plate;
  for (long step = 0; step < plate->steps; ++step) {
    const double* from = plate->cells[step % 2];
    double* to = plate->cells[1 - step % 2];
    diffuse(band, from, to);
    if (step % kCheckEvery == 0) measure(band, from, to);
    pthread_barrier_wait(&plate->barrier);
    if (step % kCheckEvery == 0 && band->index == 0) {
      plate->residual = 0;
      for (int i = 0; i < plate->threads; ++i) plate->residual += plate->residuals[i];
    }
    if (step == plate->steps / 2) plate->checkpoint = step;  // planted: checkpoint
  }
  return NULL;
}

int main(int argc, char** argv) {
  struct plate* plate = calloc(1, sizeof *plate);
  plate->threads = thread_count(argc, argv);
  plate->steps = scaled(argc, argv, 6000);
  plate->cells[0] = calloc(kSide * kSide, sizeof(double));
  plate->cells[1] = calloc(kSide * kSide, sizeof(double));
  plate->conductivity = calloc(kSide * kSide, sizeof(double));
  uint64_t seed = 1;
  for (int i = 0; i < kSide * kSide; ++i) {
    plate->cells[0][i] = plate->cells[1][i] = 20 + next_random(&seed) % 80;
    plate->conductivity[i] = 0.05 + next_random(&seed) % 100 / 1000.0;
  }
  pthread_barrier_init(&plate->barrier, NULL, plate->threads);

  struct band bands[kMostThreads];
  for (int i = 0; i < plate->threads; ++i) {
    bands[i].plate = plate;
    bands[i].index = i;
    bands[i].first_row = 1 + (kSide - 2) * i / plate->threads;
    bands[i].end_row = 1 + (kSide - 2) * (i + 1) / plate->threads;
    pthread_create(&bands[i].thread, NULL, solve, &bands[i]);
  }
  for (int i = 0; i < plate->threads; ++i) pthread_join(bands[i].thread, NULL);
  printf("residual %.4f at %ld, peak %.0f\n", plate->residual, plate->checkpoint, plate->peak);
}
