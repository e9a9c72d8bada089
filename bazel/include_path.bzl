"""How a package's headers are included."""

def include_path():
    """Returns the cc_library arguments that put streamexec's own headers under stream_executor/."""
    if native.package_relative_label(":all").workspace_name != Label(":all").workspace_name:
        return {}
    return {"include_prefix": "stream_executor", "strip_include_prefix": "/"}
