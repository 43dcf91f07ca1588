"""Builds a data file into a program, so that SQL, HTML and CSS can live in files of their own kind."""

load("@rules_cc//cc:defs.bzl", "cc_library")

_HEADER = """#pragma once
#include <string_view>
namespace {namespace} {{
{declarations}
}}
"""

_DEFINITION = """
static constexpr char {symbol}Bytes[] = {{
#embed "{path}" suffix(,)
0}};
const std::string_view {symbol}({symbol}Bytes, sizeof {symbol}Bytes - 1);
"""

def _write(name, out, text):
    native.genrule(name = name, outs = [out], cmd = "cat > $@ <<'END'\n%sEND" % text)

def cc_embed(name, namespace, files, **kwargs):
    """Makes a library whose header, NAME.h, declares a std::string_view for each file.

    Args:
      name: The library's name.
      namespace: The C++ namespace of the constants.
      files: Maps each constant's name to a file in this package.
      **kwargs: Passed to the library.
    """
    package = native.package_name()
    declarations = "\n".join(["extern const std::string_view %s;" % symbol for symbol in files])
    definitions = "".join([
        _DEFINITION.format(symbol = symbol, path = package + "/" + file)
        for symbol, file in files.items()
    ])
    _write(name + "_h", name + ".h", _HEADER.format(namespace = namespace, declarations = declarations))
    _write(
        name + "_cc",
        name + ".cc",
        '#include "%s/%s.h"\nnamespace %s {%s}\n' % (package, name, namespace, definitions),
    )
    cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        textual_hdrs = files.values(),
        copts = ["--embed-dir=.", "-Wno-c23-extensions", "-Wno-narrowing"],
        **kwargs
    )
