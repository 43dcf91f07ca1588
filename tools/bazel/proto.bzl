"""Compiles a .proto file into a C++ library."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def cc_proto(name, imports = [], grpc = False):
    """Builds NAME.proto.

    Args:
      name: The file's name without its ending, and the library's name.
      imports: Every other cc_proto of this package that the file imports, directly or not.
      grpc: Whether the file holds a service.
    """
    stems = [name + ".pb"] + ([name + ".grpc.pb"] if grpc else [])
    plugin = "--plugin=protoc-gen-grpc=$(location @env//:bin/grpc_cpp_plugin) --grpc_out=$(BINDIR)"
    native.genrule(
        name = name + "_generate",
        srcs = [file + ".proto" for file in [name] + imports],
        outs = [stem + ending for stem in stems for ending in [".h", ".cc"]],
        cmd = "$(location @env//:bin/protoc) -I. --cpp_out=$(BINDIR) %s $(location %s.proto)" %
              (plugin if grpc else "", name),
        tools = ["@env//:bin/grpc_cpp_plugin", "@env//:bin/protoc"],
    )
    cc_library(
        name = name,
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        copts = ["-w"],
        deps = [":" + file for file in imports] + ["@env//:protobuf"] + (["@env//:grpc"] if grpc else []),
    )
