"""Running your own code between the epochs of training."""

from typing import Any


class CallbackAny2Vec:
    """Override any of these methods, and pass an instance in a model's `callbacks`.

    They run on the thread that called `train`, while training waits.
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch.

        Args:
            model: The model being trained.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch.

        Args:
            model: The model being trained.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch, when the model can be queried or saved.

        Args:
            model: The model being trained.
        """

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch.

        Args:
            model: The trained model.
        """
