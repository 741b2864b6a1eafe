import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, write

KERNEL = """
from .geometry.compiled import compiled
from .helper import double

@compiled
def kernel(x):
    return double(x)
"""
HELPER = """
from .geometry.compiled import inlined

@inlined
def double(x):
    return {} * x
"""


@pytest.mark.slow
def test_a_cached_kernel_follows_an_edit_to_a_helper_in_another_file():
    write("own/kernel.py", KERNEL)
    write("own/geometry/__init__.py", "")
    shutil.copy(ROOT / "tasks/navigation/geometry/compiled.py", "own/geometry")
    program = "from own.kernel import kernel; print(kernel(5), len(kernel.stats.cache_hits))"

    def value_and_hits(factor):
        write("own/helper.py", HELPER.format(factor))
        return subprocess.check_output([sys.executable, "-Bc", program], text=True).split()

    assert [value_and_hits(n) for n in (3, 3, 2)] == [["15", "0"], ["15", "1"], ["10", "0"]]
