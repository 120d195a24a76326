"""Choose the exemplars, and learn the stages that test a proposal's distances to them."""
