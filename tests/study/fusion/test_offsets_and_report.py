import numpy as np
import pytest

from sensewalk.errors import InputError
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.offsets import offsets
from support.explorer import linked_from, words_of
from support.studies import write_sheet
from support.tables import NOON
from support.walks import add, add_log, backpack_table


def misreading(table):
    noise = np.random.default_rng(5).normal(0, 0.3, len(table))
    return table.assign(
        sound_level_db=table["sound_level_db"] + 2 + noise,
        air_temperature_c=table["air_temperature_c"] - 0.7,
        illuminance_lx=table["illuminance_lx"] * 1.25,
    )


def test_a_side_by_side_run_corrects_that_devices_walks(study, cli):
    a, b = add(study, backpack_table()), add(study, misreading(backpack_table()), "bench")
    truth = backpack_table(1, NOON + 9000)
    of_a, of_b = add(study, truth, "P1"), add(study, misreading(truth), "P2")
    with pytest.raises(InputError, match="Add a column `device`"):
        offsets(a, b, study.folder, apply=True)
    write_sheet(study, "session,device,exclude", f"{a},A,yes", f"{b},B,yes", f"{of_a},A,", f"{of_b},B,")

    found = {each.column: each for each in offsets(a, b, study.folder).offsets.itertuples()}
    assert found["sound_level_db"].low < -2 < found["sound_level_db"].high < -1.9
    assert (found["air_temperature_c"].add, found["illuminance_lx"].multiply) == (0.7, 0.8)
    assert not (study.folder / "offsets.csv").exists()
    for _ in range(2):  # the second must not correct the correction
        assert cli("offsets", a, b, "--apply", "--study", study.folder, "--json").json["applied"]
    means = fuse(study.folder).windows.groupby("device")[list(found)].mean()
    assert means.loc["B"].tolist() == pytest.approx(means.loc["A"].tolist(), abs=0.06)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (backpack_table(1, NOON + 400), "did not run at the same time"),
        (backpack_table(1, lat=47.41), "over 30 m apart"),
    ],
)
def test_runs_that_were_not_side_by_side_are_refused(study, other, message):
    with pytest.raises(InputError, match=message):
        offsets(add(study, backpack_table()), add(study, other), study.folder)


def test_the_report_shows_each_session_as_the_sheet_has_it(study, cli):
    assert "no sessions" in cli("report", "--study", study.folder).err
    skin = {("skin_temperature", "°C", ("c",)): np.full((60, 1), 30)}
    add_log(study, "band", "wearable", skin, ["sitting"] * 20 + ["running"] * 10)
    pack = add(study, backpack_table(humidity_pct=50).filter(["time_s", "lon", "lat", "humidity_pct"]), "<b>")
    gone = add(study, backpack_table(2), "P3")
    write_sheet(
        study,
        "session,participant,start,exclude,reason",
        "band,,40,,",
        f"{pack},<b>,,,",
        f"{gone},,,yes,rain",
    )
    assert cli("report", "--study", study.folder, "--json").json["sessions"] == 2
    overview = study.reports / "sessions.html"
    page = words_of(overview, *linked_from(overview))
    assert "running" in page and "sitting" not in page and f"{gone} is excluded: rain" in page
    assert "Walker <b>, 20" in page and pack in page and "Colour the route" in page
    assert "Humidity is not usable: stuck at one value." in page

    with (study.folder / "study.toml").open("a") as settings:
        settings.write("[[privacy_zones]]\nlat = 47.4\nlon = 8.5\nradius_m = 2000\n")
    cli("report", "--study", study.folder, "-o", study.folder / "private.html")
    assert "no route to draw" in words_of(*linked_from(study.folder / "private.html"))
