"""The commands of docs/tutorial.md, as they stand there, in an empty folder."""

import os
import re
import shutil
import subprocess
import sysconfig

import pandas as pd
import pytest

from tests.builds import ROOT, rows_of

CODECS = {"L@3.2", "L@9.2", "C2", "MULAW"}


@pytest.mark.skipif(not (shutil.which("c2enc") and shutil.which("ffmpeg")), reason="codec2 or ffmpeg is not installed")
def test_the_tutorial(real_data, tmp_path):
    shutil.copytree(real_data / "weights/L", tmp_path / "weights/L")  # in place of the download
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = os.environ | {"LIBRISPEECH": str(real_data / "librispeech"), "PATH": path}
    printed = []
    for block in re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL | re.MULTILINE):
        done = subprocess.run(["bash", "-e", "-c", block], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        printed.append(done.stdout + done.stderr)
    *_, built, studied, dry_run = printed

    results = tmp_path / "results"
    assert "is sound: 300 clips" in built and (results / "report.html").exists()
    rows = pd.DataFrame(rows_of(results / "dataset", "M_fr"))
    assert rows.groupby(["codec", "snr_db"]).size().to_dict() == {(c, snr): 20 for c in CODECS for snr in (0, 10, 20)}
    assert set(rows["subset"]) == {"train-clean-100"} and rows["audio"].is_unique
    card = (results / "dataset/README.md").read_text()
    assert "Panayotov" in card and card.count("lyragan.tflite") == 1
    assert 15 < float(re.search(r"\| C2 \|.*delay removed: ([\d.]+) ms", card)[1]) < 25  # Codec2's frame is 20 ms
    assert set(pd.read_csv(results / "detectors/codec/codecs.csv")["codec"]) >= CODECS
    assert "snr_db" in studied
    assert set(re.findall(r"work/passes/([^/]+)/", "".join(re.findall("output: .*", dry_run)))) == {"MULAW"}
