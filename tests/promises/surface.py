"""What programs may rely on: public names with their parameters, and the flags.

`python -m tests.promises.surface` records what was added, and refuses any loss.
"""

import ast
import inspect
import sys
from pathlib import Path

import typer

import opwright as ow
import opwright.authoring
import opwright.support
import opwright.testing
from opwright import generated
from opwright.codegen.cli.app import app

HERE = Path(__file__).parent
_PLAIN = (type(None), bool, int, float, str, tuple)
_IMPLIED = {"class_getitem", "getattr", "init", "init_subclass", "reduce", "repr"}
# Generated code only makes these, so their members are the runtime's own business.
_ONLY_MADE = ("Arg", "Attr", "Library", "Signature", "Tensor")


def core():
    """By name, the parameters of what is public; "" for what is not called."""
    found = {}
    for module in (ow, ow.authoring, ow.support, ow.testing):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = _parameters(value)
            if inspect.isclass(value) and name not in _ONLY_MADE:
                ours = (x for x in value.__mro__ if x.__module__.startswith("opwright"))
                found |= _members(path, value, {key for x in ours for key in vars(x)})
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            for flag in (*option.opts, *option.secondary_opts):
                if flag.startswith("-"):
                    found[f"$ opwright {name} {flag}"] = ""
    return found


def ops():
    """The same for the built-in wrappers, and for the facade's methods."""
    found, facade = {}, generated.Ops(ow.Scope())
    for name in generated.__all__:
        value = getattr(generated, name)
        if hasattr(value, "create"):
            own = [each for each in vars(value) if not each.startswith("_")]
            found |= _members(name, value, own)
    groups = {name: getattr(facade, name) for name in dir(facade) if name[0] != "_"}
    for name, group in {"": facade, **groups}.items():
        if isinstance(group, ow.support.Facade):
            own = set(dir(group)) - set(dir(ow.support.Facade))
            methods = [x for x in own if x[0] != "_" and callable(getattr(group, x))]
            found |= _members(f"ops.{name}".rstrip("."), group, methods)
    return found


def _members(path, owner, names):
    found = {}
    for name in names:
        member = getattr(owner, name, None)
        is_operator = name.endswith("__") and inspect.isfunction(member)
        if name[0] != "_":
            found[f"{path}.{name}"] = _parameters(member)
        elif (
            is_operator and not issubclass(owner, tuple) and name[2:-2] not in _IMPLIED
        ):
            found[f"{path}.{name}"] = ""
    return found


def _parameters(value):
    if not callable(value) or not str(getattr(value, "__module__", "")).startswith(
        "opwright"
    ):
        return ""
    try:
        given = inspect.signature(value).parameters.values()
    except ValueError:  # an exception's
        return ""
    bare = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in given
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(bare))


def _default(value):
    """`value`, or Ellipsis in the place of one that has no literal."""
    has_literal = isinstance(value, _PLAIN) and "<" not in repr(value)
    return value if has_literal or value is inspect.Parameter.empty else ...


def _parsed(parameters):
    """Those that may come by position, by keyword, and each one's default."""
    given = ast.parse(f"def _{parameters}: ...").body[0].args
    leading = [each.arg for each in (*given.posonlyargs, *given.args)]
    named = [each.arg for each in (*given.args, *given.kwonlyargs)]
    values = [None] * (len(leading) - len(given.defaults)) + given.defaults
    names = [*leading, *(each.arg for each in given.kwonlyargs)]
    defaults = {
        name: value and ast.unparse(value)
        for name, value in zip(names, values + given.kw_defaults, strict=True)
    }
    return (
        leading + ["*"] * bool(given.vararg),
        named + ["**"] * bool(given.kwarg),
        defaults,
    )


def still_fits(old, new):
    """Whether each call that fits the parameters `old` means the same with `new`."""
    if not old or old == new:
        return True
    if not new:
        return False
    (leading, named, defaults), (now_leading, now_named, now) = map(_parsed, (old, new))
    return (
        now_leading[: len(leading)] == leading
        and set(named) <= set(now_named)
        and all(now[name] == value for name, value in defaults.items() if value)
        and all(value or name in defaults for name, value in now.items())
    )


def recorded(part):
    """What the file of `core` or `ops` holds."""
    lines = (HERE / f"{part.__name__}.txt").read_text(encoding="utf-8").splitlines()
    parts = (line.partition("(") for line in lines)
    return {name: bracket + rest for name, bracket, rest in parts}


def losses(old, new):
    """A line for each entry of `old` that `new` lacks or has changed."""
    return [
        f"{name}{parameters} is now {new.get(name, 'gone')}"
        for name, parameters in old.items()
        if name not in new or not still_fits(parameters, new[name])
    ]


if __name__ == "__main__":
    for part in (core, ops):
        present = part()
        if lost := losses(recorded(part), present):
            sys.exit("\n".join(lost))
        text = "".join(f"{name}{present[name]}\n" for name in sorted(present))
        (HERE / f"{part.__name__}.txt").write_text(text, encoding="utf-8")
