"""The figures of docs/activity-measures.md and docs/motion.md for calibration and for idle sensors."""

import numpy as np
from scipy.spatial.transform import Rotation

from harness import data_folder
from sensewalk.formats.assemble import stream_of
from sensewalk.formats.labelled import read_labelled
from sensewalk.formats.read import read_recording
from sensewalk.recording import Recording
from sensewalk.signals.activity.acceleration import enmo_and_mad, spread_by_second
from sensewalk.signals.activity.calibration import Calibration, fit_calibration
from sensewalk.workflows.classify import classify

G = 9.80665


def epoch_enmo_mg(time_s, values, calibrate):
    stream = stream_of("acceleration", time_s, values)
    spread = spread_by_second(stream, int(time_s[-1]) // 5 * 5)
    enmo_mg = enmo_and_mad(stream, spread, fit_calibration(*spread) if calibrate else Calibration())[0]
    return enmo_mg.reshape(-1, 5).mean(axis=1)


def calibration():
    """Real waist recordings with planted errors, whose standard deviations are 40 mg and 2 %."""
    random, errors_mg = np.random.default_rng(0), []
    for recording in read_labelled([data_folder() / "motion/hapt"]):
        stream = recording.stream("acceleration")
        own = fit_calibration(*spread_by_second(stream, int(stream.time_s[-1])))
        true = stream.values * own.gain + G * np.array(own.offset_g)
        read = true * random.normal(1, 0.02, 3) + random.normal(0, 0.04 * G, 3)
        true_mg = epoch_enmo_mg(stream.time_s, true, calibrate=False)
        found_mg = [epoch_enmo_mg(stream.time_s, read, calibrate) for calibrate in (False, True)]
        errors_mg.append(np.nanmean(np.abs(found_mg - true_mg), axis=1))
    before_mg, after_mg = np.mean(errors_mg, axis=0)
    print(f"{len(errors_mg)} recordings: ENMO is off by {before_mg:.1f} mg, or {after_mg:.1f} corrected.")


def stretches(source, labels):
    """Each stretch with one of these labels as a recording of its own, with its axes as they were worn."""
    for recording in read_labelled(sorted((data_folder() / "motion").glob(source + ".parquet"))):
        marks = [mark for mark in recording.marks if mark.kind == "activity"]
        position = next(mark.text for mark in recording.marks if mark.kind == "position")
        for mark, end_s in zip(marks, [*(m.time_s for m in marks[1:]), recording.duration_s], strict=True):
            part = recording.stream("acceleration").between(mark.time_s, end_s)
            if mark.text in labels and part.duration_s >= 6:
                stream = stream_of("acceleration", part.time_s - part.time_s[0], part.values)
                given = {"position": position.replace("knee", "thigh")}
                yield Recording(recording.source, {"acceleration": stream}, provenance=given)


def spliced(idle, shaking_hz=0):
    """Minutes of real noise at random angles, from the stretches that are too short to show a heartbeat."""
    random = np.random.default_rng(0)
    streams = [each.stream("acceleration") for each in idle if each.duration_s < 20]
    noises = [stream.values - stream.values.mean(axis=0) for stream in streams]
    for _ in range(20):
        values = np.concatenate([noises[at] for at in random.permutation(len(noises))])[: 120 * 50]
        time_s = np.arange(len(values)) / 50
        values[:, 2] += G + 0.001 * G * np.sin(2 * np.pi * shaking_hz * time_s)
        turned = values @ Rotation.random(rng=random).as_matrix()
        yield Recording("idle", {"acceleration": stream_of("acceleration", time_s, turned)})


def idle_phone():
    """A real phone that lay on its back for three minutes before a walk, tilted at random."""
    walk = read_recording(data_folder() / "motion/original/sensor_logger/2023-03-17_15-50-47.zip")
    lying = walk.stream("acceleration").between(0, 180)
    for turn in Rotation.random(20, rng=0).as_matrix():
        yield Recording(
            "idle", {"acceleration": stream_of("acceleration", lying.time_s, lying.values @ turn)}
        )


def not_worn(recordings, **options):
    host, device = (
        (classify(recordings, as_device=as_device, **options)["position"] == "not_worn").mean()
        for as_device in (False, True)
    )
    return f"not worn {host:.1%} (a device {device:.1%})"


def idle():
    real = list(stretches("classyglass/*", ["not_worn"]))
    print(f"{len(real)} idle stretches: {not_worn(real, position='unknown')}")
    print(f"An idle phone: {not_worn(list(idle_phone()))}")
    for shaking_hz in (0, 10.2, 6):
        print(f"  Spliced, and shaken at {shaking_hz} Hz: {not_worn(list(spliced(real, shaking_hz)))}")


def rests():
    """The limits for a heartbeat were chosen on the longest idle stretches, selfback and dsads/s0[123]."""
    sets = ("classyglass", "hapt", "sisfall", "wisdm", "selfback")
    for source in (*(f"{name}/*" for name in sets), "dsads/s0[123]", "dsads/s0[567]"):
        recordings = list(stretches(source, ("sitting", "standing", "lying")))
        print(f"{source}, {len(recordings)} rests: {not_worn(recordings, position='unknown')}")
    print(f"  With the position given: {not_worn(recordings)}")
    for name in ("hongn_stress", "stress_predict", "wesad"):
        wristbands = sorted((data_folder() / "physio" / name).glob("*.zip"))
        print(f"{name}, {len(wristbands)} worn Empatica E4s: {not_worn(wristbands)}")


if __name__ == "__main__":
    calibration()
    idle()
    rests()
