"""What Print and PrintV2 write, and where."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Print, PrintV2


@pytest.mark.parametrize("stream", ["stdout", "stderr", "log(info)"])
def test_text_goes_to_its_stream(capsys, stream):
    PrintV2.create(ow.Scope(), "é", output_stream=stream, end="!")
    assert capsys.readouterr() == (("é!", "") if stream == "stdout" else ("", "é!"))


def test_a_file_is_refused_and_not_written(tmp_path):
    with pytest.raises(ow.InvalidArgumentError, match="writes no file"):
        PrintV2.create(ow.Scope(), "a", output_stream=f"file://{tmp_path}/log")
    assert not any(tmp_path.iterdir())


def test_print_stops_after_first_n_runs(capsys):
    graph = ow.Graph()
    data = [np.arange(5), np.array(["a"])]
    printed = Print.create(ow.Scope(graph), 1, data, message="got ", first_n=2)
    session = ow.Session(graph)
    assert [session.run(printed) for _ in range(3)] == [1, 1, 1]
    assert capsys.readouterr().err == 'got [0 1 2...]["a"]\n' * 2
