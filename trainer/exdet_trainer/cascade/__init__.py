"""The stump cascade, a proposer: for each window shape, stages of stumps on differences of cells."""
