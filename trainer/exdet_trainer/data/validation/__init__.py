"""Setting photos aside for validation."""
