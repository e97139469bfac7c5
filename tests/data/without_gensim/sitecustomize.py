"""With this folder on PYTHONPATH, a process and its workers behave as if gensim were missing."""

import sys
from importlib.machinery import PathFinder


def is_ours(path):
    return "gensim_compat" in str(path)


class WithoutGensim(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "gensim":
            path = list(filter(is_ours, sys.path if path is None else path))
        return super().find_spec(name, path, target)

    @staticmethod
    def find_distributions(*args, **kwargs):
        found = PathFinder.find_distributions(*args, **kwargs)
        return (each for each in found if is_ours(each.locate_file("")) or each.name != "gensim")


sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutGensim
