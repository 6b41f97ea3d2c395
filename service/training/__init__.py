"""The kinds of job: train a model, and compare many."""
