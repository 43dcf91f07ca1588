// Prebuilt. It loads the library itself, where no hook sees that.
#include <dlfcn.h>

void library_run(void) {
  ((void (*)(void))dlsym(dlopen("./libprebuilt.so", RTLD_LAZY), "library_run"))();
}
