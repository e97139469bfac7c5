"""Not gensim, but fastvec's embeddings under its names. `fastvec.patch_gensim()` put this here."""

import sys

from fastvec.gensim_compat.patch.stand_in import fill_package

# The version whose interface this is. Programs compare it to choose their arguments.
__version__ = "4.4.0"

fill_package(sys.modules[__name__])
