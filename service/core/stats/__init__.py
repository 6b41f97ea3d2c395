"""General statistics: the mixed model, censoring, scores and tests. It imports no model of PPV."""
