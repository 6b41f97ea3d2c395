"""A network with one hidden layer: its weights, its loss, and training by gradient."""
