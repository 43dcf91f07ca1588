channels:
  - conda-forge
dependencies:
  # Compiler
  - clang=22.1.0
  - clangxx=22.1.0
  - clangdev=22.1.0
  - llvmdev=22.1.0
  - lld=22.1.0
  - compiler-rt=22.1.0
  - clang-tools=22.1.0
  - libstdcxx-devel_linux-64=16.2.0
  # Libraries
  - libgrpc=1.83.1
  - libprotobuf=7.35.1
  - libabseil=20260526.0
  - libpqxx=8.0.1
  - postgresql=18.6
  - cpp-httplib=0.43.2
  - inja=3.5.0
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - prometheus-cpp=1.3.0
  # Tests and tools
  - gtest=1.18.0
  - buildifier=8.5.1
  - pkg-config=0.29.2
  - patchelf=0.19.2
  - shellcheck=0.11.0
