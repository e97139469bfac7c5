"""The module in which fastText's package defines its names, for programs that reach into it."""

from fastvec.fasttext.model import BOW as BOW
from fastvec.fasttext.model import EOS as EOS
from fastvec.fasttext.model import EOW as EOW
from fastvec.fasttext.model import _FastText as _FastText
from fastvec.fasttext.model import load_model as load_model
from fastvec.fasttext.model import loss_name as loss_name
from fastvec.fasttext.model import tokenize as tokenize
from fastvec.fasttext.training import train_supervised as train_supervised
from fastvec.fasttext.training import train_unsupervised as train_unsupervised
