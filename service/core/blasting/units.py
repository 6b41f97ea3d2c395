"""Imperial units, by their exact definitions. Everything inside the service is metric."""

M_PER_FT = 0.3048
KG_PER_LB = 0.45359237
MM_PER_IN = 25.4
