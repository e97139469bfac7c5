import numpy as np
import pytest

from fastvec import KeyedVectors
from fastvec.vectors.evaluation import Evaluation, evaluate

PAIRS = "man\twoman\t9.5\nman\tking\t8.25\nMan\tqueen\t8.5\nman\tpear\t1\nman\tgnu\t2\n"
QUESTIONS = ": royal\nman king woman queen\nman king woman pear\nman king gnu gnus\n"


@pytest.fixture
def score(tmp_path):
    vectors = np.float32([[1, 0, 0], [1, 0.5, 0], [1, 0, 1], [1, 0.5, 1], [-1, 0, 0]])
    wv = KeyedVectors.from_arrays(["man", "woman", "king", "queen", "pear"], vectors)

    def score(text, **options):
        (tmp_path / "set.txt").write_bytes(text.encode())
        return evaluate(wv, tmp_path / "set.txt", **options)

    score.wv = wv
    return score


def each_line(text, form):
    return "".join(
        form.format(*line.split(), n=n) + "\n" for n, line in enumerate(text.splitlines())
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        "\ufeff" + PAIRS.replace("\n", "\r\n\r\n"),
        "# a comment\nMy ratings\nWord 1\tWord 2\tMean\n" + PAIRS,
        PAIRS.replace("\t", "  "),
        "Word 1,Word 2,Human (mean)\n" + PAIRS.replace("\t", ",") + ",,\n",
        PAIRS.replace("\t", ";").replace(".", ","),
        each_line(PAIRS, '"{}","{}","{}"'),
        ",a,b,score\n" + each_line(PAIRS, "{n},{},{},{}"),
        "word1\tword2\tPOS\tSimLex999\tconc\n" + each_line(PAIRS, "{}\t{}\tN\t{}\t{n}"),
    ],
)
def test_pairs(score, text):
    # Two of the four known pairs change places: 1 - 6 * 2 / (4 * 15).
    assert score(text) == Evaluation("set", "similarity", pytest.approx(0.8), 0.8, 4, 5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        QUESTIONS,
        "\ufeff" + QUESTIONS.upper().replace("\n", " \r\n\n"),
        QUESTIONS[8:],
        QUESTIONS[8:].replace(" ", "\t"),
        QUESTIONS[8:].replace(" ", ", "),
        "# a comment\n" + QUESTIONS,
    ],
)
def test_analogies(score, text):
    assert score(text) == Evaluation("set", "analogy", 0.5, 2 / 3, 2, 3)


def test_multiplied_analogies(score, tmp_path):
    score(QUESTIONS)
    path = tmp_path / "set.txt"
    _, sections = score.wv.evaluate_word_analogies(path, similarity_function="3CosMul")
    # "pear" is opposite "man", so its score is divided by nearly zero. Adding gives "queen".
    assert sections[0]["correct"] == [("MAN", "KING", "WOMAN", "PEAR")]
    with pytest.raises(ValueError, match="similarity_function"):
        score.wv.evaluate_word_analogies(path, similarity_function="other")


def test_too_little_coverage_gives_no_score(score):
    for text in (PAIRS, QUESTIONS):
        result = score(text, restrict_vocab=1)
        assert (result.score, result.coverage) == (None, 0)


def test_faulty_lines_are_reported(score):
    with pytest.warns(match="skipped line 6"):
        assert score(PAIRS + "man\tking\tnan\n").total == 5
    for row in ("man\tking\tn/a\n", "man\tking\t\n", "Total\t\t29\n", "a\tb\tabout 6.5\n"):
        with pytest.warns(match="skipped line 1"):
            assert score(row + PAIRS).total == 5
    with pytest.warns(match="skipped line 2"):
        assert score("a\tb\tmean\nman\tking\thigh\n" + PAIRS).total == 5
    with pytest.warns(match="skipped line 5"):
        assert score(QUESTIONS + "man king woman\n").total == 3
    for text, message in [("", "no line"), ("<html>", "HTML"), ("man,king,8,25", "decimal comma")]:
        with pytest.raises(ValueError, match=message):
            score(text)


