import subprocess

import pytest

from bot.plumbing import programs
from bot.plumbing.errors import CannotCheck


def test_a_missing_program_comes_from_conda_forge(tmp_path, monkeypatch):
    monkeypatch.setenv("DAYTWO_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    path = programs.locate("kustomize")
    assert path.is_relative_to(tmp_path)
    assert subprocess.run([path, "version"], capture_output=True).returncode == 0


def test_a_version_that_cannot_be_had_is_a_clear_error():
    with pytest.raises(
        CannotCheck, match=r"kubernetes-helm 3\.99\.\* is not on PATH, and conda-forge did not"
    ):
        programs.provide("helm", "3.99")
