import runpy
from pathlib import Path


def test_the_saved_network_reaches_95_percent(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "digits.py"))
    assert example["main"](str(tmp_path / "digits.pb")) >= 0.95
