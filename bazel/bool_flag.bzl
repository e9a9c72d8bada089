"""A build flag that is on by default."""

_flag = rule(implementation = lambda _: [], build_setting = config.bool(flag = True))

def bool_flag(name):
    """Declares the flag, and the condition NAME_enabled."""
    _flag(name = name, build_setting_default = True)
    native.config_setting(name = name + "_enabled", flag_values = {name: "true"})
