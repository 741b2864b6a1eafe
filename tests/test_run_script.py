import shutil

import pytest
import run


@pytest.mark.parametrize("version", [(3, 9), (3, 14)])
def test_an_unsupported_python_is_explained(version):
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 to 3\.13"):
        run.check_python(version)


def test_a_compiler_is_asked_for_only_where_pybullet_has_no_wheel(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: None)
    run.check_compiler((3, 11), "Linux", "x86_64")
    with pytest.raises(SystemExit, match="xcode-select"):
        run.check_compiler((3, 12), "Darwin", "arm64")
