"""The helpers of `gensim.test` that programs use. fastvec's own tests are not here."""
