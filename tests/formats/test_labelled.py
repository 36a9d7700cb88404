"""Labelled recordings, as people keep them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sensewalk.errors import InputError
from sensewalk.formats.labelled import read_labelled
from support.tables import motion_table, saved


def test_a_full_stop_makes_no_label_of_its_own(tmp_path):
    table = motion_table().assign(activity="walking")
    table.loc[:100, "activity"] = "Walking."
    (recording,) = read_labelled([saved(table, tmp_path / "a.csv")])
    assert [mark.text for mark in recording.marks] == ["walking"]


def test_a_folder_and_its_zip_give_every_kind_of_table(tmp_path):
    table, folder = motion_table(2).assign(activity="walking"), tmp_path / "walks"
    saved(table.assign(participant="a"), folder / "a.csv")
    saved(table.assign(participant="b"), folder / "b.tab", sep="\t")
    table.assign(participant="c").to_excel(folder / "c.xlsx", index=False)
    (folder / "c.xlsx").rename(folder / "c.xlsm")
    for source in (folder, shutil.make_archive(folder, "zip", folder)):
        assert [recording.participant for recording in read_labelled([source])] == ["a", "b", "c"]


def data_set():
    rows = np.arange(100)
    table = pd.DataFrame({"t_ms": 20 * rows, "x_cms2": rows, "y_cms2": 0, "z_cms2": 981})
    activity = np.where(rows < 50, "sitting", "walking")
    return table.assign(subject="s1", recording="r", sensor="a", position="waist", activity=activity)


def test_a_data_sets_rows_may_come_in_any_order(tmp_path):
    data_set().sample(frac=1, random_state=0).to_parquet(tmp_path / "s1.parquet")
    (recording,) = read_labelled([tmp_path / "s1.parquet"])
    stream = recording.stream("acceleration")
    assert stream.time_s == pytest.approx(np.arange(100) / 50)
    assert stream.values[:, 0] == pytest.approx(np.arange(100) / 100)
    assert [(m.time_s, m.text) for m in recording.marks] == [(0, "sitting"), (0, "waist"), (1, "walking")]


@pytest.mark.parametrize("column", ["t_ms", "subject"])
def test_a_data_sets_row_with_no_time_or_person_is_named(tmp_path, column):
    table = data_set()
    table.assign(**{column: table[column].mask(table.index == 6)}).to_parquet(tmp_path / "s1.parquet")
    with pytest.raises(InputError, match=f"row 7: {column} is empty"):
        list(read_labelled([tmp_path / "s1.parquet"]))
