#pragma once

#include "llvm/IR/Module.h"

namespace racehive::frontend {

// Gives bodies and values to the parts of libstdc++ that would otherwise count as unknown code.
void DefineRuntimeParts(llvm::Module& module);

// std::call_once hands its function to libstdc++ in a thread-local variable. Once the code that
// sets it is inlined, this makes the call direct.
void ResolveOnceProxy(llvm::Function& function);

}  // namespace racehive::frontend
