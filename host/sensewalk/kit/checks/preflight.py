"""Go or no-go for a walk, with the reasons."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from sensewalk.kit.checks.self_test import can_rehearse, model_faults
from sensewalk.kit.checks.watch import Update, watch
from sensewalk.kit.device import Device
from sensewalk.kit.device_settings import differing_settings, records_audio
from sensewalk.kit.enrolment import device_table, enrolled_at
from sensewalk.kit.flashing.boards import BOARDS
from sensewalk.kit.flashing.firmware import firmware_id
from sensewalk.kit.following import followed_row
from sensewalk.kit.transfer import is_another_studys, is_withdrawn
from sensewalk.study.audio import allows_audio
from sensewalk.study.folder import Study
from sensewalk.support.progress import log
from sensewalk.support.words import size_text
from sensewalk_edge.core.contact import has_skin_contact
from sensewalk_edge.core.recording.streams import EDA

_WARM_UP_S = 1.5
_LISTEN_S = 4.0
_BREATH_S = 12.0
_RATE_TOLERANCE = 0.1
_POLLED_RATE_TOLERANCE = 0.35  # a sensor with no FIFO is read only when the loop comes round
_SMALLEST_RESPONSE_US = 0.05
_MAX_CLOCK_UNCERTAINTY_MS = 250
_WEARABLE_BYTES_PER_S = 270  # above the worst body position's; see docs/wearable.md
_USABLE_SHARE = 0.8
# A lithium-polymer cell under a light load, roughly.
_CELL_V = (3.3, 3.6, 3.7, 3.75, 3.8, 3.85, 3.95, 4.05, 4.2)
_CELL_SHARE = (0, 0.05, 0.15, 0.3, 0.42, 0.55, 0.7, 0.85, 1)


@dataclass(frozen=True)
class Finding:
    item: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Verdict:
    go: bool
    findings: list[Finding]


def check_device(device: Device, study: Study, *, planned_min: float, breath_test: bool) -> Verdict:
    breath_test = breath_test and device.status["kind"] != "backpack"
    updates = _listen(device, breath_test)
    findings = [
        *_sensors(updates),
        *_calibration(device),
        *_skin(updates, breath_test),
        *_outdoors(device, updates),
        _battery(device, study, planned_min),
        _storage(device, planned_min),
        _clock(device, study),
        _unsynced(device, study),
        *_settings(device, study),
        *_models(device),
        _firmware(device),
    ]
    return Verdict(all(finding.ok for finding in findings), findings)


def at_a_glance(device: Device, study: Study, updates: list[Update], planned_min: float) -> list[Finding]:
    """Those of the findings that need no test, from the device's last status and its latest updates."""
    findings = [_battery(device, study, planned_min), _storage(device, planned_min)]
    findings += _skin(updates, breath_test=False) + _outdoors(device, updates)
    sensors = updates[-1].sensors if updates else {}
    findings += [_sensor_fault(name, sensor) for name, sensor in sensors.items() if sensor["fault"]]
    return findings + [each for each in [_firmware(device)] if not each.ok]


def _listen(device: Device, breath_test: bool) -> list[Update]:
    listen_s = _BREATH_S if breath_test else _LISTEN_S
    updates: list[Update] = []
    with followed_row(f"{device.name}: listening to its sensors") as show:
        for update in watch(device):
            if update.time_s < _WARM_UP_S or (updates and update.time_s < updates[-1].time_s):
                updates.clear()
                continue
            if breath_test and not updates:
                log.info(
                    "%s: ask the wearer to take one sharp, deep breath now, and to hold it.", device.name
                )
            updates.append(update)
            show(update.time_s - updates[0].time_s, listen_s)
            if update.time_s - updates[0].time_s >= listen_s:
                break
    return updates


def rate_tolerance_hz(nominal_hz: float, span_s: float) -> float:
    """How far a sound sensor's rate may be off, when it is counted for that long."""
    return nominal_hz * (_RATE_TOLERANCE if nominal_hz > 20 else _POLLED_RATE_TOLERANCE) + 1 / span_s


