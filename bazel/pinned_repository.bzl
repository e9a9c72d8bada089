"""A repository that holds one group of setup/pins.txt, installed when a build first needs it.

It has the group's files, the targets of its `build_file`, and `:prefix`. A target that lists that
one in `toolchains` gets the group's absolute folder as the variable $(GROUP), in capitals.
"""

def _prefix_variable_impl(ctx):
    return [platform_common.TemplateVariableInfo({ctx.attr.variable: ctx.attr.folder})]

prefix_variable = rule(
    implementation = _prefix_variable_impl,
    attrs = {"folder": attr.string(), "variable": attr.string()},
)

_BUILD = """\
load({rules}, "prefix_variable")

package(default_visibility = ["//visibility:public"])

PREFIX = {folder}

prefix_variable(name = "prefix", folder = PREFIX, variable = {variable})

{targets}"""

def _pinned_repository_impl(ctx):
    ctx.read(ctx.attr._pins)  # Fetches again when the pins change.
    targets = ctx.read(ctx.attr.build_file) if ctx.attr.build_file else ""
    ctx.report_progress("Installing " + ctx.attr.group)
    result = ctx.execute([ctx.path(ctx.attr._fetch), ctx.attr.group], timeout = 3600)
    if result.return_code != 0:
        fail("can't install {}:\n{}".format(ctx.attr.group, result.stderr))
    folder = result.stdout.strip()
    ctx.watch(folder + "/.complete")  # Fetches again if the folder is deleted.
    for entry in ctx.path(folder).readdir(watch = "no"):
        ctx.symlink(entry, entry.basename)
    ctx.file("BUILD", _BUILD.format(
        rules = repr(str(Label(":pinned_repository.bzl"))),
        folder = repr(folder),
        variable = repr(ctx.attr.group.upper()),
        targets = targets,
    ))

pinned_repository = repository_rule(
    implementation = _pinned_repository_impl,
    attrs = {
        "build_file": attr.label(),
        "group": attr.string(mandatory = True),
        "_fetch": attr.label(default = "//bazel/setup:fetch"),
        "_pins": attr.label(default = "//bazel/setup:pins.txt"),
    },
    environ = ["STREAMEXEC_DEPS"],
)
