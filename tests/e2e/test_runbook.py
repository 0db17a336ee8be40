import os
import re
import subprocess

from programs import BIN, ROOT


def test_every_command_of_the_runbook_works(world, released, tmp_path):
    page = (ROOT / "docs" / "on-call.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    script += "\n".join(re.findall(r"`(noflip [^`]*)`", page))
    flipped = released.json("evaluate", "m", "--data", world.test)["negative_flip_rows"][0]
    env = released.env | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "NOFLIP_SERVER": released.address,
        "MODEL": "m",
        "TEXT": flipped["text"],
        "LABEL": flipped["label"],
    }
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=env, check=True)

    releases = released.json("history", "m")["releases"]
    kinds = [release["kind"] for release in releases[:3]]
    assert kinds == ["KIND_ROLLBACK", "KIND_RETUNE", "KIND_FIX"]
    assert releases[2]["fixed_pins"] == ["p1"]
    assert (tmp_path / "report.html").stat().st_size > 0
