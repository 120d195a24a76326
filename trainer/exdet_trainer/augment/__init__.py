"""From photos to a seeded stream of augmented images."""
