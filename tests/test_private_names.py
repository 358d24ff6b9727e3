"""No module uses a private name of another folder.

ruff's SLF001 and PLC2701 know only classes and whole packages. Exempting the modules
that share names within a folder would leave them unchecked, so this is a test.
"""

import ast
from pathlib import Path

import pytest

from opwright.runtime.values.private.python import is_importing

ROOT = Path(__file__).parents[1]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def members_of(tree):
    """The private methods and attributes that the classes in `tree` define."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            for line in node.body:
                target = (
                    getattr(line, "target", None) or getattr(line, "targets", [line])[0]
                )
                yield getattr(target, "name", getattr(target, "id", ""))
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr if getattr(node.value, "id", "") == "self" else ""


def trespasses(sources):
    """`sources` has the syntax tree of each module, by its path."""
    defined, classes = {}, {}
    for path, tree in sources.items():
        names = {*members_of(tree), *(getattr(x, "name", "") for x in tree.body)}
        defined.setdefault(path.parent, set()).update(filter(is_private, names))
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                classes[path.with_suffix(""), node.name] = node
    ours = set().union(*defined.values()) - {
        "_replace",
        "_fields",
    }  # NamedTuple has those
    for path, tree in sources.items():
        foreign, imported = ours - defined[path.parent], {}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("opwright."):
                module = Path(*node.module.split(".")[1:])
                for name in (each.name for each in node.names):
                    home = module if module in defined else module.parent
                    if home != path.parent:
                        imported[name] = classes.get((module, name))
                        if any(map(is_private, (*module.parts, name))):
                            yield f"{path}:{node.lineno}: {node.module}.{name}"
            elif isinstance(node, ast.Attribute) and node.attr in foreign:
                yield f"{path}:{node.lineno}: {node.attr}"
        for node in (x for x in tree.body if isinstance(x, ast.ClassDef)):
            bases = (imported.get(ast.unparse(x).split("[")[0]) for x in node.bases)
            inherited = {
                name for base in filter(None, bases) for name in members_of(base)
            }
            within = ast.walk(node) if inherited else ()
            used = {x.attr for x in within if isinstance(x, ast.Attribute)}
            for name in filter(is_private, inherited & used):
                yield f"{path}:{node.lineno}: {name}"


def test_the_source():
    paths = [*ROOT.glob("runtime/**/*.py"), *ROOT.glob("codegen/**/*.py")]
    sources = {p.relative_to(ROOT): ast.parse(p.read_bytes()) for p in paths}
    assert len(sources) > 100 and list(trespasses(sources)) == []


@pytest.mark.parametrize(
    "code",
    [
        "from opwright.low.box import _helper",
        "from opwright.low._parts import part",
        "def peek(box): return box._held",
        "from opwright.low.box import Box\nclass B(Box):\n def f(self): self._held = 1",
    ],
)
def test_a_trespass_is_found(code):
    box = ast.parse("class Box:\n def __init__(self): self._held = 0")
    for folder, count in (("high", 1), ("low", 0)):
        sources = {Path("low/box.py"): box, Path(folder, "user.py"): ast.parse(code)}
        assert len(list(trespasses(sources))) == count


def test_python_still_marks_a_module_that_is_being_imported(tmp_path, monkeypatch):
    code = f"from {is_importing.__module__} import is_importing\nseen = is_importing()"
    (tmp_path / "importing.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert __import__("importing").seen, "ModuleSpec._initializing is gone"
    assert not is_importing()


@pytest.mark.slow
def test_tensorflow_can_still_replace_an_input():
    tf = pytest.importorskip("tensorflow")
    from opwright.runtime.values.private.tensorflow import replace_input

    with tf.Graph().as_default():
        node, other = tf.identity(1.0).op, tf.constant(2.0)
        replace_input(node, 0, other)
    assert node.inputs[0] is other
