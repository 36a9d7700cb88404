"""`example`: synthetic files to practise on."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sensewalk.errors import InputError, StudyError
from sensewalk.formats.output import write_table
from sensewalk.kit.simulation import synthetic_town
from sensewalk.kit.simulation.synthetic_walker import synthetic_self_reports, synthetic_walker_files
from sensewalk.study.folder import Study
from sensewalk.study.settings import write_settings
from sensewalk.support.files import StrPath, write_bytes, write_text
from sensewalk.support.outputs import renewing
from sensewalk.support.results import Result

_MOST_WALKERS = 99
_MAP = "town.osm"
_STUDY_NAME = "Synthetic walks in an invented town"
_SHEETS = ("checkpoints.csv", "self_reports.csv")
_NOTICE = """All files in this folder are synthetic. They were made by `sensewalk example`.
The town is invented, and no person was measured. Use them only to practise.

Skin conductance responses were made more frequent at one crossing, at longitude {:.5f}, latitude {:.5f}.
"""


@dataclass(frozen=True)
class ExampleFiles(Result):
    folder: Path
    map: Path  #: the OpenStreetMap file of the invented town
    walkers: dict[str, Path]  #: each participant's folder, by ID
    hot_spot_lon: float  #: where responses were made more frequent
    hot_spot_lat: float
    study: Path | None = None  #: the study into which the files were imported


def example(folder: StrPath = "example", *, walkers: int = 12, study: StrPath | None = None) -> ExampleFiles:
    """Write synthetic files to practise on: an Empatica E4 export and a GPX track for each walker, and a map.

    The walkers follow one route through an invented town, half of them in each direction. Their skin
    conductance responds more often at one crossing, so an analysis has a known hot spot to find.

    Parameters
    ----------
    folder : path
        Where to write the files.
    walkers : int
        The number of synthetic participants, from 1 to 99.
    study : path, optional
        Also make this study, with the files imported and the map named. It gets checkpoints and self-reports
        too, and its last walker loses skin contact for two minutes.

    Returns
    -------
    ExampleFiles
        The `map`, the folder of each of the `walkers`, and the true position of the hot spot.

    Examples
    --------
    >>> list(sw.example("example", walkers=2).walkers)
    ['P01', 'P02']
    """
    if not 1 <= walkers <= _MOST_WALKERS:
        raise InputError(f"`walkers=` must be from 1 to {_MOST_WALKERS}.")
    folder, opened = Path(folder), _example_study(Path(study)) if study else None
    names = [f"P{number:02}" for number in range(1, walkers + 1)]
    lon, lat = synthetic_town.degrees(synthetic_town.crossing_m()).tolist()
    with renewing(folder, named_by_user=True) as new:
        write_text(new / "README.txt", _NOTICE.format(lon, lat))
        write_bytes(new / _MAP, synthetic_town.town_osm())
        for person, name in enumerate(names):
            loses_contact = bool(opened) and name == names[-1]
            for file, content in synthetic_walker_files(person, loses_contact=loses_contact).items():
                write_bytes(new / name / file, content)
        for file, table in zip(_SHEETS, _sheets(names), strict=True) if opened else ():
            write_table(table, new / file)
    if opened:
        _import_all(folder, names, opened)
    folders = {name: folder / name for name in names}
    return ExampleFiles(folder, folder / _MAP, folders, lon, lat, opened.folder if opened else None)


def _example_study(folder: Path) -> Study:
    if not (folder / "study.toml").exists():
        settings = Study.create(folder, name=_STUDY_NAME, time_zone="Europe/Amsterdam").settings
        write_settings(folder / "study.toml", settings.model_copy(update={"map": _MAP}))
    if (study := Study(folder)).settings.name != _STUDY_NAME:
        raise StudyError(f"{folder} is a real study. Give the synthetic walks a study of their own.")
    return study


def _sheets(names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    places = {name: synthetic_town.degrees(xy_m) for name, xy_m in synthetic_town.checkpoints_m().items()}
    checkpoints = pd.DataFrame(places, ["lon", "lat"]).T.rename_axis("checkpoint").reset_index()
    reports = [synthetic_self_reports(person).assign(participant=name) for person, name in enumerate(names)]
    return checkpoints, pd.concat(reports)


def _import_all(folder: Path, names: list[str], study: Study) -> None:
    from sensewalk.workflows.import_files import import_files  # the readers are slow to import

    write_bytes(study.folder / _MAP, (folder / _MAP).read_bytes())
    for name in names:
        import_files(folder / name, study.folder, participant=name)
    import_files([folder / file for file in _SHEETS], study.folder)
