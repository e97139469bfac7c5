"""`gensim.scripts.glove2word2vec`. Only other programs need it: `KeyedVectors.load` opens both."""

from fastvec.storage.streams import Source
from fastvec.vectors import KeyedVectors

__all__ = ["glove2word2vec"]


def glove2word2vec(glove_input_file: Source, word2vec_output_file: Source) -> tuple[int, int]:
    """Write GloVe's vectors in word2vec's text format, which adds a header.

    Args:
        glove_input_file: The file to read.
        word2vec_output_file: The file to write.

    Returns:
        The number of vectors, and their size.
    """
    wv = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    wv.save_word2vec_format(word2vec_output_file)
    return len(wv), wv.vector_size
