# The shipped terrain model. See offline_training/recipe.py for every key.
version: "1.0.0"
