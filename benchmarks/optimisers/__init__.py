"""The optimisers beside mealpy, evosax and SciPy: `python -m benchmarks.optimisers`."""