def _sensors(updates: list[Update]) -> list[Finding]:
    first, last = updates[0], updates[-1]
    span_s = last.time_s - first.time_s
    findings = []
    for name, sensor in last.sensors.items():
        samples, warming_up = (
            sensor.get(count, 0) - first.sensors[name].get(count, 0) for count in ("samples", "warming_up")
        )
        rate_hz = (samples + warming_up) / span_s
        errors = sensor["errors"] - first.sensors[name]["errors"]
        nominal_hz = sensor["sensor_rate_hz"]
        ok = abs(rate_hz - nominal_hz) <= rate_tolerance_hz(nominal_hz, span_s) and not errors
        detail = f"{sensor['chip']} delivers {rate_hz:.1f} Hz of {nominal_hz:.3g}"
        detail += ", and is still warming up" * bool(warming_up)
        if errors:
            detail += f", with {errors} errors. Check its wiring"
        findings.append(_sensor_fault(name, sensor) if sensor["fault"] else Finding(name, ok, detail))
    return findings


def _sensor_fault(name: str, sensor: dict[str, Any]) -> Finding:
    other_way = "" if name == "acceleration" else ", or list it under `without` in study.toml"
    return Finding(name, False, f"{sensor['chip']}: {sensor['fault']}. Check its wiring{other_way}")


def _calibration(device: Device) -> list[Finding]:
    if not (fault := device.status.get("calibration_fault")):
        return []
    remedy = 'Ask its maker, or walk with `without = ["eda"]` in study.toml'
    return [Finding("calibration", False, f"the factory's, of skin conductance, {fault}. {remedy}")]


def _skin(updates: list[Update], breath_test: bool) -> list[Finding]:
    blocks = [update.streams["eda"].values for update in updates if "eda" in update.streams]
    if not blocks:
        return []
    eda_us = np.concatenate(blocks)
    level_us = float(np.median(eda_us))
    touches = has_skin_contact(round(level_us / EDA.step))
    remedy = "" if touches else ". Attach the electrodes firmly, and wait a few minutes"
    findings = [Finding("skin contact", touches, f"{level_us:.3f} µS{remedy}")]
    if breath_test:
        rise_us = float(np.max(eda_us - np.minimum.accumulate(eda_us)))
        responds = touches and rise_us >= _SMALLEST_RESPONSE_US
        remedy = "" if responds else f", under {_SMALLEST_RESPONSE_US}. Moisten or move the electrodes"
        findings.append(Finding("deep breath", responds, f"a response of {rise_us:.3f} µS{remedy}"))
    return findings


def _outdoors(device: Device, updates: list[Update]) -> list[Finding]:
    findings = []
    if places := [update.streams["location"].values for update in updates if "location" in update.streams]:
        has_fix = bool(np.isfinite(places[-1][-1]).all())
        findings.append(
            Finding("GPS fix", has_fix, "it has one" if has_fix else "none yet. Wait under open sky")
        )
    if levels := [
        update.streams["sound_level"].values for update in updates if "sound_level" in update.streams
    ]:
        laeq_db = float(levels[-1][-1, 0])
        scale = (
            "calibrated"
            if device.status["calibrated"]
            else "by its datasheet; `sensewalk calibrate` is better"
        )
        is_heard = bool(np.isfinite(laeq_db))
        findings.append(
            Finding(
                "microphone",
                is_heard,
                f"{laeq_db:.0f} dB(A), {scale}" if is_heard else "silent. Check its wiring",
            )
        )
    return findings


def _battery(device: Device, study: Study, planned_min: float) -> Finding:
    board = next((board for board in BOARDS if board.name == device.status["board"]), None)
    volts = device.status["battery_v"]
    if not board:
        return Finding("battery", True, "it has no battery gauge; look at its power bank")
    if volts is None:
        return Finding("battery", False, "no battery was found. Connect it, or switch it on")
    capacity_mah = float(device_table(study, device.name).get("battery_mah", board.battery_mah))
    left_min = (
        60 * _USABLE_SHARE * capacity_mah * float(np.interp(volts, _CELL_V, _CELL_SHARE)) / board.current_ma
    )
    return _against_plan("battery", f"{volts:.2f} V", left_min, planned_min, "Charge it")


