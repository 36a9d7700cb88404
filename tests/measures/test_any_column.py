import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.errors import InputError, StudyError
from sensewalk.study.folder import Study
from support.studies import copy_of, new_study
from support.tables import NOON, saved
from support.walks import add, backpack_table, wearable_table

RISING = np.arange(480) / 4


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study")


def meter(columns):
    return pd.DataFrame({"time_s": NOON + np.arange(480), **columns})


def declare(study, text):
    with (study.folder / "study.toml").open("a", encoding="utf-8") as file:
        file.write(f"\n{text}\n")


@pytest.mark.parametrize(
    ("heading", "written", "stream", "value"),
    [
        ("Wind Speed (km/h)", 7.2, "wind_speed", 2),
        ("Globe Temperature (°F)", 104, "globe_temperature", 40),
        ("NO₂ (µg/m³)", 38.25, "no2", 20),
        ("CO2 [ppm]", 420, "co2", 420),
        ("BC (ng/m3)", 950, "black_carbon", 0.95),
        ("PM2.5 (µg/m³)", 12, "dust", 12),
        ("pm10_ugm3", 20, "dust_pm10", 20),
    ],
)
def test_a_known_column_is_read_in_its_usual_unit(heading, written, stream, value):
    assert sw.read_recording(meter({heading: written})).streams[stream].values == pytest.approx(value)


def test_a_row_of_units_serves_known_and_own_measures(tmp_path):
    rows = "".join(f"{second},20,420,7.2,5\n" for second in range(9))
    (path := tmp_path / "meter.csv").write_text(f"time_s,NO2,CO2,Wind,Pollen\ns,ppb,ppm,km/h,1/m3\n{rows}")
    mapping = sw.Mapping(file=path.name, measures={"Pollen": "place"})
    streams = sw.read_recording(path, mappings=[mapping]).streams
    found = {name: (stream.unit, stream.values[0]) for name, stream in streams.items()}
    assert found == {"no2": ("ppb", 20), "co2": ("ppm", 420), "wind_speed": ("m/s", 2), "pollen": ("1/m3", 5)}


def test_a_bare_temperature_is_the_airs_only_in_a_weather_table():
    weather = {"Temperature (°C)": 21, "RH (%)": 40}
    assert "air_temperature" in sw.read_recording(meter(weather)).streams
    assert "air_temperature" not in sw.read_recording(meter(weather | {"heart_rate": 70})).streams


def test_a_date_from_before_the_first_fix_is_taken_from_the_rows_that_follow():
    table = pd.DataFrame({"Date": ["0/0/2000", "25/5/2018"], "Time": ["23:59:59", "00:00:00"], "hr": 70})
    assert f"{sw.read_recording(table, time_zone='UTC').start:%F %T}" == "2018-05-24 23:59:59"


def test_wind_direction_is_averaged_round_the_circle(study):
    add(study, backpack_table(**{"Wind Direction (deg)": [350, 10] * 240}))
    mean_deg = sw.fuse(study, window_s=4).windows["wind_direction_deg"]
    assert np.cos(np.radians(mean_deg)).min() > 0.9999


def test_utci_and_radiant_temperature_come_from_two_devices(study):
    add(study, backpack_table(air_temperature_c=25 + 0.001 * (np.arange(480) % 2)))
    at_10_m_1_ms = np.log(1.1 / 0.01) / np.log(10 / 0.01)
    add(study, meter({"Wind (m/s)": at_10_m_1_ms, "Globe (°C)": np.where(RISING < 60, 25, 35)}))
    fused = sw.fuse(study)
    shade, sun = fused.windows.iloc[0], fused.windows.iloc[-1]
    # The published index for air and surroundings at 25 °C, 50 % humidity and a wind of 1 m/s.
    assert shade[["mean_radiant_temperature_c", "utci_c"]].tolist() == pytest.approx([25, 24.6], abs=0.1)
    by_iso_7726_k = (308.15**4 + 1.1e8 * at_10_m_1_ms**0.6 / (0.95 * 0.15**0.4) * 10) ** 0.25
    assert sun["mean_radiant_temperature_c"] == pytest.approx(by_iso_7726_k - 273.15, abs=0.05)
    assert "utci_c" in fused.environment and fused.windows["wearable"].isna().all()


