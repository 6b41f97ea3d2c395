"""A small simulated log whose compliance can be worked out by hand."""

from tests.support.site_log import LoggedSite, record

QUARTER = {"from": "2024-01-01", "to": "2024-03-31"}
PLACE = {"x_m": 300, "y_m": 0}


def reading(number, station="school", ppv=2.0, **more):
    """Of blast number 1, 2 and so on, which are fired daily from 2024-01-01 for a month."""
    dated = {"date": f"2024-01-{number:02}", "ppv_mm_s": ppv}
    return record(f"B{number}", station, **dated | more)


class MeasuredSite(LoggedSite):
    def receptor(self, name="school", **limits):
        self.request("PUT", f"/receptors/{name}", json=PLACE | {"station": name} | limits)

    def report(self, status=200, **query):
        return self.request("GET", "/compliance", status, params=query)

    def at(self, name="school", **query):
        (found,) = self.report(receptor=name, **query)["receptors"]
        return found

    def download(self, path, **query):
        return self.client.get(f"/sites/{self.name}/{path}", params=query).raise_for_status()


def fill_quarter(site):
    """Ten blasts in the quarter and one after it.

    blast   school, 5 mm/s and 115 dB             farm, USBM drywall
    1       2.0, 110 dB                           10.0 at 8 Hz, where 19.05 is allowed
    2       no trigger at 0.5                     10.0 at 2 Hz, where 9.58 is allowed
    3       6.5, 118 dB                           22.0 at 20 Hz, where 25.53 is allowed
    4       12.0, corrected to 4.2                9.0 with no frequency
    5       3.0, and then 7.0, which is held      14.0 with no frequency
    6       8.0, withdrawn                        4.0 at 30 Hz
    7       overload at 31.7
    8       5.0, 115 dB
    9       4.0 and 5.5 on two instruments
    10                                            3.0 at 12 Hz
    April   9.0
    """
    site.add(
        [
            reading(1, ppv=2.0, airblast_db=110),
            reading(2, ppv=0.5, censoring="below"),
            reading(3, ppv=6.5, airblast_db=118),
            reading(4, ppv=12.0),
            reading(5, ppv=3.0),
            reading(6, ppv=8.0),
            reading(7, ppv=31.7, censoring="above"),
            reading(8, ppv=5.0, airblast_db=115),
            reading(9, ppv=4.0, instrument="north"),
            reading(9, ppv=5.5, instrument="south"),
            reading(1, "farm", 10.0, frequency_hz=8),
            reading(2, "farm", 10.0, frequency_hz=2),
            reading(3, "farm", 22.0, frequency_hz=20),
            reading(4, "farm", 9.0),
            reading(5, "farm", 14.0),
            reading(6, "farm", 4.0, frequency_hz=30),
        ]
    )
    site.add([reading(10, "farm", 3.0, frequency_hz=12), reading(11, ppv=9.0, date="2024-04-01")])
    assert site.add([reading(5, ppv=7.0)])["held"] == 1
    site.put("B4", "school", ppv_mm_s=4.2, reason="Misread")
    site.withdraw("B6", "school", reason="A lorry passed")
    site.receptor("school", limit_mm_s=5, limit_db=115)
    site.receptor("farm", standard="usbm-drywall")
    site.receptor("well", station=None, limit_mm_s=25)
    return site


def pattern(charge_kg):
    """Two rows of six holes by the origin. Those of the second row fire in pairs."""
    times = [0, 50, 100, 150, 200, 250, 400, 400, 500, 500, 600, 600]
    return [
        {
            "id": f"H{at}",
            "x_m": at % 6 * 4,
            "y_m": at // 6 * 4,
            "charge_kg": charge_kg,
            "time_ms": ms,
        }
        for at, ms in enumerate(times)
    ]
