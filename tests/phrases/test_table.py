from fastvec.phrases.table import PhraseTable, apply_tables, pack_tables, unpack_tables
from fastvec.storage.container import load_container, save_container

TABLES = (
    PhraseTable({"new_york": 9.5, "york_times": 4.0, "bank_of_the_west": 2.0}, "_", {"of", "the"}),
    PhraseTable({"new_york\ntimes": 1.0}, "\n"),
    PhraseTable({}, ""),
)


def test_phrases_join_from_the_left_and_across_connector_words():
    tokens = ["the", "bank", "of", "the", "west", "new", "york", "times", "bank", "of"]
    assert TABLES[0].apply(tokens) == ["the", "bank_of_the_west", "new_york", "times", "bank", "of"]
    assert apply_tables(TABLES, tokens)[2] == "new_york\ntimes"
    assert apply_tables((), iter(tokens)) == tokens


def test_a_very_long_phrase_needs_no_index_of_its_cuts():
    half = "_".join("a" * 500_000)
    table = PhraseTable({f"{half}_of_{half}": 1.0, "b_c": 1.0}, "_", {"of"})
    assert table.apply(["b", half, "of", half, "b", "c"]) == ["b", *table.scores]


def test_tables_are_saved_among_other_arrays(tmp_path):
    save_container(tmp_path / "file", "corpus", pack_tables(TABLES), {})
    arrays = load_container(tmp_path / "file", ("corpus",)).arrays
    assert unpack_tables(arrays) == TABLES
    assert unpack_tables({"other": arrays["phrases.0.scores"]}) == ()


def test_it_needs_no_numba(python):
    assert python("import sys, fastvec.phrases.table; print('numba' in sys.modules)") == "False"
