// The hooks of library functions, as their models describe them.
#pragma once

#include "llvm/IR/InstrTypes.h"
#include "static-analyzer/library_model.h"

namespace racehive::plugin {

bool IsOperatorDelete(const llvm::CallBase& call);

// False if nothing may follow the instruction in its function.
bool CanInsertAfter(const llvm::Instruction& instruction);

// Marks the call's effects around it, and tags it as hooked. A call that starts a thread or runs a
// routine once is replaced, and so erased.
void HookModelledCall(llvm::CallBase& call, const FunctionModel& model);

// Reports the start of a thread, if the model says that threads begin in `function`.
void HookThreadEntry(llvm::Function& function, const FunctionModel& model);

// Whether `use` hands a function to the runtime, which reports the order of its call itself.
bool IsRunByRuntime(const llvm::Use& use, const LibraryModel& library);

// If the call is of dlopen or dlsym, lets the runtime check what it makes reachable.
void HookLoaderCall(llvm::CallBase& call);

}  // namespace racehive::plugin
