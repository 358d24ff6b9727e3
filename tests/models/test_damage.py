"""A model is data: it reads only its own folder, and damage gives an OpError."""

import contextlib
import json
import os
import subprocess
import sys
import tracemalloc

import cramjam
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opwright as ow
from opwright.opdefs.schema.checkpoint_pb2 import BundleEntryProto
from opwright.runtime.formats.checkpoint import encoding, table, writing
from opwright.runtime.formats.varints import read_varints, varints
from tests.models import making
from tests.models.making import X, Y

INDEX, SHARD = "variables/variables.index", "variables/variables.data-00000-of-00001"
OUTSIDE = "leads outside the model's folder"


@pytest.fixture
def saved(tmp_path):
    return making.saved_model(tmp_path / "model")


def files_of(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("make", making.FORMATS)
def test_no_link_leads_out(make, tmp_path):
    for file in files_of(make(tmp_path / "model")):
        file.rename(tmp_path / "outside")
        file.symlink_to(tmp_path / "outside")
        with pytest.raises(ow.OpError, match=OUTSIDE):
            ow.load_model(tmp_path / "model")
        (tmp_path / "outside").replace(file)


def test_links_to_a_model_and_inside_it_are_followed(saved, tmp_path):
    (saved / SHARD).rename(saved / "blob")
    (saved / SHARD).symlink_to("../blob")
    (tmp_path / "latest").symlink_to(saved)
    assert np.array_equal(ow.load_model(tmp_path / "latest")(x=X)["y"], Y)


@pytest.mark.parametrize("load", [ow.load_model, ow.Graph.load])
@pytest.mark.parametrize(
    "way", ["../secret", "{}/secret", "link/secret", "../model2/x"]
)
def test_no_op_reads_outside(graph, ops, tmp_path, monkeypatch, load, way):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    for prefix in (tmp_path / "secret", folder / "own"):
        writing.write(prefix, {"pin": np.int32([1234])})
    prefix = ops.withName("prefix").placeholder(ow.string)
    ops.withName("y").restore_v2(prefix, ["pin"], [""], [np.int32])
    graph.save(folder / "graph.pb")
    monkeypatch.chdir(tmp_path)
    loaded = load(folder / "graph.pb", assets=folder)
    loaded = getattr(loaded, "graph", loaded)
    for each in (loaded, ow.Session(loaded).freeze(["y"])):
        assert ow.Session(each).run("y", {"prefix": "own"}) == [1234]
        with pytest.raises(ow.OpError, match=OUTSIDE):
            ow.Session(each).run("y", {"prefix": way.format(tmp_path)})


@pytest.mark.parametrize("way", ["../shard0.bin", "{}/shard0.bin"])
def test_no_shard_lies_outside(tmp_path, way):
    making.tfjs(tmp_path)
    file = making.tfjs(tmp_path / "model") / "model.json"
    file.write_text(file.read_text().replace("shard0.bin", way.format(tmp_path)))
    with pytest.raises(ow.OpError, match=OUTSIDE):
        ow.load_model(file)


@pytest.mark.parametrize("way", ["../../words.txt", "{}/words.txt"])
def test_no_asset_lies_outside(tmp_path, way):
    (tmp_path / "words.txt").write_text("secret")
    folder = making.with_vocabulary(tmp_path / "model", way.format(tmp_path))
    with pytest.raises(ow.OpError, match=OUTSIDE):
        ow.load_model(folder)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(saved):
    (saved / SHARD).unlink()
    os.mkfifo(saved / SHARD)
    with pytest.raises(ow.OpError, match="not a regular file"):
        ow.load_model(saved)


WATCHED = """
import os, sys
import opwright as ow

def watch(event, arguments):
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        print("wrote", arguments[0])
    if event in ("os.mkdir", "os.remove", "os.rename", "subprocess.Popen"):
        print(event, arguments)

sys.addaudithook(watch)
model = ow.load_model(".")
model(x=[[1.0, 2.0]])
for name in ("opwright_saver/save", "planted"):
    try:
        model.run(name)
    except ow.UnimplementedError:
        print("refused")
print(sorted({"planted", "tensorflow"} & set(sys.modules)))
"""


def test_a_model_writes_nothing_and_imports_nothing(saved):
    def change(graph):
        node = graph.graph_def.node.add(name="planted", op="PyFunc")
        node.attr["token"].s = node.attr["_opwright_library"].s = b"planted"

    making.edit(saved, change)
    (saved / "planted.py").write_text("print('imported')")
    command = [sys.executable, "-B", "-c", WATCHED]
    done = subprocess.run(command, cwd=saved, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("refused\nrefused\n[]\n", "")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (SHARD, None, "00001 is missing"),
        (SHARD, lambda b: b[:-1], "00001: is cut short"),
        (SHARD, lambda b: b"\1" + b[1:], "00001: is damaged.*checksum"),
        (SHARD, lambda b: b[:-1] + b"4", "00001: is damaged.*checksum"),
        (INDEX, lambda b: b[:-1], "index: is cut short"),
        (INDEX, lambda b: b[:20] + b"?" + b[21:], "index: is damaged.*checksum"),
        (INDEX, lambda b: b"", "index: is empty"),
        ("saved_model.pb", lambda b: b[:-9], "saved_model.pb: .*cut short"),
        ("saved_model.pb", lambda b: b[:2], "saved_model.pb .*cut short"),
    ],
)
def test_damage_is_named(saved, file, change, message):
    content = (saved / file).read_bytes()
    (saved / file).unlink()
    if change:
        (saved / file).write_bytes(change(content))
    with pytest.raises(ow.OpError, match=f"model: .*{message}"):
        ow.load_model(saved)


