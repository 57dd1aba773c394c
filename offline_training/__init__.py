"""Training for the networks of mars_terrain_perception."""
