"""The manual's examples for Triton run. The stand-in device runs twice.cc for their kernel."""

import os
import shutil
import subprocess
from pathlib import Path

from manual import run_examples


def test_the_page(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("stand_in_torch.py"), tmp_path / "torch.py")
    for name in ("STREAMEXEC_CUDA_LIBRARY", "TRITON_PTXAS_PATH"):
        monkeypatch.setenv(name, os.path.abspath(os.environ[name]))
    assert run_examples("docs/triton.md", tmp_path) == "[2. 2. 2.]\n"
    subprocess.run(["streamexec", "run", "twice"], cwd=tmp_path, check=True)
