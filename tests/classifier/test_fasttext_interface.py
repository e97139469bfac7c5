"""`fastvec.fasttext`, held against fastText's own program."""

import contextlib
import gzip
import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastvec.fasttext as ft
from fastvec import KeyedVectors
from fastvec.vectors.formats import save_vectors
from tests.formats.test_fasttext import assert_as_printed, fasttext
from tests.formats.test_fuzzing import damaged, fuzz

SCRIPTS = ["abcdefgh", "éñüßçøå", "абвгдежз", "月亮山水日", "ابتثجح", "🦊🦉🐍"]
ODD_LINES = [
    "",
    " \t ",
    "never-seen zzzz",
    "ab\u00a0cd \u3000 ef\x1cgh\x85",
    "ab\0cd\vef\fgh\rаб",
    "__label__0 __label__unknown ab __label_ cd",
    "x" * 3000,
]


def lines_of(count, seed, classes=6):
    rng = random.Random(seed)
    for n in range(count):
        label = min(rng.randrange(classes), rng.randrange(classes)) if n >= classes else n
        scripts = rng.choices([SCRIPTS[label % 6], rng.choice(SCRIPTS)], k=rng.randrange(1, 9))
        words = ["".join(rng.choices(script, k=rng.randrange(1, 4))) for script in scripts]
        second = f" __label__{(label + 1) % classes}" * (n % 9 == 0)
        yield f"__label__{label} {' '.join(words)}{second}"