@pytest.mark.parametrize(
    ("compress", "message"),
    [
        (cramjam.snappy.compress_raw, None),
        (lambda block: b"\xff\xff\xff\xff\x0f" + block, "declares 4,294,967,295"),
        (lambda block: b"\x10\xff", "is damaged"),
    ],
)
def test_a_compressed_index(saved, compress, message):
    content = (saved / INDEX).read_bytes()
    (_, _, start, size), _ = read_varints(content, len(content) - 48, 4)
    block = bytes(compress(content[start : start + size]))
    footer = varints([0, 0, start, len(block)]).ljust(40, b"\0") + table.MAGIC
    trailer = b"\1" + encoding.checksum_bytes(block, b"\1")
    (saved / INDEX).write_bytes(content[:start] + block + trailer + footer)
    if message is None:
        assert np.array_equal(ow.load_model(saved)(x=X)["y"], Y)
    else:
        with pytest.raises(ow.OpError, match=message):
            ow.load_model(saved)


def grow_shape(entry):
    entry.shape.dim[0].size = 2**33


def grow_both(entry):
    entry.offset, entry.size = 2**20, entry.size * 2**32
    entry.shape.dim[0].size *= 2**32


def slice_up(entry):
    grow_shape(entry)
    entry.slices.add(extent=[{} for _ in entry.shape.dim])


@pytest.mark.parametrize("place", [1, 2], ids=["numbers", "strings"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (grow_shape, "declares [0-9,]+ elements in"),
        (grow_both, "is cut short"),
        (slice_up, "one of its slices is missing"),
        (lambda entry: setattr(entry, "offset", 8), "two tensors overlap"),
        (lambda entry: setattr(entry, "shard_id", 1), "lies in no shard"),
    ],
)
def test_a_false_record_allocates_nothing(saved, place, change, message):
    ow.load_model(saved)
    records = table.read((saved / INDEX).read_bytes())
    key = list(records)[place]
    entry = BundleEntryProto.FromString(records[key])
    change(entry)
    (saved / INDEX).write_bytes(table.write(records | {key: entry.SerializeToString()}))
    tracemalloc.start()
    with pytest.raises(ow.OpError, match=message):
        ow.load_model(saved)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda group: group["paths"].pop(), "weight 'b'.*a shard is cut short"),
        (lambda group: group["paths"].append("gone.bin"), "gone.bin is missing"),
        (lambda group: group["paths"].append("./shard0.bin"), "lists a shard twice"),
        (lambda group: group["weights"].pop(), "no weight for the node 'b'"),
        (lambda group: group["weights"][0].update(shape=[2**40]), "needs 4,398,046,5"),
        (lambda group: group["weights"][0].update(shape=[-1]), r"shape \[-1\]"),
        (lambda group: group["weights"][0].update(dtype="int4"), "dtype 'int4'"),
    ],
)
def test_a_false_manifest(tmp_path, change, message):
    file = making.tfjs(tmp_path) / "model.json"
    model = json.loads(file.read_text())
    change(model["weightsManifest"][0])
    file.write_text(json.dumps(model))
    with pytest.raises(ow.OpError, match=message):
        ow.load_model(file)


@pytest.fixture(scope="module", params=making.FORMATS[:3])
def whole(request, tmp_path_factory):
    folder = request.param(tmp_path_factory.mktemp("damaged"))
    return folder, {file: file.read_bytes() for file in files_of(folder)}


def damaged(content, random):
    start, source = random.randrange(len(content)), random.randrange(len(content))
    length = random.choice([1, 1, 1, 2, 8])
    patch = random.choice([random.randbytes(length), content[source:][:length]])
    rest = random.choice([content[start + length :]] * 5 + [b""])
    return content[:start] + patch + rest


@settings(derandomize=True, max_examples=120, deadline=None)
@given(random=st.randoms(use_true_random=True))
def test_damage_gives_no_traceback_and_a_checkpoint_no_wrong_value(whole, random):
    folder, contents = whole
    (file,) = random.choices(list(contents), [len(x) + 200 for x in contents.values()])
    file.write_bytes(damaged(contents[file], random))
    with contextlib.suppress(ow.OpError):
        y = ow.load_model(folder).run("y", {"x": X})
        assert np.array_equal(y, Y) or file.suffix in (".pb", ".meta", ".json", ".bin")
    file.write_bytes(contents[file])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(random=st.randoms(use_true_random=True))
def test_records_with_a_right_checksum_may_still_be_garbled(whole, random):
    folder, contents = whole
    for file, content in contents.items():
        if file.suffix == ".index":
            records = table.read(content)
            key = random.choice(list(records))
            file.write_bytes(
                table.write(records | {key: damaged(records[key], random)})
            )
            with contextlib.suppress(ow.OpError):
                assert ow.load_model(folder).run("words").size == 3
            file.write_bytes(content)
