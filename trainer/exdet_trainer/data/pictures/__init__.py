"""Decoding photos and the frames of videos."""