def written(path, lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


TEXTS = [line.split(" ", 1)[1] for line in lines_of(150, 1)] + ODD_LINES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifiers")
    written(folder / "train", lines_of(600, 0))
    written(folder / "many", lines_of(900, 0, 260))
    written(folder / "test", [*lines_of(1000, 2), "no label", "__label__new ab", ""])
    return folder


def theirs(folder, name, options, quantizing=None, data="train"):
    files = "-input", folder / data, "-output", folder / name, "-verbose", 0
    fasttext("supervised", *files, *f"-dim 7 -thread 1 -lr 0.5 -bucket 600 {options}".split())
    if quantizing is not None:
        fasttext("quantize", *files, *quantizing.split())
    return folder / f"{name}.{'bin' if quantizing is None else 'ftz'}"


def ours(folder, **chosen):
    chosen = {"dim": 12, "thread": 1, "lr": 0.5, "bucket": 600} | chosen
    return ft.train_supervised(folder / "train", **chosen)


def assert_predicts_as_the_program(model, path, k=3, threshold=0.0):
    text = "".join(line + "\n" for line in TEXTS).encode()
    printed = fasttext("predict-prob", path, "-", k, threshold, text=text).decode().split("\n")[:-1]
    labels, chances = model.predict(TEXTS, k, threshold)
    assert labels == [line.split()[::2] for line in printed]
    for found, line in zip(chances, printed, strict=True):
        assert_allclose(found, np.array(line.split()[1::2], float), atol=2e-5)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("ngrams", ["", "-wordNgrams 3 -minn 1 -maxn 3 -minCount 2"])
def test_each_opens_the_others_model_and_predicts_the_same(folder, loss, ngrams):
    path = theirs(folder, "m", f"-loss {loss} -epoch 25 {ngrams}")
    model = ft.load_model(path)
    for k, threshold in (1, 0), (3, 0.2), (-1, 0):
        assert_predicts_as_the_program(model, path, k, threshold)
    model.save_model(folder / "again.bin")
    assert (folder / "again.bin").read_bytes() == path.read_bytes()

    options = ngrams.replace("-", "").split()
    model = ours(
        folder, loss=loss, epoch=25, **dict(zip(options[::2], map(int, options[1::2]), strict=True))
    )
    assert model.test(folder / "test")[1] > ft.load_model(path).test(folder / "test")[1] - 0.03
    model.save_model(path)
    assert_predicts_as_the_program(model, path)


@pytest.mark.parametrize(
    ("options", "quantizing", "data"),
    [
        ("-loss hs -minn 2 -maxn 3", "", "train"),
        ("-loss ova -minn 2 -maxn 3 -wordNgrams 2", "-cutoff 400 -qnorm -dsub 3 -retrain", "train"),
        ("-loss ns", "-cutoff 300 -dsub 7", "train"),
        ("-wordNgrams 2 -epoch 30", "-qout -qnorm", "many"),
    ],
)
def test_quantized_models(folder, options, quantizing, data):
    model = ft.load_model(path := theirs(folder, "q", options, quantizing, data))
    assert model.is_quantized()
    assert_predicts_as_the_program(model, path)
    model.save_model(folder / "again.fastvec")
    ft.FastText._FastText(model_path=folder / "again.fastvec").save_model(folder / "again.ftz")
    assert (folder / "again.ftz").read_bytes() == path.read_bytes()
    wv, words = KeyedVectors.load(path), model.words[:30] + ["abcabc", "ддд"] * ("minn" in options)
    assert_as_printed(wv, path, words)
    assert_allclose([model[word] for word in words], wv[words], atol=1e-6)
    wv.save(folder / "q.fastvec")
    assert_array_equal(KeyedVectors.load(folder / "q.fastvec")[words], wv[words])
    save_vectors(wv, folder / "words.bin", "fasttext")
    assert_allclose(KeyedVectors.load(folder / "words.bin").vectors, wv.vectors, atol=1e-5)
    with pytest.raises(ValueError, match="quantized"):
        model.get_input_matrix()


@pytest.mark.parametrize("quantizing", [None, "-cutoff 300 -qnorm"])
def test_a_damaged_model_is_refused_by_name_or_predicts(folder, quantizing):
    data = theirs(
        folder, "d", "-loss hs -dim 2 -minn 2 -maxn 3 -wordNgrams 2", quantizing
    ).read_bytes()

    def attempt(draw):
        content = damaged(data[:200], draw).ljust(200) if draw(st.booleans()) else data[:200]
        (folder / "bad.bin").write_bytes(content + damaged(data[200:], draw))
        try:
            model = ft.load_model(folder / "bad.bin")
        except ValueError as error:
            assert "bad.bin" in str(error)
            return False
        with contextlib.suppress(MemoryError):
            assert len(model.predict(TEXTS[-9:], 2, 0, "replace")[0]) == 9
        return True

    fuzz(attempt)


def test_scores_are_the_programs(folder):
    model = ft.load_model(path := theirs(folder, "t", "-epoch 9"))
    printed = fasttext("test-label", path, folder / "test", 2, 0.1).decode().splitlines()
    expected = [float(line.split()[1]) for line in printed[-3:]]
    assert_allclose(model.test(folder / "test", 2, 0.1), expected, atol=6e-4)
    found = model.test_label(folder / "test", 2, 0.1)
    assert len(found) == 6
    # Version 0.9.2 of the program prints no recall for a single label.
    for cells in map(str.split, printed[:-3]):
        assert found[cells[-1]]["precision"] == pytest.approx(float(cells[5]), abs=1e-6)
    lines = [line for line in lines_of(1000, 2) if "__label__1" in line]
    recall = np.mean(["__label__1" in labels for labels in model.predict(lines, 2, 0.1)[0]])
    precision = found["__label__1"]["precision"]
    assert found["__label__1"]["recall"] == recall
    assert found["__label__1"]["f1score"] == pytest.approx(2 / (1 / precision + 1 / recall))


def test_the_meter_gives_scikit_learns_curve(folder):
    metrics = pytest.importorskip("sklearn.metrics")
    meter, label = ours(folder).get_meter(folder / "test"), "__label__1"
    chances, is_right = meter.score_vs_true(label)
    precisions, recalls, _ = metrics.precision_recall_curve(is_right, chances)
    assert len(chances) == 1000
    assert meter.precision_at_recall(0.8, label) == precisions[recalls >= 0.8].max()
    assert meter.recall_at_precision(0.5, label) == recalls[precisions >= 0.5].max()


def test_results_have_fasttexts_types(folder):
    model = ours(folder)
    labels, chances = model.predict("ab cd", k=2)
    assert type(labels) is tuple and chances.dtype == np.float64 and chances.shape == (2,)
    many, rows = model.predict(["ab cd", "月"], k=2)
    assert many[0] == list(labels) and type(rows) is list and rows[0].dtype == np.float32
    assert_array_equal(rows[0], chances)
    assert model.predict([]) == ([], []) and model.predict("ab", threshold=2)[0] == ()
    assert model.predict("月 </s> ab ab ab")[1] == model.predict("月")[1]
    assert len(model.predict("ab", k=99)[0]) == len(model.labels) == 6
    assert (model.dim, model.epoch, model.lr, model.loss.name, model.bucket) == (
        12,
        5,
        0.5,
        "softmax",
        0,
    )
    assert pickle.loads(pickle.dumps(model)).predict("ab cd", 2)[0] == labels
    for text in "a\nb", ["a", "b\n"]:
        with pytest.raises(ValueError, match="one line at a time"):
            model.predict(text)
    with pytest.raises(ValueError, match="k needs to be 1 or higher"):
        model.predict("a", k=0)


def test_many_threads_long_lines_and_large_batches_give_the_same(folder):
    model = ours(folder, wordNgrams=2, minn=1, maxn=2)
    texts = [*TEXTS * 60, " ".join(TEXTS * 200), " ".join(map(str, range(99_000))), "é" * 300_000]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(model.predict, texts))
    labels, chances = model.predict(texts)
    assert labels == [list(each) for each, _ in alone]
    assert_array_equal(chances, [each for _, each in alone])


