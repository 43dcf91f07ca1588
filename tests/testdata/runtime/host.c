// Loads and unloads the library more often than the control file has slots.
#include <dlfcn.h>

int main(int count, char **words) {
  for (int i = 0; i < 200 && count > 1; i++) {
    void *library = dlopen(words[1], RTLD_NOW);
    if (library == 0) return 1;
    if (i == 199) ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
  }
}
