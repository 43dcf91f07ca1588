#include "race.h"

int main(void) {
  race();
  return tickets == 0;
}
