// The data files of a walk, as files.py and samples.py write them, and look-ups in them.
"use strict";

const files = new Map();

// Each data file is a script that calls this.
function received(name, data) {
  files.set(name, unpacked(data));
}

async function unpacked(data) {
  if (data === null || typeof data !== "object") return data;
  if (typeof data.float32 === "string") return floats(data.float32);
  await Promise.all(Object.keys(data).map(async (key) => (data[key] = await unpacked(data[key]))));
  return data;
}

async function floats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Float32Array(await new Response(inflated).arrayBuffer());
}

// Each sample's time in seconds from the walk's start.
function timesOf({ steps, ticks_per_s }, offset_s) {
  const times = new Float64Array(steps.length);
  for (let at = 0, ticks = 0; at < steps.length; at++) {
    ticks += steps[at];
    times[at] = offset_s + ticks / ticks_per_s;
  }
  return times;
}

// The number of the first sample that is later than `time`.
function firstAfter(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The nearer of the samples on either side. A gap begins with a missing one, and has no value.
function sampleAt(times, values, time) {
  const next = firstAfter(times, time);
  if (!next || time > times.at(-1)) return NaN;
  const isNextNearer = times[next] - time < time - times[next - 1] && !Number.isNaN(values[next - 1]);
  return values[isNextNearer ? next : next - 1];
}

// The samples from `start` to `end`: all of them if they are few, or else the lowest and highest in each
// of `columns`, which look the same on a screen.
function samplesInView(times, values, start, end, columns) {
  const first = Math.max(firstAfter(times, start) - 1, 0);
  const stop = Math.min(firstAfter(times, end) + 1, times.length);
  if (stop - first <= 3 * columns) return { x: [...times.subarray(first, stop)], y: [...values.subarray(first, stop)] };
  const [x, y] = [[], []];
  for (let at = first; at < stop; ) {
    const to = Math.min(firstAfter(times, times[at] + (end - start) / columns), stop);
    let [low, high] = [at, at];
    for (; at < to; at++) {
      if (values[at] < values[low] || Number.isNaN(values[low])) low = at;
      if (values[at] > values[high] || Number.isNaN(values[high])) high = at;
    }
    // The column's last sample too, which may begin a gap.
    for (const kept of [Math.min(low, high), Math.max(low, high), to - 1]) {
      x.push(times[kept]);
      y.push(values[kept]);
    }
  }
  return { x, y };
}
