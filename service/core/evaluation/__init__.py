"""How well a model does on blasts that it has not seen."""
