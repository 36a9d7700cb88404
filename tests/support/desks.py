"""For each page of the manual, the files, devices and Python names that its examples take for granted."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from sensewalk.geo.places import local_metres
from sensewalk.learning.synthetic_motion import synthetic_recording, synthetic_volunteers
from sensewalk.measures.circumplex import ATTRIBUTES
from sensewalk.study.folder import Study
from sensewalk.workflows import field
from sensewalk.workflows.example import example
from sensewalk.workflows.flash import flash
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.init import init
from sensewalk.workflows.simulate import simulate_backpack, simulate_wearable
from support import motion, places, state, walks
from support.city_studies import town_study, with_settings, write_town
from support.clocks import Walker
from support.maps import FRAME
from support.tables import NOON
from support.wearables import record, wait_for_recording

E4 = "physio/stress_predict/S10.zip"
ZURICH = "physio/esum/walks_1hz"
STREET = "sound/london_calibrated/CT121_mono.flac"


class Desk:
    def __init__(self, data, running):
        self.data = data
        self.running = running
        self.names = {}
        self.before = {}  # by the start of a command: what the reader does first
        self.spellings = {}  # what stands for a placeholder
        self.check = lambda: None  # that the page's results are as it says

    def copy(self, sources_by_name):
        for name, source in sources_by_name.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (self.data / source).is_dir() else shutil.copyfile)(self.data / source, name)

    def plug_in(self, simulate, folder, **options):
        return self.running.enter_context(simulate(Path.home() / folder, **options))

    def quick_study(self, folder="."):
        """One whose walks begin at once."""
        toml = init(folder).folder / "study.toml"
        text = toml.read_text().replace("settling_s = 300", "settling_s = 0")
        toml.write_text(text.replace("baseline_s = 180", "baseline_s = 0"))
        return Study(folder)

    def walk(self, study, participant="P1", seed=0):
        walks.add(study, walks.wearable_table(range(20, 400, 37)), participant)
        return walks.add(study, walks.backpack_table(seed), participant)

    def audio(self, name, source=STREET, seconds=6):
        import soundfile

        samples, rate_hz = soundfile.read(self.data / source)
        Path(name).parent.mkdir(exist_ok=True)
        soundfile.write(name, samples[: seconds * rate_hz], rate_hz)


def plain_walk(name, *plan, **options):
    motion.plain_table(synthetic_recording(plan or [("walking", 60)], **options)).to_csv(name, index=False)


def backpack(desk):
    desk.copy({"walk.csv.gz": f"{ZURICH}/data_all_9.csv.gz", "street.flac": STREET})
    init(".")
    pd.DataFrame({"time_s": range(99), "sound_level_db": 94}).to_csv("calibrator.csv", index=False)
    desk.plug_in(simulate_backpack, "pack", replay="calibrator.csv", speed=3)
    flash(name="pack")


def field_day(desk):
    wearables = {name: desk.plug_in(simulate_wearable, name, speed=2) for name in ("anna", "bert")}

    def name_them():
        for name, wearable in wearables.items():
            flash(target=field.Target(port=wearable.port), name=name)

    desk.before = {"sensewalk devices": name_them}


def first_board(desk):
    init(".")
    desk.plug_in(simulate_wearable, "anna", speed=5)
    flash(name="anna")


def file_formats(desk):
    desk.copy({"S2_E4_Data.zip": E4, "walk.gpx": next(desk.data.glob("physio/devices/gps/korita*.gpx"))})
    Path("logger.csv").write_text(
        "Clock,Skin\n" + "".join(f"01/02/2027 10:00:{s:02},{200 + s}\n" for s in range(60))
    )


def heart(desk):
    desk.copy({"walk.zip": E4})


skin_conductance = heart


def isovists(desk):
    desk.copy(
        {"buildings.gpkg": "maps/zurich/centre_lv95.gpkg", "town.osm.pbf": "maps/helsinki/Helsinki.osm.pbf"}
    )
    Path("points.csv").write_text("lon,lat,bearing_deg\n8.5391,47.3695,10\n24.945,60.17,90\n")


def streets(desk):
    desk.copy({"town.osm.pbf": "maps/helsinki/Helsinki.osm.pbf"})
    points = "".join(
        f'<trkpt lat="60.1678" lon="{24.9445 + second * 2.4e-5}">'
        f"<time>2024-05-01T10:00:{second:02}Z</time></trkpt>"
        for second in range(60)
    )
    Path("walk.gpx").write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')

    def check():
        matched = pd.read_csv("matched.csv")
        assert len(matched) == 60 and (matched["match"] != "unmatched").all()

    desk.check = check


def measures(desk):
    study = desk.quick_study()
    rows = "".join(f"2024-05-01 10:00:{second:02},{40 + second},{second % 3}\n" for second in range(60))
    Path("meter.csv").write_text("Time,Pollen (grains/m3),Blinks\n" + rows)

    def check():
        assert set(Study(study.folder).settings.measures) == {"pollen", "blinks"}

    desk.check = check


def model_format(desk):
    rows = np.random.default_rng(0).integers(0, 1000, (200, 3))
    estimator = RandomForestClassifier(5, random_state=0).fit(rows, np.where(rows[:, 0] > 500, "yes", "no"))
    desk.names = {"names": ["a", "b", "c"], "rows": rows, "fitted_estimator": estimator, "on_window": print}


def motion_page(desk):
    study = desk.quick_study()
    plain_walk("walk.csv")
    for folder, seed in (("recordings", 0), ("new-recordings", 1)):
        Path(folder).mkdir()
        for number, volunteer in enumerate(synthetic_volunteers(3, ("thigh", "waist"), seed)):
            motion.plain_table(volunteer).to_csv(f"{folder}/{number}.csv", index=False)
    plan = [(activity, 130) for activity in ("walking", "running", "standing")]

    def record_p07(lap):
        table = motion.plain_table(synthetic_recording(plan[lap:] + plan[:lap], person=7))
        table.drop(columns="participant", errors="ignore").to_csv(f"p07-{lap}.csv", index=False)
        import_files([f"p07-{lap}.csv"], participant="P07")

    record_p07(0)
    wearable = desk.plug_in(simulate_wearable, "anna", replay="walk.csv", speed=0)
    flash()
    record(study.folder, wearable, 60)
    field.sync()

    def name_the_model():
        record_p07(1)
        desk.spellings["motion-<id>.onnx"] = next(study.models.glob("motion-*.onnx")).name

    desk.before["sensewalk evaluate --model models"] = name_the_model


def places_page(desk):
    study = desk.quick_study()
    desk.walk(study, "Ada")
    for number, green in enumerate(np.linspace(0, 1, 24)):
        at = walks.degrees(5 * number, 0)
        places.photo(Path(f"zurich/photos/{number:02}.jpg"), green, number, at=at)
        places.tile(Path("zurich/tiles"), 274_580 + number % 4, 183_600 + number // 4, green)
    Path("lund").mkdir()
    places.geotiff(
        Path("lund/ortho.tif"),
        places.pixels(0.5, 0, (300, 300), from_above=True),
        "EPSG:3006",
        (386_500, 6_174_500),
    )
    places.photo(Path("holiday.jpg"))
    places.rated_photos(Path("photos"), 24)
    places.rated_photos(Path("other-photos"), 3)

    def rate():
        rows = "".join(f"{number:02}.jpg,{1 + number // 5}\n" for number in range(24))
        Path("places/ratings").mkdir(exist_ok=True)
        Path("places/ratings/Ada.csv").write_text("file,rating\n" + rows)

    desk.before["sensewalk places train --person"] = rate
    desk.before["sensewalk places train photos"] = lambda: shutil.copyfile("photos/ratings.csv", "sheet.csv")


def sound(desk):
    desk.audio("street.wav")
    desk.audio("park.flac", "sound/ambisonics/lakeside_ambix.flac", 2)
    desk.copy({"head.sofa": "sound/hrtf/MIT_KEMAR_normal_pinna.sofa"})
    noise = np.random.default_rng(0).normal(0, 0.01, (48_000, 4))
    desk.names = {"block": noise[:, 0], "four_channels": noise}


def self_reports(desk):
    study, random, tables = desk.quick_study(), np.random.default_rng(0), []
    for number in range(3):
        walks.add(study, walks.wearable_table(range(20, 400, 37 + number)), f"P{number}")
        walks.add(study, walks.backpack_table(number), f"P{number}")
        answers = pd.DataFrame(random.integers(1, 6, (6, 10)), columns=["valence", "stress", *ATTRIBUTES])
        tables.append(answers.assign(participant=f"P{number}", time=NOON + 110 + 60 * np.arange(6)))
    pd.concat(tables).to_csv("answers.csv", index=False)
    desk.copy({"survey.csv.gz": "sound/isd/isd_v1_rated.csv.gz"})
    Path("labels-in.csv").write_text(f"start,end,label\n{NOON},{NOON + 45},baseline\n")
    import_files("labels-in.csv")
    desk.spellings = {'"my-study"': '"."', "analyze arousal": "analyze arousal --quick"}


def soundscape(desk):
    for number, clip in enumerate(sorted(desk.data.glob("sound/mono_esc10/*.ogg"))[:6]):
        desk.audio(f"recordings/{number}.wav", clip)
    desk.audio("new.wav")
    toml = desk.quick_study("zurich").folder / "study.toml"
    toml.write_text(toml.read_text().replace("[devices]", '[devices.pack]\nindicators = ["live"]'))
    carried = desk.plug_in(simulate_backpack, "pack", replay=desk.data / STREET, speed=20)
    flash("zurich", name="pack")
    record("zurich", carried, 60)
    field.sync("zurich")


def state_page(desk):
    state.write_cohort(Path())
    desk.copy({"walk.zip": E4})
    desk.quick_study()
    desk.plug_in(simulate_wearable, "anna", speed=30)
    flash()
    desk.spellings = {
        '"my-study"': '"."',
        "sw.live(": "first_minutes(",
        "live --model state.onnx ": "live --seconds 3 --model state.onnx ",
    }
    desk.names["first_minutes"] = lambda study: (
        each for each, _ in zip(field.live(study), range(20), strict=False)
    )


def study_page(desk):
    desk.copy(
        {
            Path.home() / "Downloads/S2_E4_Data.zip": E4,
            Path.home() / "field-day/data_all_9.csv.gz": f"{ZURICH}/data_all_9.csv.gz",
        }
    )
    desk.before["import sensewalk"] = lambda: os.chdir("..")


def timeline(desk):
    study = desk.quick_study()
    desk.spellings = {'"my-study"': '"."', "SESSION_A": desk.walk(study)}
    desk.spellings["SESSION_B"] = walks.add(study, walks.backpack_table(1), "P2")


def clocks_page(desk):
    study = desk.quick_study()
    wearers = [
        walks.add(study, Walker(1, 120).accelerometer(seed, late_s=60 * seed), "P9") for seed in (1, 2)
    ]
    desk.spellings = dict(zip(("SESSION_A", "SESSION_B"), wearers, strict=True))


def standard_formats(desk):
    desk.spellings = {"SESSION": desk.walk(desk.quick_study())}


def urban_arousal(desk):
    desk.copy({f"walks_1hz/{path.name}": path for path in sorted(desk.data.glob(f"{ZURICH}/*"))[:5]})
    table = pd.read_csv(desk.data / "physio/esum/tables/esum_data_rate5s_sesnor_loss_corrected.csv.gz")
    table.iloc[::6].to_csv("windows.csv", index=False)


def events(desk):
    def check():
        responses = pd.read_csv("town/reports/events_files/responses.csv")
        assert responses["p"].notna().any()

    study = init("town")
    import_files(list(example("example", walkers=6).walkers.values()), study)
    with_settings(study, 'map = "../example/town.osm"')
    desk.check = check


def town(desk):
    """A study with a map, and a plan for a park along Grey Road."""
    os.chdir(town_study(Path.cwd()).folder)
    park = FRAME.to_degrees(np.array([[-60, 340], [260, 340], [260, 460], [-60, 460], [-60, 340]])).tolist()
    shape = {"type": "Polygon", "coordinates": [park]}
    plan = {"type": "Feature", "properties": {"kind": "park"}, "geometry": shape}
    Path("plan.geojson").write_text(json.dumps(plan))
    write_town(Path("other-town.osm"))


def wearable(desk):
    plain_walk("walk.csv")


def tutorial_devices(desk):
    kit = {}

    def switch_on():
        kit["WEARABLE_PORT"] = desk.plug_in(simulate_wearable, "desk/wearable").port
        kit["BACKPACK_PORT"] = desk.plug_in(simulate_backpack, "desk/backpack").port
        desk.spellings |= kit

    def check():
        windows = pd.read_csv("windows.csv")
        assert len(windows.dropna(subset=["lon", "sound_level_db", "scr_count"])) >= 3
        assert Path("reports/sessions.html").is_file()

    desk.before = {
        "sensewalk init": switch_on,
        "sensewalk stop": lambda: wait_for_recording(kit["WEARABLE_PORT"], 45),
    }
    desk.check = check


def tutorial_files(desk):
    def check():
        files, hot_spots = desk.names["files"], desk.names["result"].hot_spots
        assert len(hot_spots) == 1
        xy_m = local_metres([files.hot_spot_lon, *hot_spots["lon"]], [files.hot_spot_lat, *hot_spots["lat"]])
        assert np.linalg.norm(xy_m[0] - xy_m[1]) < 25
        assert not desk.names["result"].effects["clear"].any()
        assert Path("map.png").is_file() and Path("town/reports/arousal.html").is_file()

    desk.check = check


def readme(desk):
    plain_walk("walk.csv")
    desk.copy({"S2_E4_Data.zip": E4})
    desk.audio("street.wav")


DESKS = {
    "README.md": readme,
    "backpack.md": backpack,
    "clocks.md": clocks_page,
    "console.md": lambda _: init("."),
    "events.md": events,
    "field-day.md": field_day,
    "file-formats.md": file_formats,
    "first-board.md": first_board,
    "heart.md": heart,
    "isovists.md": isovists,
    "measures.md": measures,
    "model-format.md": model_format,
    "motion.md": motion_page,
    "activity-measures.md": motion_page,
    "places.md": places_page,
    "self-reports.md": self_reports,
    "skin-conductance.md": skin_conductance,
    "sound.md": sound,
    "soundscape.md": soundscape,
    "standard-formats.md": standard_formats,
    "state.md": state_page,
    "streets.md": streets,
    "study.md": study_page,
    "supplement.md": town,
    "timeline.md": timeline,
    "tutorial-devices.md": tutorial_devices,
    "tutorial-files.md": tutorial_files,
    "urban-arousal.md": urban_arousal,
    "wearable.md": wearable,
    "what-if.md": town,
}
