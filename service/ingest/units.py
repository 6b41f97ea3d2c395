"""The units that headers and cells are written in."""

from dataclasses import dataclass
from typing import Literal

from service.core.blasting.units import KG_PER_LB, M_PER_FT, MM_PER_IN
from service.ingest.text import squash

System = Literal["metric", "imperial"]

_M_PER_YD = 3 * M_PER_FT
_MPA_PER_PSI = 0.006894757293168


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    dimension: str
    size: float = 1.0
    """In the first unit of its dimension."""
    system: System | None = None


_SPELLINGS = {
    Unit("m", "length", 1, "metric"): "mt mts mtr mtrs meter meters metre metres metro metros м 米",
    Unit("km", "length", 1000, "metric"): "kilometres kilometers км",
    Unit("cm", "length", 0.01, "metric"): "см",
    Unit("mm", "length", 0.001, "metric"): "мм",
    Unit("ft", "length", M_PER_FT, "imperial"): "feet foot pies",
    Unit("yd", "length", _M_PER_YD, "imperial"): "yds yard yards",
    Unit("mi", "length", 5280 * M_PER_FT, "imperial"): "mile miles",
    Unit("in", "length", MM_PER_IN / 1000, "imperial"): "inch inches pulg",
    Unit("kg", "mass", 1, "metric"): "kgs kilo kilos kilogram kilograms кг 千克 公斤",
    Unit("g", "mass", 0.001, "metric"): "gr gm gram grams",
    Unit("t", "mass", 1000, "metric"): "tonne tonnes",
    Unit("lb", "mass", KG_PER_LB, "imperial"): "lbs pound pounds libras",
    Unit("oz", "mass", KG_PER_LB / 16, "imperial"): "ounces",
    Unit("mm/s", "velocity", 1, "metric"): "mm/sec mm/seg mm/sn mm/sek mm/second mm/det mmps "
    "mm/s-1 mm_per_s mm_per_sec mm_per_second мм/с 毫米/秒",
    Unit("cm/s", "velocity", 10, "metric"): "cm/sec cm/seg cm/s-1 cm_per_s kine см/с 厘米/秒",
    Unit("m/s", "velocity", 1000, "metric"): "m/sec m/seg м/с",
    Unit("µm/s", "velocity", 0.001, "metric"): "um/s um/sec",
    Unit("in/s", "velocity", MM_PER_IN, "imperial"): "in/sec ips inch/s inch/sec inches/s "
    "inches/sec in/second in_per_s in_per_sec inches_per_second pulg/s",
    Unit("kg/m3", "density", 1, "metric"): "kg/cum kg/bcm kg_per_m3 кг/м3",
    Unit("g/m3", "density", 0.001, "metric"): "gr/m3",
    Unit("g/cm3", "density", 1000, "metric"): "gr/cm3 g/cc gm/cc t/m3 ton/m3",
    Unit("lb/yd3", "density", KG_PER_LB / _M_PER_YD**3, "imperial"): "lbs/yd3 lb/cy lbs/cy",
    Unit("lb/ft3", "density", KG_PER_LB / M_PER_FT**3, "imperial"): "lbs/ft3 pcf",
    Unit("MPa", "stress", 1, "metric"): "n/mm2",
    Unit("kPa", "stress", 1e-3, "metric"): "",
    Unit("mbar", "stress", 1e-4, "metric"): "hpa millibar",
    Unit("Pa", "stress", 1e-6, "metric"): "pa(l) pascal pascals па",
    Unit("psi", "stress", _MPA_PER_PSI, "imperial"): "psi(l)",
    Unit("ms", "time"): "msec msecs millisec millisecond milliseconds milisegundos мс 毫秒",
    Unit("s", "time", 1000): "sec secs seconds seg segundos сек 秒",
    Unit("µs", "time", 0.001): "usec microseconds",
    Unit("Hz", "frequency"): "hertz гц",
    Unit("dB", "sound"): "db(l) db(z) db(lin) db(linear) decibel decibels дб",
    # The rest are never converted. They only tell what a column is not.
    Unit("m/kg", "scaled"): "ft/lb ft/lbs m/sqrt_kg ft/sqrt_lb",
    Unit("dB(A)", "effect"): "db(c) дба",
    Unit("gal", "effect"): "vdb db(v) mg milli-g",
    Unit("m3", "other"): "m2 yd3 bcm t/kg ton/kg kg/t kg/ton g/t lb/ton m3/kg kg/m lb/ft ton "
    "tons gpa deg",
}
_UNITS = {
    squash(spelling): unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in (unit.name, *spellings.split())
}
_VELOCITIES = [spelling for spelling, unit in _UNITS.items() if unit.dimension == "velocity"]
_UNITS |= {
    velocity + per_second: Unit("mm/s2", "effect")
    for velocity in (*_VELOCITIES, "ms", "msec")
    for per_second in ("2", "s", "sec", "seg", "с", "pers", "persec", "squared")
    if velocity + per_second not in _UNITS
}
# "ms" is a time and "m/s" a speed; no other two units differ only in punctuation.
_METRES_PER_SECOND = Unit("m/s", "velocity", 1000, "metric")
_PER_SECOND = (["m", "s"], ["m", "sec"], ["м", "с"])

_SYSTEM_UNITS = {
    "metric": {"length": "m", "mass": "kg", "velocity": "mm/s"},
    "imperial": {"length": "ft", "mass": "lb", "velocity": "in/s"},
}


def unit_spelled(words: list[str]) -> Unit | None:
    """The unit that these tokens spell, if any."""
    return _METRES_PER_SECOND if words in _PER_SECOND else _UNITS.get("".join(words))


def unit_named(name: str) -> Unit:
    return _UNITS[squash(name)]


def usual_unit(system: System, kept_in: Unit) -> Unit | None:
    """What a system measures in where we use `kept_in`. None where its users disagree."""
    if _SYSTEM_UNITS["metric"].get(kept_in.dimension) != kept_in.name:
        return None
    return unit_named(_SYSTEM_UNITS[system][kept_in.dimension])
