"""Learn the filters that turn a patch into the regions in which distances to exemplars are measured."""
