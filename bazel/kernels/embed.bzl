"""C++ libraries that hold the bytes of files."""

load("//bazel:include_path.bzl", "include_path")
load(":images.bzl", "ImageInfo")

def _generate_impl(ctx):
    args = ctx.actions.args()
    args.add_all([ctx.outputs.header, ctx.outputs.source])
    if ctx.attr.function:
        args.add_all(["spec", ctx.attr.function])
        for image in ctx.attr.images:
            args.add_all([image[ImageInfo].format, image[ImageInfo].file])
    else:
        args.add("files")
        for target, function in ctx.attr.files.items():
            files = target.files.to_list()
            if len(files) != 1:
                fail("{} must be one file, and is {}".format(target.label, len(files)))
            args.add_all([function, files[0]])
    ctx.actions.run(
        executable = ctx.file._embed,
        arguments = [args],
        inputs = ctx.files.images + ctx.files.files,
        outputs = [ctx.outputs.header, ctx.outputs.source],
        mnemonic = "Embed",
        use_default_shell_env = True,
    )

_generate = rule(
    implementation = _generate_impl,
    attrs = {
        "files": attr.label_keyed_string_dict(allow_files = True),
        "function": attr.string(),
        "header": attr.output(),
        "images": attr.label_list(providers = [ImageInfo]),
        "source": attr.output(),
        "_embed": attr.label(default = ":embed", allow_single_file = True),
    },
)

def _library(name, inputs, generate, deps, **kwargs):
    _generate(
        name = name + "_embed",
        header = name + ".h",
        source = name + "_embed.cc",
        tags = ["manual"],
        testonly = kwargs.get("testonly"),
        visibility = ["//visibility:private"],
        **generate
    )
    native.cc_library(
        name = name,
        srcs = [name + "_embed.cc"],
        hdrs = [name + ".h"],
        additional_compiler_inputs = inputs,
        linkstatic = True,
        deps = deps,
        **(include_path() | kwargs)
    )

def embed_files(name, files, **kwargs):
    """A library whose header NAME.h declares `std::string_view Name()` for each file.

    Args:
      name: The library's name.
      files: Maps a file's label to its function's name, such as "ns::Name". The bytes are aligned
        to 64 and followed by a zero.
      **kwargs: For cc_library.
    """
    _library(name, files.keys(), {"files": files}, [], **kwargs)

def embed_images(name, function, images, **kwargs):
    """A library whose header NAME.h declares `const MultiModuleLoaderSpec& Name()`.

    Args:
      name: The library's name.
      function: The function's name, such as "ns::Name".
      images: Targets of the image rules.
      **kwargs: For cc_library.
    """
    _library(name, images, {"function": function, "images": images}, [Label("//platform")], **kwargs)
