import threading
import time

import pytest

from fastvec._support.threads import Crew, pipelined, thread_map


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


def test_a_map_reads_little_ahead_and_leaves_no_thread_after_an_error():
    before, items, stopped = set(helpers()), iter(range(-5, 100)), threading.Event()
    results = thread_map(lambda number: 60 // number, items, 2, stopped)
    assert [next(results) for _ in range(5)] == [-12, -15, -20, -30, -60]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert stopped.is_set() and next(items) == 5 and set(helpers()) <= before


def test_a_pipeline_works_in_order_on_one_helper_and_ends_it_after_an_error():
    before, calls = set(helpers()), []

    def divide(number):
        calls.append((number, threading.current_thread()))
        return 60 // number

    assert list(pipelined(divide, range(1, 50))) == [60 // number for number in range(1, 50)]
    numbers, threads = zip(*calls, strict=True)
    assert numbers == tuple(range(1, 50)) and threads[0] is threading.current_thread()
    assert set(threads[1:]) == {threads[1]} != {threads[0]}
    with pytest.raises(ZeroDivisionError):
        list(pipelined(abs, pipelined(divide, range(-5, 100))))
    assert set(helpers()) <= before


def test_an_unfinished_map_lets_the_process_end(python):
    python("""
        import time
        from fastvec._support.threads import thread_map
        results = thread_map(time.sleep, [0, 1, 1, 1], 2)
        next(results)
    """)
