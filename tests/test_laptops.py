"""What differs from one user's machine to the next."""

import ctypes
import os
import subprocess
import sys

import numba
import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import dsph_explorer as de
import dsph_explorer.kernels
from dsph_explorer.cli import main
from dsph_explorer.summary import SPELLED


def test_symbols_are_spelled_out_where_they_cannot_be_written():
    assert "ρ₀ ≤ 2 × 10⁻¹² M☉, Γ, Zoë".encode("ascii", SPELLED) == b"rho0 <= 2 x 10^-12 Msun, Gamma, Zoe"


def test_results_print_into_a_windows_pipe():
    code = """
import dsph_explorer as de, dsph_explorer.cli
print(de.fit_jeans(de.find_members(de.simulate("leo_2"), "clip"), "nfw", binned=True))
dsph_explorer.cli.main(["members", "sim:leo_2", "--method", "clip"])"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, env=environment).stdout
    assert all(word in printed for word in (b"rho", b"Msun", b"sigma"))
    assert b"\\u" not in printed
    assert b"?" not in printed


def test_an_interrupt_inside_the_compiler_is_not_swallowed():
    @ctypes.CFUNCTYPE(None)
    def called_by_llvm():
        raise KeyboardInterrupt

    hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt), global_compiler_lock:
        called_by_llvm()
    assert sys.unraisablehook is hook
    assert numba.njit(lambda x: x + 1)(1) == 2


def test_lessons_are_copied_and_never_replace_a_file(tmp_path, capsys):
    main(["lessons", str(folder := tmp_path / "new" / "class")])
    count, edited = len(list(folder.iterdir())), folder / "1_tour.ipynb"
    edited.write_text("my notes")
    (folder / "6_substructure.ipynb").unlink()
    main(["lessons", str(folder)])
    assert (edited.read_text(), len(list(folder.iterdir()))) == ("my notes", count)
    assert capsys.readouterr().out.count("Kept") == count - 1
    with pytest.raises(SystemExit, match="is a file"):
        main(["lessons", str(edited)])


def test_an_analysis_runs_on_one_blas_thread_and_gives_the_others_back():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    members, during = de.find_members(de.simulate("leo_2")), set()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        de.fit_jeans(members, "nfw", on_progress=lambda _: during.update(blas_threads()))
        assert during == ({1} if before else set())
        assert blas_threads() == before
