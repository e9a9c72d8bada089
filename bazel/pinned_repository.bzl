"""A repository that holds one group of setup/pins.txt, installed when a build first needs it."""

def _pinned_repository_impl(ctx):
    ctx.read(ctx.attr._pins)  # Fetches again when the pins change.
    ctx.report_progress("Installing " + ctx.attr.group)
    result = ctx.execute([ctx.path(ctx.attr._fetch), ctx.attr.group], timeout = 3600)
    if result.return_code != 0:
        fail("can't install {}:\n{}".format(ctx.attr.group, result.stderr))
    folder = result.stdout.strip()
    for entry in ctx.path(folder).readdir():
        ctx.symlink(entry, entry.basename)
    ctx.symlink(ctx.attr.build_file, "BUILD")

pinned_repository = repository_rule(
    implementation = _pinned_repository_impl,
    attrs = {
        "build_file": attr.label(mandatory = True),
        "group": attr.string(mandatory = True),
        "_fetch": attr.label(default = "//bazel/setup:fetch"),
        "_pins": attr.label(default = "//bazel/setup:pins.txt"),
    },
    environ = ["STREAMEXEC_DEPS"],
)