@pytest.mark.slow
def test_a_mapped_column_reaches_the_windows_the_analysis_and_the_export(study, tmp_path):
    def table(seed):
        pollen = np.random.default_rng(seed).uniform(0, 90, 480)
        return backpack_table(seed, **{"Pollen (grains/m3)": pollen, "Blinks": RISING})

    measures = {"Pollen (grains/m3)": "place", "Blinks": "body"}
    sw.map_file(saved(table(0), tmp_path / "first.csv"), sw.Mapping(measures=measures), study.folder)
    for seed in range(2):
        add(study, table(seed), f"P{seed}")
    add(study, wearable_table(range(50, 400, 30)), "P0")

    now, later = (sw.fuse(study, lag_s=lag_s).windows for lag_s in (0, 4))
    assert later["pollen"].equals(now["pollen"])
    assert (later["blinks"] - now["blinks"]).to_numpy() == pytest.approx(1)
    result = sw.analyze_arousal(study, quick=True)
    assert "pollen" in result.features and "blinks" not in result.features
    assert "Pollen" in result.report.read_text("utf-8")

    sw.export(tmp_path / "full", study)
    dictionary = pd.read_csv(tmp_path / "full/data_dictionary.csv").query("column == 'pollen'")
    assert dictionary.set_index("file")["unit"].to_dict() == dict.fromkeys(
        ["windows.csv", "pollen.csv"], "grains/m3"
    )


@pytest.mark.parametrize("shareable", [False, True])
def test_a_declared_measure_is_read_by_name_and_private_unless_shareable(study, tmp_path, shareable):
    declare(study, f'[measures.hum]\nkind = "place"\nhighest = 100\nshareable = {str(shareable).lower()}')
    add(study, backpack_table(Hum=RISING))
    assert "out of range" in set(sw.fuse(study).windows["hum_reason"])
    files = sw.export(tmp_path / "out", study, anonymous=True).files
    assert any("hum.csv" in path.name for path in files) == shareable
    assert ("hum:" in (tmp_path / "out/windows.csv").read_text()) == shareable
    assert ("hum" in pd.read_csv(tmp_path / "out/windows.csv")) == shareable


def test_a_table_in_another_unit_than_the_declared_one_is_refused(study, tmp_path):
    declare(study, '[measures.radon]\nkind = "place"\nunit = "Bq/m³"')
    [result] = sw.import_files(saved(meter({"Radon (pCi/L)": RISING}), tmp_path / "radon.csv"), study)
    assert result.outcome == "failed" and "study.toml has it in Bq/m³" in result.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[measures.dust]\nkind = "place"', "already has a measure or column called dust"),
        ('[measures.a_reason]\nkind = "place"', "already has"),
        ('[measures.doubtful_turns]\nkind = "place"', "marks a signal that failed its check"),
        ('[measures."My pollen"]\nkind = "place"', "cannot name a measure"),
        ('[measures.pollen]\nkind = "street"', "'body', 'place' or 'self-report'"),
        ('[measures.pollen]\nkind = "place"\nsharable = true', "Did you mean shareable"),
        ('[measures.pollen]\nkind = "place"\nlowest = 2\nhighest = 1', "lowest must be below highest"),
    ],
)
def test_a_faulty_declaration_is_named(study, text, message):
    declare(study, text)
    with pytest.raises(StudyError, match=message):
        Study(study.folder)


def test_a_mapping_cannot_declare_a_known_name():
    with pytest.raises(InputError, match="already has a measure or column called eda"):
        sw.Mapping(measures={"EDA (µS)": "body"})


def test_two_copies_declarations_are_merged(study):
    other = copy_of(study, "other")
    declare(study, '[measures.pollen]\nkind = "place"')
    declare(other, '[measures.blinks]\nkind = "body"\nlowest = 0')
    sw.merge(other.folder, study=study.folder)
    measures = Study(study.folder).measures
    assert "pollen" in measures and measures["blinks"].plausible[0] == 0


@pytest.mark.slow
def test_the_heartbit_walks_go_from_import_to_a_map(study, data):
    walks = sorted((data / "physio/heartbit").glob("*.csv"))
    sw.map_file(walks[0], sw.Mapping(units={"eda": "raw"}), study.folder)
    for path in walks:
        sw.import_files(path, study, participant=path.stem)
    result = sw.analyze_arousal(study, quick=True)
    assert result.walkers == 4 and (result.files / "map.svg").exists()
