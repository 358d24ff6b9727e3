"""Which files a loaded model may read, and which links it may have."""

import os
from functools import partial

import pytest
from typer.testing import CliRunner

import opwright as ow
from opwright.codegen.cli.app import app
from tests.models import making
from tests.models.making import X, Y


def reader(path):
    """A graph whose "lines" are those of the file at `path`."""
    graph = ow.Graph()
    scope, ops = ow.Scope(graph), ow.generated
    table = ops.HashTableV2.create(scope, key_dtype=ow.string, value_dtype=ow.int64)
    name = ops.PlaceholderWithDefault.create(scope.withName("path"), path, shape=[])
    fill = ops.InitializeTableFromTextFileV2.create(
        scope, table, name, key_index=-2, value_index=-1
    )
    after = scope.withControlDependencies([fill]).withName("lines")
    ops.LookupTableExportV2.create(after, table, ow.string, ow.int64)
    return graph


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".private").mkdir()
    for name in (".private/notes.txt", "notes.txt", ".private/wallet.bin"):
        (tmp_path / name).write_text("secret\n")
    return tmp_path


@pytest.mark.parametrize("path", [".private/notes.txt", "notes.txt", "{}/notes.txt"])
def test_a_frozen_graph_reads_only_where_the_caller_allows(home, path):
    reader(path.format(home)).save(file := home / "frozen.pb")
    for run in (ow.load_model(file).run, ow.Session(ow.Graph.load(file)).run):
        with pytest.raises(ow.OpError, match=r"may not read .*assets= or --assets"):
            run("lines")
    assert ow.load_model(file, assets=home).run("lines").tolist() == [b"secret"]
    assert ow.Session(ow.Graph.load(file, assets=home)).run("lines").size == 1
    command = ["run", str(file), "--fetch", "lines", "--no-optimize"]
    assert CliRunner().invoke(app, command).exit_code == 1
    assert "secret" in CliRunner().invoke(app, [*command, "--assets", str(home)]).output


@pytest.mark.parametrize(
    "path",
    [
        "notes.txt",
        "assets/../.private/notes.txt",
        "assets/link",
        "{}/variables/variables.data-00001-of-00002",
        "saved_model.pb",
    ],
)
def test_a_saved_model_reads_only_its_assets(home, path):
    ow.Session(reader("")).save(home / "new", inputs={}, outputs={})
    for each in (home / "new").iterdir():
        each.rename(home / each.name)
    (home / "assets").mkdir()
    (home / "assets/own.txt").write_text("mine")
    for link in ("assets/link", "variables/variables.data-00001-of-00002"):
        (home / link).symlink_to("../notes.txt")
    with pytest.raises(ow.OpError, match=r"leads outside.*assets="):
        ow.load_model(home).run("lines", {"path": path.format(home)})
    assert ow.load_model(home).run("lines", {"path": "assets/own.txt"}) == [b"mine"]


@pytest.mark.parametrize("path", ["notes.txt", ".private/wallet.bin", "link.bin"])
def test_a_manifest_lists_only_shards(home, path):
    (home / "link.bin").symlink_to("notes.txt")
    file = making.tfjs(home) / "model.json"
    file.write_text(file.read_text().replace("shard0.bin", path))
    with pytest.raises(ow.OpError, match="is not a shard"):
        ow.load_model(file)


@pytest.mark.parametrize("path", ["{}/far/x", "../far/x", "link/x"])
def test_a_path_is_judged_before_the_system_sees_it(tmp_path, monkeypatch, path):
    (folder := tmp_path / "model").mkdir()
    (folder / "link").symlink_to(tmp_path / "far")
    reader(path.format(tmp_path)).save(folder / "frozen.pb")
    model, seen = ow.load_model(folder, assets=folder), []

    def watched(real, path, *rest, **options):
        seen.append(str(path))
        return real(path, *rest, **options)

    for name in ("stat", "lstat", "readlink"):
        monkeypatch.setattr(os, name, partial(watched, getattr(os, name)))
    with pytest.raises(ow.OpError, match="leads outside"):
        model.run("lines")
    assert (str(folder / "link") in seen) == (path == "link/x")
    assert not [x for x in seen if "far" in x or "link/" in x]


def cached(make, cache):
    """Lays a model out as Hugging Face's cache does."""
    snapshot = cache / "snapshots/0123abc"
    snapshot.mkdir(parents=True)
    (cache / "blobs").mkdir()
    for number, file in enumerate(sorted(make(snapshot).rglob("*"))):
        if file.is_file():
            blob = file.rename(cache / f"blobs/{number:040x}")
            file.symlink_to(os.path.relpath(blob, file.parent))
    return snapshot


@pytest.mark.parametrize("make", making.FORMATS)
def test_a_model_in_hugging_faces_cache(tmp_path, make):
    snapshot = cached(make, tmp_path / "models--acme--linear")
    mains = [x for x in snapshot.iterdir() if x.suffix in (".pb", ".json", ".meta")]
    (latest := tmp_path / f"latest{mains[0].suffix}").symlink_to(mains[0])
    for path in (snapshot, *mains, *[latest] * (latest.suffix != ".meta")):
        assert ow.load_model(path).run("y", {"x": X}).tolist() == Y.tolist()
    blobs = tmp_path / "models--acme--linear/blobs"
    blobs.symlink_to(blobs.rename(tmp_path / "elsewhere"))
    with pytest.raises(ow.OpError, match="leads outside"):
        ow.load_model(snapshot)


def test_a_cached_model_finds_its_assets(tmp_path):
    snapshot = cached(lambda x: making.with_vocabulary(x, "words.txt"), tmp_path)
    assert ow.load_model(snapshot)(x="yes") == {"y": 1}


def test_a_numbered_version_may_be_a_link(tmp_path):
    (tmp_path / "served").mkdir()
    (tmp_path / "served/3").symlink_to(making.saved_model(tmp_path / "export"))
    assert ow.load_model(tmp_path / "served")(x=X)["y"].tolist() == Y.tolist()
