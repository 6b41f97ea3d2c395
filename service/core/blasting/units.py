"""Imperial units, by their exact definitions. Everything inside the service is metric."""

M_PER_FT = 0.3048
KG_PER_LB = 0.45359237
MM_PER_IN = 25.4


def to_pounds(charge_kg: float) -> float:
    """For masses that were summed in milligrams, so that further decimals are noise."""
    return round(charge_kg / KG_PER_LB, 4)
