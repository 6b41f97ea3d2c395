import pytest

from service.ingest.vocabulary import _load, field_named, understand

MEANINGS = {
    "distance_m": "Distance|DIST.|D|Seis. Dist. (m)|GpsDistance|Distancia|Distância do sismógrafo|"
    "爆心距/m|Abstand [m]|Jarak (m)|Mesafe|Расстояние, м|Distance from blast face (ft)|R (m)|"
    "Monitoring distance|Radial distance|Distance to nearest hole (m)|DISTANCE_M|Avstånd|"
    "Distance to station (m)|Distance to house|Distanza (m)|Khoảng cách (m)",
    "charge_kg": "MIC|M.I.C.|MCPD (kg/D)|CPD|Q|Qmax|W|CW/Delay|lbs/delay|Carga máx. por espera|"
    "Carga operante|最大单段药量(kg)|Max. charge per delay|MAXCHARGEPERDELAY|Charge/Delay (kg)|"
    "Maximum instantaneous charge|Lademenge pro Zündzeitstufe|Charge unitaire (kg)|Max lbs per 8ms|"
    "Gecikme başına şarj (kg)|Isian per delay|Масса заряда на ступень замедления, кг|Q max [kg]|"
    "Total charge per delay|Explosive weight (kg)|Charge weight per 8 ms",
    "ppv_mm_s": "PPV|P.P.V.|VPP|PPV MON|Peak particle velocity|质点峰值振动速度(cm/s)|Vmax|"
    "Measured PPV [in/s]|Velocidad pico de partícula|Ground vibration (mm/s)|PPV in mm/s|PPV_ips|"
    "Schwinggeschwindigkeit|Vitesse particulaire (mm/s)|Max PPV|V (cm/s)",
    "vector_sum": "PVS|PeakVectorSum|Resultante|PVS (mm/s)|Resultant PPV|合速度",
    "component": "TranPPV|VertPPV|LongPPV|PPV T|PPV_V|Radial (in/s)|Vx|Transversal|"
    "Vitesse L|Z (mm/s)",
    "blast_id": "Blast ID|Shot No|Shot #|Voladura|ID Desmonte|Blast|N° de voladura|Blast name",
    "station": "Monitor|Location|Ponto de monitoramento|测点|Station ID|Seismograph location",
    "date": "Date|Fecha|Blast date|Date/Time|日期",
    "burden_m": "Burden|B (m)|Afastamento|Burden, ft",
    "spacing_m": "Spacing(m)|S (m)|Hole spacing|Distance between holes",
    "stemming_m": "Stemming|ST|Taco|Stemming length (m)",
    "hole_depth_m": "Hole depth|Depth (m)|孔深",
    "hole_diameter_mm": "Hole dia. (mm)|D (mm)|Diameter (in)",
    "n_holes": "Number of holes|No. of Holes|Holes|Hole (Nos)",
    "powder_factor_kg_m3": "Powder factor (kg/m³)|PF (gr/cm3)|Specific charge (kg/m3)",
    "total_charge_kg": "Total charge (kg)|Carga total|"
    "Max. charge per round|总药量|Total explosives (lbs)",
    "charge_per_hole_kg": "Charge per hole|Max charge/hole (kg)|单孔药量",
    "ucs_mpa": "UCS (MPa)|Uniaxial compressive strength",
    "rock_density_kg_m3": "Rock Density (kg/m³)",
    "gsi": "GSI|Geological Strength Index",
    "rmr": "RMR",
    "trigger_mm_s": "Trigger level|Geo trigger (in/s)",
}
USES = {
    "derived": "SD|Scaled distance|D/√W|Distancia escalada|比例距离|Predicted PPV|log PPV|"
    "PPV limit (mm/s)|Distance (m/kg^0.5)",
    "outcome": "Frequency|Tran Freq|PPV frequency|Airblast (dB)|db|hz|PSPL|"
    "MicPeak|Peak acceleration (g)|"
    "Flyrock distance (m)|Time of peak|Displacement (mm)",
    "design": "spacing_burden_ratio|S/B|Free face|Holes per delay|Delay (ms)|Powder factor (t/kg)|"
    "Explosive density|VOD (m/s)|Charge concentration (kg/m)",
    "ground": "Elevation difference (m)|P-wave velocity (m/s)|Vertical distance (m)",
    "other": "Sr. No.|Easting|X|Wind speed (m/s)|Temperature|Humidity (%)|Mystery",
}


def pairs(table):
    return [(header, key) for key, headers in table.items() for header in headers.split("|")]


@pytest.mark.parametrize(("header", "name"), pairs(MEANINGS))
def test_header_is_recognised_whatever_its_case(header, name):
    assert [understand(h).name for h in (header, header.upper(), header.lower())] == [name] * 3


@pytest.mark.parametrize(("header", "use"), pairs(USES))
def test_use_of_further_columns(header, use):
    assert understand(header).use == use


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Distance [ft]", "ft"),
        ("Distance in m", "m"),
        ("Distance（km）", "km"),
        ("lbs/delay", "lb"),
        ("MCPD (kg/D)", "kg"),
        ("Charge per 8 ms (lb)", "lb"),
        ("PPV in/s", "in/s"),
        ("PPV in mm/s", "mm/s"),
        ("PPV (mm s⁻¹)", "mm/s"),
        ("振速/(cm·s-1)", "cm/s"),
        ("PPV (m/s)", "m/s"),
        ("PPV T", None),
        ("Q_t", None),
        ("Distance", None),
    ],
)
def test_unit_is_read_from_the_header(header, unit):
    found = understand(header).unit
    assert (found and found.name) == unit


def test_our_names_have_twins_only_in_units_of_their_kind():
    assert field_named("charge_lb").name == "charge_kg"
    assert field_named("ppv_cm_s").unit.size == 10
    assert field_named("charge_ft") is None


def test_rules_use_only_concepts_that_have_words():
    def concepts(file):
        keys = ("when", "only", "unless")
        lines = [line for rule in _load(file)["rule"] for key in keys for line in rule.get(key, ())]
        return {c for line in lines for c in line.replace("|", " ").split() if c[0] != "["}

    words = set(_load("words.toml"))
    assert concepts("rules.toml") == words - {"filler", "horizontal"}
    assert concepts("hole_rules.toml") <= words | set(_load("hole_rules.toml")["words"])
