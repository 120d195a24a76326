"""One boosting loop, with its losses and weak classifiers."""
