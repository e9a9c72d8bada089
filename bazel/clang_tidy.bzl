"""Runs clang-tidy on each C++ source as a cached action: build --config=tidy."""

def _clang_tidy_impl(target, ctx):
    if ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        owner[CcInfo].compilation_context
        for owner in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])
    flags = ctx.actions.args()
    flags.add_all(ctx.fragments.cpp.cxxopts)
    flags.add_all([flag for flag in ctx.rule.attr.copts if flag.startswith(("-D", "-I", "-m"))])
    flags.add_all(context.defines, format_each = "-D%s")
    flags.add_all(target[CcInfo].compilation_context.local_defines, format_each = "-D%s")
    flags.add_all(context.quote_includes, before_each = "-iquote")
    flags.add_all(context.includes, before_each = "-I")
    flags.add_all(context.system_includes, before_each = "-isystem")
    flags.add_all(context.external_includes, before_each = "-isystem")
    headers = depset([file for file in context.headers.to_list() if file.extension != "cc"])
    stamps = []
    for source in ctx.rule.files.srcs:
        if source.extension != "cc" or not source.is_source:
            continue
        stamp = ctx.actions.declare_file("{}.tidy/{}".format(target.label.name, source.short_path))
        ctx.actions.run_shell(
            inputs = depset([source, ctx.file._config], transitive = [headers]),
            tools = [ctx.file._clang_tidy],
            outputs = [stamp],
            command = 'stamp=$1; shift; "$@" >"$stamp" 2>&1 || { cat "$stamp"; exit 1; }',
            arguments = [
                stamp.path,
                ctx.file._clang_tidy.path,
                "--quiet",
                "--config-file=" + ctx.file._config.path,
                source.path,
                "--",
                "-w",
                flags,
            ],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(clang_tidy = depset(stamps))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "_clang_tidy": attr.label(default = "@streamexec_clang//:bin/clang-tidy", allow_single_file = True),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
    fragments = ["cpp"],
)
