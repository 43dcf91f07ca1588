"""Lays built files out as an installed tree (see base/layout.h) whose toolchain is a link."""

load("@env//:paths.bzl", "ENV_PREFIX")

def _link(ctx, path, target):
    link = ctx.actions.declare_symlink("prefix/" + path)
    ctx.actions.symlink(output = link, target_path = target)
    return link

def _staged_tree_impl(ctx):
    files = [_link(ctx, "lib/racehive/toolchain", ENV_PREFIX)]
    for path, target in ctx.attr.links.items():
        files.append(_link(ctx, path, target))
    for part in ctx.files.parts:
        # An executable finds the others beside its real path, so a symbolic link will not do.
        copy = ctx.actions.declare_file("prefix/lib/racehive/" + part.basename)
        ctx.actions.run_shell(
            inputs = [part],
            outputs = [copy],
            command = 'cp "$1" "$2"',
            arguments = [part.path, copy.path],
            execution_requirements = {"no-cache": ""},
            mnemonic = "Stage",
        )
        files.append(copy)
    return DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files))

staged_tree = rule(
    implementation = _staged_tree_impl,
    attrs = {
        "links": attr.string_dict(doc = "A path under the prefix, to what it points at."),
        "parts": attr.label_list(allow_files = True, doc = "The files of lib/racehive."),
    },
)
