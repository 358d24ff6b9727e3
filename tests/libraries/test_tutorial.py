import re
import subprocess
from pathlib import Path

from tests.libraries.files import ROOT, environment

PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
STEP = re.compile(r"(?:`([^`\n]+)`:\s*(?:<!--.*-->\s*)?)?```(\w+)\n((?s:.*?))```")


def test_the_tutorial_works_to_the_letter():
    script = []
    for file, language, text in STEP.findall(PAGE):
        # A block of another language is the content of the file named before it.
        if language == "sh":
            script.append(text)
        elif language != "pycon":  # tests/test_docs.py runs those
            script.append(f"cat > {file} <<'EOF'\n{text}EOF")
    command = ["bash", "-ec", "\n".join(script)]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for expected in (
        "1 passed",
        "Wrote opdefs/nn/soft_clip.pbtxt",
        "Wrote src/my_ops/kernels/nn/soft_clip.py",
        "Checked 2 ops and 2 examples: 0 findings",
        "2 passed",
        "Gradient:   in my_ops.kernels.nn.soft_clip",
    ):
        assert expected in done.stdout
    assert Path("my_ops/src/my_ops/generated/docs/nn/SoftClip.md").exists()
