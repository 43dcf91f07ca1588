"""Exposes the libraries and tools of the environment that ./dev installs as @env."""

# Library name to its pkg-config packages. Headers need no flags: the environment's Clang finds them.
_PKG_CONFIG = {
    "absl": [
        "absl_base",
        "absl_btree",
        "absl_check",
        "absl_cleanup",
        "absl_crc32c",
        "absl_flat_hash_map",
        "absl_flat_hash_set",
        "absl_log",
        "absl_log_initialize",
        "absl_random_random",
        "absl_status",
        "absl_statusor",
        "absl_str_format",
        "absl_strings",
        "absl_synchronization",
        "absl_time",
    ],
    "grpc": ["grpc++"],
    "gtest": ["gmock_main"],
    "openssl": ["openssl"],
    "pqxx": ["libpqxx", "libpq"],
    "protobuf": ["protobuf"],
}

_LINK_FLAGS = {
    "clang": ["-lclang-cpp", "-lLLVM"],
    # The option table alone, linked statically. Never together with "clang" or "llvm".
    "clang_options": ["-l:libclangOptions.a", "-l:libLLVMOption.a", "-l:libLLVMSupport.a", "-l:libLLVMDemangle.a"],
    "cli11": [],
    "httplib": [],
    "inja": [],
    "json": [],
    "grpc_reflection": ["-lgrpc++_reflection"],
    "llvm": ["-lLLVM"],
    # For the plugin, which gets LLVM's symbols from the compiler that loads it.
    "llvm_headers": [],
    "prometheus": ["-lprometheus-cpp-core"],
}

_LIBRARY = """
cc_library(
    name = "{name}",
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _environment_impl(ctx):
    prefix = ctx.os.environ.get("RACEHIVE_ENV")
    if not prefix:
        fail("RACEHIVE_ENV is not set: run Bazel through ./dev bazel")
    libraries = dict(_LINK_FLAGS)
    for name, packages in _PKG_CONFIG.items():
        found = ctx.execute([prefix + "/bin/pkg-config", "--libs-only-l"] + packages)
        if found.return_code:
            fail(found.stderr)
        libraries[name] = [flag for flag in found.stdout.strip().split(" ") if flag]
    build = 'exports_files(glob(["bin/*"]))\n'
    for name, flags in libraries.items():
        build += _LIBRARY.format(name = name, linkopts = repr(flags))
    for tool in ["protoc", "grpc_cpp_plugin"]:
        ctx.symlink(prefix + "/bin/" + tool, "bin/" + tool)
    ctx.file("BUILD", build)
    ctx.file("paths.bzl", "ENV_PREFIX = %r\n" % prefix)

environment = repository_rule(
    implementation = _environment_impl,
    environ = ["RACEHIVE_ENV"],
)
