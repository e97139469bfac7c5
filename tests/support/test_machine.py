import threading
import time

import pytest

from fastvec._support import machine
from fastvec._support.machine import Crew


def helpers():
    return [each for each in threading.enumerate() if each.name == "fastvec"]


def test_a_crew_keeps_its_threads_between_jobs_and_they_end_with_it():
    before, crew, together = helpers(), Crew(4), threading.Barrier(4, timeout=30)

    def work(_):
        together.wait()
        return threading.current_thread()

    first, second = (set(crew.map(work, range(4))) for _ in range(2))
    assert first == second and len(first) == 4
    own = set(helpers()) - set(before)
    del crew
    for thread in own:
        thread.join(30)
    assert len(own) == 3 and not any(thread.is_alive() for thread in own)


@pytest.mark.parametrize("failing", [0, 2])
def test_an_error_stops_the_others_and_waits_for_them(failing):
    stopped, ended = threading.Event(), []

    def work(number):
        if number == failing:
            raise KeyError(number)
        assert stopped.wait(30)
        time.sleep(0.05)
        ended.append(number)

    with pytest.raises(KeyError):
        Crew(3).run(work, stopped.set)
    assert len(ended) == 2


def test_results_come_in_order():
    assert Crew(3).map(lambda number: number**2, range(50)) == [n**2 for n in range(50)]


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
