// The functions through which code finds other code at run time, unseen by any link.
#pragma once

#include <string_view>

namespace racehive {

inline bool LoadsLibrary(std::string_view function) {
  return function == "dlopen" || function == "dlmopen";
}

// Its second argument is the name.
inline bool LooksUpSymbol(std::string_view function) {
  return function == "dlsym" || function == "dlvsym";
}

inline bool IsLoaderCall(std::string_view function) {
  return LoadsLibrary(function) || LooksUpSymbol(function);
}

}  // namespace racehive
