"""The blast designer's questions: how much, how far, and which neighbour governs."""
