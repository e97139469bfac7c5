"""fastText's classifier (Joulin et al., 2017): labelled texts, training, predicting and scoring."""
