"""The law of AS 2187.2-2006, Appendix J, for a site that has no readings yet.

PPV = 1140·(D/√W)^-1.6 is the median vector sum in average conditions. The standard puts real
levels at 0.4 to 4 times that. The range has no stated probability, so neither has the bound.
"""

import numpy as np

from service.core.arrays import Floats
from service.core.readings import Inputs

K, B = 1140.0, 1.6
UPPER_FACTOR = 4.0
METHOD = "top of the published range of AS 2187.2, 4 times the median"


def median(inputs: Inputs) -> Floats:
    return K * (inputs.distance_m / np.sqrt(inputs.charge_kg)) ** -B
