"""Vectors and corpora in zip archives, and behind web addresses."""

import functools
import gzip
import http.server
import threading
import zipfile

import numpy as np
import pytest

from fastvec import Corpus, KeyedVectors
from fastvec.cli.main import main

VECTORS = "2 2\ncar 1 2\ntruck 3 4\n"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_the_only_file_of_an_archive_is_read(tmp_path):
    members = {"v/": "", "v/small.vec": VECTORS, "__MACOSX/v/._small.vec": "x", ".DS_Store": "x"}
    path = zipped(tmp_path / "small.ZIP", members)
    for load in KeyedVectors.load, KeyedVectors.load_word2vec_format:
        assert load(path)["truck"].tolist() == [3, 4]
    assert len(Corpus.from_file(path)) == 3 and main(["info", str(path)]) == 0


def test_of_several_files_the_user_names_one(tmp_path):
    path = zipped(tmp_path / "glove.zip", {"50d.txt": "car 1\n", "100d.txt": VECTORS})
    for wrong in path, path / "200d.txt":
        with pytest.raises(ValueError, match=r"holds '50d.txt', '100d.txt'.*glove.zip/50d.txt"):
            KeyedVectors.load(wrong)
    assert len(KeyedVectors.load(path / "100d.txt")) == 2
    assert list(Corpus.from_file(path / "50d.txt")) == [["car", "1"]]
    assert main(["convert", str(path / "50d.txt"), str(path), "--format", "text"]) == 1


def test_a_damaged_archive_is_named(tmp_path):
    content = zipped(tmp_path / "v.zip", {"v.txt": VECTORS}).read_bytes()
    for damaged in content[:-30], content.replace(content[36:44], bytes(8)):
        (tmp_path / "v.zip").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"v\.zip is truncated or damaged"):
            KeyedVectors.load(tmp_path / "v.zip")


def test_other_formats_open_under_the_name_of_an_archive(tmp_path):
    wv = KeyedVectors.from_arrays(["a"], np.ones((1, 2), np.float32))
    wv.save(tmp_path / "own.zip")
    with open(tmp_path / "arrays.zip", "wb") as file:
        np.savez(file, keys=["a"], vectors=wv.vectors)
    assert "a" in KeyedVectors.load(tmp_path / "own.zip", mmap="r")
    assert "a" in KeyedVectors.load(tmp_path / "arrays.zip")


def test_an_address_has_its_suffix_before_its_query(tmp_path, monkeypatch):
    pytest.importorskip("requests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(VECTORS.encode()))
    zipped(tmp_path / "v.zip", {"a.txt": VECTORS, "b.txt": ""})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            for name in "v.txt.gz", "v.zip/a.txt":
                address = f"http://127.0.0.1:{server.server_port}/{name}?download=a.bz2"
                assert KeyedVectors.load(address).index_to_key == ["car", "truck"]
        finally:
            server.shutdown()