@pytest.mark.parametrize(
    ("text", "total"),
    [
        (",word1,word2,score\n0,a,b,3.1\n2,a,c,1\n7,b,c,2\n", 3),
        ("4\ta\tb\t3.1\n2\ta\tc\t1\n9\tb\tc\t2\n", 3),
        (",word1,word2,score\n5,1,2,3.1\n9,1,3,1\n", 2),
        ("word1,word2,word3,word4\nb,a,d,c\n", 1),
        (",0,1,2,3\n0,b,a,d,c\n5,c,a,d,b\n", 2),
    ],
)
def test_a_data_frames_index_and_headings_are_not_words(tmp_path, text, total):
    wv = KeyedVectors.from_arrays("abcd123", np.random.default_rng(0).random((7, 4)))
    (tmp_path / "set").write_text(text)
    result = evaluate(wv, tmp_path / "set")
    assert (result.covered, result.total) == (total, total)


@pytest.mark.parametrize("spellings", [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_an_accent_matches_however_it_is_encoded(tmp_path, spellings):
    wv = KeyedVectors.from_arrays([spellings[0], "tea"], np.eye(2))
    (tmp_path / "set").write_text(f"{spellings[1]}\ttea\t5\n", "utf-8")
    assert evaluate(wv, tmp_path / "set").covered == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("heading", "form"),
    [
        ("first,second,1,2,mean", "{0},{1},{n},,{2}"),
        ("w1;w2;rating 1;rating count;Mean rating;mean frequency", "{0};{1};{n};9;{2};{n}"),
        ("# Word 1\tWord 2\tn\tHuman (mean)", "{0}\t{1}\t{n}\t{2}"),
        ("word1\tword2\tSimAssoc333\tSD(SimLex)\tSimLex999", "{0}\t{1}\t1\t{n}\t{2}"),
        (",similarity,word1,word2,kind", "{n},{2},{0},{1},tree"),
        ("Score a b kind", "{2} {0} {1} tree"),
        ("id,kind,word1,word2,x", "{n},man,{0},{1},{2}"),
        ('"a" "b" "sd" "avgScore"', '"{n}" "{0}" "{1}" {n} {2}'),
        (",0,1,2", "{n},{0},{1},{2}"),
        ("Ratings of 2020\na\tb\tx", "{0}\t{1}\t{2}"),
    ],
)
def test_the_heading_says_which_columns_to_score(score, heading, form):
    assert score(f"{heading}\n{each_line(PAIRS, form)}") == score(PAIRS)


@pytest.mark.parametrize(
    ("heading", "form", "listed", "column"),
    [
        ("", "{0}\t{1}\t{n}\t{2}", "3, 4", 4),
        ("", "{2} {0} {1} tree", "1", "1"),
        ("", "{2},{0},{1},{n}", "1, 4", 1),
        ("word1,word2,2,1", "{0},{1},{n},{2}", "'2', '1'", "1"),
        ("a,b,relatedness,similarity", "{0},{1},{n},{2}", "'relatedness', 'similarity'", 4),
        ("a,b,rating1,Rating2", "{0},{1},{n},{2}", "'rating1', 'Rating2'", "rating2"),
    ],
)
def test_a_column_in_doubt_must_be_chosen(score, tmp_path, heading, form, listed, column):
    expected, text = score(PAIRS), f"{heading}\n{each_line(PAIRS, form)}"
    for wrong in None, "gnu", 2, 0:
        with pytest.raises(ValueError, match=f"set.txt.* are {listed}: .*--column"):
            score(text, column=wrong)
    assert score(text, column=column) == expected
    spearman = score.wv.evaluate_word_pairs(tmp_path / "set.txt", column=column)[1]
    assert spearman[0] == pytest.approx(expected.score)


def test_whole_ratings_before_four_words_are_no_analogies(score):
    rows = "9,man,woman,N,a\n5,man,king,N,b\n1,man,pear,N,c\n"
    assert score("rating,a,b,pos,kind\n" + rows).score == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "word"),
    [
        (["busse", "buße"], "buße"),
        (["busse", "buße"], "Buße"),
        (["kir", "kır"], "Kır"),
        (["turkey", "Turkey"], "Turkey"),
        (["Turkey", "turkey"], "turkey"),
    ],
)
def test_a_word_is_not_folded_into_another(tmp_path, keys, word):
    vectors = np.float32([[1, 0], [0, 1], [0.1, 1], [1, 0.3]])
    wv = KeyedVectors.from_arrays([*keys, "near", "far"], vectors)
    (tmp_path / "set").write_text(f"{word}\tnear\t9\n{word}\tfar\t1\n", "utf-8")
    assert evaluate(wv, tmp_path / "set").score == pytest.approx(1)
