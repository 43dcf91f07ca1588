// racehive-callers OUTPUT INPUTS... prints the functions that trust their callers to have hooks,
// but that a prebuilt input of the link names. It is a program of its own, so that the wrappers do
// not load LLVM.
#include <set>
#include <string>

#include "agent/runtime/link_check.h"
#include "base/fingerprint.h"
#include "base/loader_calls.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/raw_ostream.h"

namespace racehive {
namespace {

namespace object = llvm::object;

class Link {
 public:
  // A linker script, or another file that holds no machine code, adds nothing.
  void Add(llvm::StringRef path) {
    if (abi::IsSystemLibrary(path)) return;
    if (const auto file = llvm::expectedToOptional(object::createBinary(path)))
      Add(*file->getBinary());
  }

  void PrintCalledUnseen() {
    if (links_loader_call_) named_by_prebuilt_.merge(exported_);
    for (const std::string& name : named_by_prebuilt_) {
      if (trusting_.contains(Fingerprint(name))) llvm::outs() << name << '\n';
    }
  }

 private:
  void Add(const object::Binary& binary) {
    if (const auto* archive = llvm::dyn_cast<object::Archive>(&binary)) {
      llvm::Error error = llvm::Error::success();
      for (const object::Archive::Child& child : archive->children(error)) {
        if (const auto member = llvm::expectedToOptional(child.getAsBinary())) Add(**member);
      }
      llvm::consumeError(std::move(error));
    } else if (const auto* elf = llvm::dyn_cast<object::ELFObjectFileBase>(&binary)) {
      if (!AddInstrumented(*elf)) AddPrebuilt(*elf);
    }
  }

  // False if the wrappers did not make it.
  bool AddInstrumented(const object::ELFObjectFileBase& file) {
    bool ours = false;
    for (const object::SectionRef& section : file.sections()) {
      const llvm::StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
      ours |= name == abi::kBuildSection || name == abi::kFlagsSection;
      if (name != abi::kTrustingSection) continue;
      llvm::StringRef bytes = llvm::expectedToOptional(section.getContents()).value_or("");
      for (; bytes.size() >= sizeof(uint64_t); bytes = bytes.drop_front(sizeof(uint64_t))) {
        trusting_.insert(llvm::support::endian::read64le(bytes.data()));
      }
    }
    if (!ours) return false;
    for (const object::ELFSymbolRef symbol : file.getDynamicSymbolIterators()) {
      exported_.emplace(llvm::expectedToOptional(symbol.getName()).value_or(""));
    }
    return true;
  }

  // Our definition also replaces a weak one of an object's, and any of a shared library's.
  void AddPrebuilt(const object::ELFObjectFileBase& file) {
    const bool shared = !file.isRelocatableObject();
    for (const object::ELFSymbolRef symbol :
         shared ? file.getDynamicSymbolIterators() : file.symbols()) {
      const uint32_t flags = llvm::expectedToOptional(symbol.getFlags()).value_or(0);
      if (shared || (flags & (object::SymbolRef::SF_Undefined | object::SymbolRef::SF_Weak)) != 0) {
        const llvm::StringRef name = llvm::expectedToOptional(symbol.getName()).value_or("");
        named_by_prebuilt_.emplace(name);
        links_loader_call_ |= !shared && IsLoaderCall(name);
      }
    }
  }

  std::set<uint64_t> trusting_;
  std::set<std::string> named_by_prebuilt_;
  std::set<std::string> exported_;
  // A prebuilt object may look up any exported function. The runtime checks shared libraries for
  // that, but cannot tell this code from the module's own.
  bool links_loader_call_ = false;
};

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  racehive::Link link;
  for (int i = 1; i < argc; ++i) link.Add(argv[i]);
  link.PrintCalledUnseen();
}