def test_the_getters_agree_with_the_matrices_and_the_program(folder):
    model = ours(folder, minn=2, maxn=3, wordNgrams=2, bucket=9000)
    model.save_model(path := folder / "g.bin")
    inputs, word = model.get_input_matrix(), model.words[5]
    assert inputs.shape == (len(model.words) + 9000, 12) and model.get_output_matrix().shape == (
        6,
        12,
    )
    for each in word, "abcdzz":
        parts, rows = model.get_subwords(each)
        assert_allclose(inputs[rows].mean(axis=0), model.get_word_vector(each), atol=1e-6)
        assert_array_equal([model.get_input_vector(row) for row in rows], inputs[rows])
        assert model.get_subword_id(parts[-1]) == rows[-1]
    assert word in model and "__label__0" not in model and model.get_word_id("?") == -1
    assert model.get_label_id(model.labels[2]) == 2 and model.get_words(True)[1][0] == 600
    assert model.get_line("a __label__0 __label__? b") == (["a", "b", "</s>"], ["__label__0"])
    printed = fasttext("print-sentence-vectors", path, text=b"ab cd zz\n").split()
    assert_allclose(model.get_sentence_vector("ab cd zz"), np.array(printed, float), rtol=1e-4)
    printed = fasttext("nn", path, 3, text=word.encode() + b"\n").decode().split()[2:8]
    cosines, nearest = zip(*model.get_nearest_neighbors(word, 3), strict=True)
    assert list(nearest) == printed[::2]
    assert_allclose(cosines, np.array(printed[1::2], float), atol=1e-5)
    assert not {"a", "b", "c"} & {each for _, each in model.get_analogies("a", "b", "c", 50)}
    before = model.predict("ab")[0]
    model.set_matrices(inputs, -model.get_output_matrix())
    assert model.predict("ab", -1)[0][-1:] == before


def test_the_dictionary_is_the_programs(folder, tmp_path):
    lines = [*lines_of(50, 0), *ODD_LINES, "__label__1 a </s> __label__2 b", "__label__rare a"]
    written(tmp_path / "train", lines)
    options = "-minCount 2 -minCountLabel 2"
    found = (
        ft.load_model(theirs(tmp_path, "m", options)),
        ours(tmp_path, minCount=2, minCountLabel=2),
    )
    for getter in "get_words", "get_labels":
        first, second = (dict(zip(*getattr(each, getter)(True), strict=True)) for each in found)
        assert first == second


