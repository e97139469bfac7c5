import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastvec._support import machine


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:cpu,memory:/a/b", "memory/a/memory.limit_in_bytes"),
    ],
)
def test_a_limit_above_the_processs_own_control_group_counts(tmp_path, monkeypatch, line, limit):
    (tmp_path / limit).parent.mkdir(parents=True)
    (tmp_path / limit).write_text("12345\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text(f"1:cpu:/other\n{line}\n")
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    assert machine.usable_memory() == 12345


def test_kernels_compile_although_numba_is_switched_off(python, tmp_path):
    code = """
        import fastvec, numba
        print(fastvec.Corpus.from_texts(["a b"]).total_words, numba.config.DISABLE_JIT)
    """
    assert python(code, NUMBA_DISABLE_JIT="1", NUMBA_CACHE_DIR=str(tmp_path)) == "2 1"


def test_overlapping_limits_on_blas_restore_the_first_state():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        before, first, second = threads(), machine.blas_threads(1), machine.blas_threads(2)
        first.__enter__(), second.__enter__()
        assert threads() == {1}
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert threads() == before