def _storage(device: Device, planned_min: float) -> Finding:
    if fault := device.status.get("storage_fault"):
        return Finding("storage", False, fault)
    free_bytes = device.status["free_bytes"]
    left_min = free_bytes / device.status.get("bytes_per_s", _WEARABLE_BYTES_PER_S) / 60
    return _against_plan("storage", size_text(free_bytes), left_min, planned_min, "Sync and erase it")


def _against_plan(item: str, amount: str, left_min: float, planned_min: float, remedy: str) -> Finding:
    ok = left_min >= planned_min
    left = f"{left_min:.0f} min" if left_min < 1000 else f"{left_min / 60:,.0f} h"
    detail = f"{amount}, about {left} for a plan of {planned_min:g} min"
    return Finding(item, ok, detail if ok else f"{detail}. {remedy}")


def _clock(device: Device, study: Study) -> Finding:
    if (enrolled := enrolled_at(study, device.name)) and datetime.now(UTC) < enrolled:
        return Finding("clock", False, "this computer's date is before the day of flashing. Set its clock")
    ok = device.clock_uncertainty_ms <= _MAX_CLOCK_UNCERTAINTY_MS
    detail = f"synchronised with this computer's clock within {device.clock_uncertainty_ms} ms"
    return Finding("clock", ok, detail if ok else f"{detail}. Come closer, or use the cable")


def _unsynced(device: Device, study: Study) -> Finding:
    waiting = [entry for entry in device.sessions() if not entry["verified"] and not entry["recording"]]
    remedies = dict.fromkeys(_remedy(entry, study) for entry in waiting)
    detail = f"{len(waiting)} not synced. Run {' and '.join(remedies)}" if waiting else "none unsynced"
    if session := device.status["session"]:
        who = session["participant"] or "with no known participant"
        detail += f"; it is recording {who}, for {session['elapsed_ms'] / 60_000:.0f} min now"
    return Finding("sessions", not waiting, detail)


def _remedy(entry: dict[str, Any], study: Study) -> str:
    if is_withdrawn(study, entry) or not any(entry["sizes_bytes"]):
        return "`sensewalk erase`"  # `sync` passes these by
    if is_another_studys(study, entry):
        return "`sw.sync(target=sw.Target(port=PORT))` in the study that recorded it"
    return "`sensewalk sync`"


def _settings(device: Device, study: Study) -> list[Finding]:
    differences = differing_settings(device, study)
    findings = [Finding("settings", not differences, differences or "as in study.toml")]
    if device.status["kind"] != "backpack":
        return findings
    if not records_audio(device, study):
        return [*findings, Finding("audio", True, "none is recorded")]
    is_allowed = allows_audio(study, device.name)
    why = "as study.toml asks" if is_allowed else "which the study has switched off. Run `sensewalk flash`"
    return [*findings, Finding("audio", is_allowed, f"it RECORDS AUDIO, speech included, {why}")]


def _models(device: Device) -> list[Finding]:
    tests = "its test vectors" + " and this computer's answers for a test walk" * can_rehearse(device)
    findings = [
        Finding(f"{name} model", not fault, fault or f"{device.status['models'][name]['id']} repeats {tests}")
        for name, fault in model_faults(device).items()
    ]
    if not findings and device.status["kind"] == "wearable":
        findings.append(Finding("model", False, "it has none. Run `sensewalk flash`"))
    return findings


def _firmware(device: Device) -> Finding:
    status = device.status
    if "radio_fault" in status:
        return Finding("firmware", False, f"its radio did not start: {status['radio_fault']}")
    if status["session"] and status["session"]["write_failed"]:
        return Finding("firmware", False, "its writes are failing. Sync it, and use another")
    if "panel_fault" in status:
        return Finding("firmware", True, f"its button and LED do not work: {status['panel_fault']}")
    is_other = status["kind"] == "wearable" and status["firmware"] != firmware_id()
    return Finding(
        "firmware", True, status["firmware"] + (", another version than this computer's" * is_other)
    )