@given(st.text(st.sampled_from("ab \t\n\r\0\x1c\xa0é")))
def test_training_splits_as_tokenize_does(text):
    stream = io.BytesIO(f"__label__x a\n{text}\n".encode())
    model = ft.train_supervised(stream, dim=12, epoch=1, thread=1) if text.count("\0") < 5 else None
    assert not model or set(model.words) == {"a", "</s>", *ft.tokenize(text)}


def test_another_prefix_is_found_again_after_saving(tmp_path):
    lines = ["#yes good", "#no bad"] * 20
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig")))
    model = ft.train_supervised(input=tmp_path / "a.csv.gz", label_prefix="#", dim=12, epoch=50)
    for name in "m.bin", "m.fastvec":
        model.save_model(tmp_path / name)
        assert ft.load_model(tmp_path / name).test(tmp_path / "a.csv.gz") == (40, 1, 1)


@pytest.mark.parametrize("train", [ft.train_supervised, ft.train_unsupervised])
def test_pretrained_vectors_give_rows_and_words(folder, tmp_path, train):
    (tmp_path / "v.vec").write_text(f"2 12\nab{' 0.5' * 12}\nabsent{' 2' * 12}\n")
    chosen = {"pretrainedVectors": tmp_path / "v.vec", "maxn": 0, "lr": 0, "minCount": 99}
    model = train(folder / "train", dim=12, **chosen)
    assert model["ab"].tolist() == [0.5] * 12 and model["absent"].tolist() == [2] * 12
    with pytest.raises(ValueError, match="has 12 dimensions, and dim is 100"):
        train(folder / "train", **chosen)


@pytest.mark.parametrize(("method", "loss"), [("skipgram", "ns"), ("cbow", "hs")])
def test_word_vectors_without_supervision(folder, method, loss):
    model = ft.train_unsupervised(folder / "train", method, dim=12, loss=loss, bucket=500, t=1)
    assert model.words[0] == "</s>" and model.labels == model.words
    assert not any(word.startswith("__label__") for word in model.words)
    model.save_model(path := folder / "u.bin")
    printed = fasttext("print-sentence-vectors", path, text="ab ддд zz\n".encode()).split()
    assert_allclose(model.get_sentence_vector("ab ддд zz"), np.array(printed, float), atol=1e-5)
    assert model.get_output_matrix().any() and not model.get_sentence_vector(" ").any()
    wv, words = KeyedVectors.load(path), ["ab", "a b", "", "</s>", "__label__0"]
    assert_allclose([model[word] for word in words], wv[words], atol=1e-6)
    with pytest.raises(ValueError, match="needs to be supervised"):
        model.predict("ab")


def test_what_cannot_be_done_says_so(folder, tmp_path):
    with pytest.raises(NotImplementedError, match="does not quantize"):
        ours(folder).quantize(retrain=True)
    with pytest.raises(NotImplementedError, match="does not autotune"):
        ours(folder, autotuneValidationFile="valid")
    with pytest.raises(ValueError, match="minCount must be"):
        ours(folder, minCount=-1)
    assert not ours(folder, epoch=0, seed=-1, wordNgrams=0).get_output_matrix().any()
    with pytest.raises(TypeError, match="unexpected keyword argument 'epochs'"):
        ours(folder, epochs=3)
    with pytest.raises(ValueError, match="train has no label: a label starts with #"):
        ours(folder, label="#")
    with pytest.raises(ValueError, match="train has the wrong file format"):
        ft.load_model(folder / "train")
    for call in ft.load_model, ft.train_supervised, ours(folder).test:
        with pytest.raises(ValueError, match="missing"):
            call(tmp_path / "missing")
