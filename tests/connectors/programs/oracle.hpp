// What the C++ runtime's own demangler makes of a type's name.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <string>
#include <typeinfo>

inline std::string demangled(const std::type_info& type) {
  char* text = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
  if (!text) return "[refused]";
  std::string name = text;
  std::free(text);
  return name;
}
