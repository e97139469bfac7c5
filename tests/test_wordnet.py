import subprocess
import sys
import zipfile

import pytest

from fastvec import wordnet

needs_database = pytest.mark.skipif(
    not wordnet.available(),
    reason="needs nltk, and `apt install wordnet-base` or `python -m nltk.downloader wordnet`",
)


@needs_database
def test_synonyms_come_by_sense():
    senses = wordnet.synonyms("good")
    assert any(sense.pos == "noun" and "goodness" in sense.words for sense in senses)
    assert {sense.pos for sense in senses} == {"noun", "adjective", "adverb"}
    assert {sense.pos for sense in wordnet.synonyms("good", "adverb")} == {"adverb"}


@needs_database
def test_words_are_found_as_people_write_them():
    assert wordnet.synonyms("Geese")[0].words == ["goose"]
    assert "giant panda" in wordnet.synonyms("giant panda")[0].words
    for word in "xyzzyq", "":
        assert wordnet.synonyms(word) == wordnet.hypernyms(word) == []


@needs_database
def test_hypernyms():
    chain = wordnet.hypernyms("panda")
    assert chain[:2] == ["procyonid", "carnivore"]
    assert chain[-1] == "entity"
    assert wordnet.hypernyms("einstein")[0] == "physicist"
    assert wordnet.hypernyms("car", sense=1) != wordnet.hypernyms("car")
    with pytest.raises(ValueError, match="sense"):
        wordnet.hypernyms("panda", sense=9)


@needs_database
def test_no_chain_goes_in_circles():
    for sense in range(len(wordnet.synonyms("restrain", "verb"))):
        assert len(wordnet.hypernyms("restrain", "verb", sense)) < 10


def test_bad_arguments():
    with pytest.raises(ValueError, match="pos must be 'noun'"):
        wordnet.synonyms("good", "thing")
    with pytest.raises(TypeError, match="string"):
        wordnet.synonyms(3)


def test_missing_data_names_the_command(monkeypatch, tmp_path):
    nltk = pytest.importorskip("nltk", reason="needs the [wordnet] extra")
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(wordnet, "_DEBIAN_FOLDER", tmp_path)
    monkeypatch.setattr(wordnet, "_reader", wordnet._reader.__wrapped__)
    assert not wordnet.available()
    with pytest.raises(LookupError, match=r"python -m nltk\.downloader wordnet"):
        wordnet.synonyms("good")


def test_missing_nltk_names_the_extra():
    code = "import sys, fastvec; sys.modules['nltk'] = None; fastvec.wordnet.synonyms('good')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "[wordnet] extra" in result.stderr


@needs_database
def test_the_zip_that_nltk_downloads(monkeypatch, tmp_path):
    import nltk

    (tmp_path / "corpora").mkdir()
    reader = wordnet._reader()
    names = [name for name in reader.fileids() if name not in ("lexnames", "index.sense")]
    with zipfile.ZipFile(tmp_path / "corpora" / "wordnet.zip", "w") as archive:
        archive.mkdir("wordnet")
        for name in names:
            archive.writestr(f"wordnet/{name}", reader.raw(name))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(wordnet, "_DEBIAN_FOLDER", tmp_path)
    monkeypatch.setattr(wordnet, "_reader", wordnet._reader.__wrapped__)
    assert "carnivore" in wordnet.hypernyms("panda")
