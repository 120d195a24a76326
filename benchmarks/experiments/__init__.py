"""The experiments of Shan et al., and what exdet's departures from them are worth. docs/experiments.md reports them."""
