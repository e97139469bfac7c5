"""Working with gensim's files, objects and programs.

| Module | Job |
|---|---|
| `pickles`, `saved_objects` | Read a pickle and the arrays beside it, without running its code. |
| `saved_vectors`, `saved_files` | Turn what gensim 4 or 3.8 saved into plain data. |
| `convert` | Copy vectors to and from the objects of an installed gensim. |
| `patch` | Put fastvec's classes where programs look for gensim's. |
"""
