import os
import shutil

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.formats.checkpoint import writing
from tests.models import making
from tests.models.making import X, Y

SIGNATURE = {"inputs": {"x": "x"}, "outputs": {"y": "y"}}


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_training_goes_on_where_it_was_saved(tmp_path):
    unbroken = session = making.linear_session()
    sizes = []
    for _ in range(3):
        session.save(tmp_path / "export/1", **SIGNATURE)
        sizes.append(len(files_in(tmp_path)["export/1/saved_model.pb"]))
        session = ow.load_model(tmp_path / "export").session
        for each in (session, unbroken):
            each.run("train", {"x": X})
    assert np.allclose(session.run("y", {"x": X}), Y / 8)
    assert np.array_equal(session.run("y", {"x": X}), unbroken.run("y", {"x": X}))
    assert session.run("words").tolist() == [b"", b"two\0", b"3" * 200]
    assert len(set(sizes)) == 1


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "uint16",
        "uint64",
        "float16",
        "bfloat16",
        "float64",
        "complex128",
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_variables_of_every_kind(graph, ops, tmp_path, dtype, shape):
    dtype = getattr(ow, dtype)
    value = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(dtype).T
    y = ops.read_variable_op(ops.variable(value), dtype)
    ow.Session(graph).save(tmp_path, inputs={}, outputs={"y": y})
    got = ow.load_model(tmp_path)()["y"]
    assert (got.dtype, got.shape, got.tolist()) == (dtype, value.shape, value.tolist())


def test_an_op_may_be_an_output_and_an_unset_variable_stays_unset(tmp_path):
    session = making.linear_session()
    ops = ow.generated.Ops(ow.Scope(session.graph))
    ops.withName("unset").read_variable_op(ops.var_handle_op(np.int32, []), np.int32)
    session.save(tmp_path, inputs={"x": "x"}, outputs={"step": "train"})
    model = ow.load_model(tmp_path)
    assert model(x=X) == {"step": None}
    assert np.allclose(model.run("y", {"x": X}), Y / 2)
    with pytest.raises(ow.FailedPreconditionError, match="has no value"):
        model.run("unset")


def test_replacing_a_model_keeps_the_other_files(tmp_path):
    folder = making.saved_model(tmp_path / "model")
    (folder / "README").write_text("mine")
    expected = files_in(tmp_path)
    (folder / "fingerprint.pb").write_text("of the old model")
    making.saved_model(folder)
    assert files_in(tmp_path) == expected


@pytest.mark.parametrize("failing", [(writing.table, "write"), (os, "fsync")])
def test_a_failure_leaves_the_old_model(tmp_path, monkeypatch, failing):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    expected = files_in(making.saved_model(tmp_path / "model").parent)
    monkeypatch.setattr(*failing, fail)
    for name in ("model", "new"):
        with pytest.raises(ow.OpError, match=f"{name}: cannot be written: No space"):
            making.saved_model(tmp_path / name)
    assert (files_in(tmp_path), os.listdir(tmp_path)) == (expected, ["model"])


@pytest.mark.parametrize(
    ("name", "signature", "message"),
    [
        ("notes", SIGNATURE, "is a file"),
        (".", SIGNATURE, "holds other files"),
        ("new", SIGNATURE | {"inputs": {}}, "need 'x', which inputs leaves out"),
        ("new", SIGNATURE | {"inputs": ["x"]}, "inputs must be a dict"),
        ("new", SIGNATURE | {"inputs": {"a": "x", "b": "x"}}, "each under one key"),
        ("new", SIGNATURE | {"outputs": {"y": ["x", "y"]}}, "must be one tensor"),
    ],
)
def test_what_cannot_be_saved(tmp_path, name, signature, message):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ow.OpError, match=message):
        making.linear_session().save(tmp_path / name, **signature)
    assert files_in(tmp_path) == {"notes": b"mine"}


def save_again(model, folder):
    signature = model.signatures["serving_default"]
    model.session.save(folder, inputs=signature.inputs, outputs=signature.outputs)


def test_assets_go_along_and_paths_do_not(tmp_path):
    source = making.with_vocabulary(tmp_path / "0", "words.txt")
    for version in "12":
        save_again(ow.load_model(source), tmp_path / version)
        shutil.rmtree(source)
        source = tmp_path / version
        saved = files_in(source)
        assert saved["assets/words.txt"] == b"no\nyes\n"
        for path in (bytes(tmp_path), b"exporting/machine"):
            assert not any(path in content for content in saved.values())
    assert ow.load_model(source)(x="yes") == {"y": 1}


def test_saving_over_the_source_keeps_its_signatures_tags_and_files(tmp_path):
    def change(graph):
        graph.meta_info_def.tags.append("gpu")
        graph.signature_def["words"].outputs["all"].name = "words:0"

    making.edit(making.saved_model(tmp_path), change)
    (tmp_path / "variables/notes.txt").write_text("mine")
    model = ow.load_model(tmp_path)
    model.run("train", {"x": X})
    for _ in range(2):
        save_again(model, tmp_path)
    again = ow.load_model(tmp_path)
    assert again.tags == ("serve", "gpu") and np.allclose(again(x=X)["y"], Y / 2)
    assert again.signatures["words"]()["all"].size == 3
    assert (tmp_path / "variables/notes.txt").read_text() == "mine"
    with pytest.raises(ow.OpError, match="has the signature 'words', which saving"):
        ow.Session(model.session.freeze(["y"])).save(tmp_path, **SIGNATURE)


@pytest.mark.parametrize("lost", ["other graphs", "own objects"])
def test_saving_over_the_source_is_refused_if_a_part_would_be_lost(tmp_path, lost):
    saved = making.edit(making.saved_model(tmp_path), lambda graph: None)
    if lost == "other graphs":
        saved.meta_graphs.add().meta_info_def.tags.append("train")
    else:
        saved.meta_graphs[0].object_graph_def.nodes.add()
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    expected, model = files_in(tmp_path), ow.load_model(tmp_path, tags="serve")
    with pytest.raises(ow.OpError, match=f"{lost}.*save to another folder"):
        save_again(model, tmp_path)
    assert files_in(tmp_path) == expected


def test_a_save_keeps_which_variables_are_trainable(tmp_path):
    folder = making.saved_model(tmp_path / "1")
    assert list(ow.load_model(folder).trainable_variables) == ["w/VarHandleOp"]
    making.edit(folder, lambda graph: graph.collection_def.pop("trainable_variables"))
    save_again(ow.load_model(folder), tmp_path / "2")
    again = ow.load_model(tmp_path / "2")
    assert "w/VarHandleOp" in again.variables and not again.trainable_variables
