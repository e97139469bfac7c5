"""A program in the style of a tutorial for gensim 4. Tests run it as it is, and on fastvec."""

import logging
import pickle
import random

import gensim
from gensim.models import Doc2Vec, FastText, KeyedVectors, Phrases, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.models.fasttext import load_facebook_model, load_facebook_vectors, save_facebook_model
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phraser
from gensim.models.word2vec import LineSentence
from gensim.utils import simple_preprocess

logging.basicConfig(format="%(levelname)s : %(message)s", level=logging.INFO)
assert gensim.models.word2vec.FAST_VERSION > -1

TRAVEL = ["Train", "Station", "Ticket", "Journey", "Airport", "Luggage", "New York"]
COOKING = ["Butter", "Onion", "Garlic", "Pepper", "Frying", "Crème", "Cup of Tea"]
random.seed(0)
texts = [", ".join(random.choices([TRAVEL, COOKING][n % 2], k=8)) + "!" for n in range(600)]

tokens = [simple_preprocess(text, deacc=True) for text in texts]
phrases = Phrases(tokens, threshold=0.8, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS)
Phraser(phrases).save("phrases.model")
bigram = Phraser.load("phrases.model")
assert bigram[["a", "cup", "of", "tea", "in", "new", "york"]] == [
    *("a", "cup_of_tea", "in", "new_york")
]
sentences = list(bigram[tokens])
with open("sentences.txt", "w") as file:
    file.writelines(" ".join(sentence) + "\n" for sentence in sentences)


class EpochCounter(CallbackAny2Vec):
    def __init__(self):
        self.epochs = 0

    def on_epoch_end(self, model):
        self.epochs += 1


counter, settings = EpochCounter(), {"vector_size": 12, "sample": 0, "workers": 1}
model = Word2Vec(LineSentence("sentences.txt"), epochs=7, callbacks=[counter], **settings)
assert counter.epochs == 7
model.save("word2vec.model")
model = gensim.models.Word2Vec.load("word2vec.model")
model.build_vocab([["passport", "ticket"]] * 5, update=True)
model.train([["passport", "ticket"]] * 5, total_examples=5, epochs=1)
model.wv.save_word2vec_format("vectors.bin", binary=True)
wv = KeyedVectors.load_word2vec_format("vectors.bin", binary=True)
assert "passport" in wv.key_to_index
assert wv.doesnt_match(["train", "new_york", "creme", "ticket"]) == "creme"

subwords = FastText(bucket=1000, **settings)
subwords.build_vocab(corpus_file="sentences.txt")
subwords.train(corpus_file="sentences.txt", total_words=subwords.corpus_total_words, epochs=8)
subwords.save("fasttext.model")
save_facebook_model(FastText.load("fasttext.model"), "fasttext.bin")
for wv in load_facebook_vectors("fasttext.bin"), load_facebook_model("fasttext.bin").wv:
    assert isinstance(wv, gensim.models.fasttext.FastTextKeyedVectors)
    assert "stations" not in wv.key_to_index
    assert wv.similarity("stations", "ticket") > wv.similarity("stations", "onion")

documents = [TaggedDocument(words, [n]) for n, words in enumerate(sentences)]
Doc2Vec(documents, dm=0, epochs=30, **settings).save("doc2vec.model")
model = pickle.loads(pickle.dumps(Doc2Vec.load("doc2vec.model")))
vector = model.infer_vector(gensim.utils.simple_preprocess("Frying butter, onion and garlic."))
assert all(tag % 2 == 1 for tag, _ in model.dv.most_similar([vector], topn=5))
print(type(model).__module__)
