"""Learned channels: a small pretrained network over the whole frame, whose dense head proposes boxes."""
