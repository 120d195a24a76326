"""Comparing records with their pictures, and assembling the sound ones into a data set."""
