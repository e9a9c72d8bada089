"""Rules that put images beside a file that lists them."""

load(":images.bzl", "ImageInfo")

def _with_runfiles(ctx, files, runfiles):
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(runfiles))]

def _twins_impl(ctx):
    manifest = ctx.actions.declare_file(ctx.label.name)
    images = [image[ImageInfo] for image in ctx.attr.images]
    ctx.actions.write(manifest, "".join([
        "{} {}\n".format(image.file.short_path, ctx.file.host.short_path)
        for image in images
    ]))
    return _with_runfiles(ctx, [manifest], [manifest, ctx.file.host] + ctx.files.images)

twins = rule(
    implementation = _twins_impl,
    doc = "For test drivers: a line for each GPU image, with its path and its host object's.",
    attrs = {
        "host": attr.label(allow_single_file = True),
        "images": attr.label_list(providers = [ImageInfo]),
    },
)

def _plan_impl(ctx):
    files = []
    for file in ctx.files.data:
        if file.is_source:
            link = ctx.actions.declare_file(file.owner.name)
            ctx.actions.symlink(output = link, target_file = file)
            files.append(link)
        else:
            files.append(file)

    plan = ctx.actions.declare_file(ctx.file.src.owner.name)
    entry = r'"({})"\s*:\s*("[^"]*"|\[[^]]*\])'.format("|".join(ctx.attr.omit))
    script = r":a; s/{0}\s*,\s*//; ta; s/,\s*{0}//g".format(entry) if ctx.attr.omit else ""
    ctx.actions.run_shell(
        inputs = [ctx.file.src],
        outputs = [plan],
        command = 'sed -zE "$1" "$2" >"$3"',
        arguments = [script, ctx.file.src.path, plan.path],
        mnemonic = "CopyPlan",
        use_default_shell_env = True,
    )
    return _with_runfiles(ctx, [plan] + files, [plan] + files)

plan = rule(
    implementation = _plan_impl,
    doc = "A copy of a plan and its data among the package's outputs, less the formats in `omit`.",
    attrs = {
        "data": attr.label_list(allow_files = True),
        "omit": attr.string_list(),
        "src": attr.label(allow_single_file = [".json"], mandatory = True),
    },
)
