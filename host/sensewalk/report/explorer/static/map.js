// The map of a walk, in metres east and north of a point on its route. North is up.
"use strict";

const LEAST_ACROSS_M = 220; // when the map follows a short stretch of time
const POINTING_PX = 28;
const BUTTONS_PX = 36; // along the top, where the route is kept out
const ON_PAPER = { background_fill_color: "white", background_fill_alpha: 0.75 };
const LAYERS = {
  green: { fill_color: "#d3e8c8" },
  water: { fill_color: "#bfdcf0" },
  coast: { line_color: "#7fb8de", line_width: 3 },
  buildings: { fill_color: "#dadde2" },
  paths: { line_color: "#c3c8cf", line_width: 1 },
  roads: { line_color: "#b9bfc7", line_width: 2.5 },
};

class RouteMap {
  // `tracks` has the fixes of each session that has any, and `tiles` the map's data.
  constructor(element, time, tracks, tiles, plan) {
    Object.assign(this, { element, time, plan, origin: tracks[0].origin });
    this.tracks = tracks.map((track) => ({ times: timesOf(track, track.offset_s), ...this.inMetres(track) }));
    [this.xRange, this.yRange] = [0, 1].map(() => new Bokeh.Range1d({ start: 0, end: 1 }));
    const [pan, zoom] = [new Bokeh.PanTool(), new Bokeh.WheelZoomTool({ zoom_on_axis: false })];
    const tools = { tools: [pan, zoom], active_drag: pan, active_scroll: zoom };
    const figure = newFigure({ x_range: this.xRange, y_range: this.yRange, x_axis_type: null, y_axis_type: null, ...tools });
    this.figure = figure;
    this.addLayers(tiles);
    this.streetNames = addLabels(figure, { text_align: "center", text_color: "#46505e", text_font_size: "11px", ...ON_PAPER });

    const line = (style) => addShape(figure, "multi_line", { line_join: "round", line_cap: "round", ...style });
    this.faults = line({ line_color: FAULT, line_width: 12, line_alpha: 0.55 });
    line({ line_color: "#566170", line_width: 1.5 }).data = asOneShape(this.path([[-Infinity, Infinity]]));
    this.inView = line({ line_color: LINE_COLOURS[0], line_width: 4 });
    this.coloured = emptySource("x0", "y0", "x1", "y1", "colour");
    const ends = { x0: field("x0"), y0: field("y0"), x1: field("x1"), y1: field("y1") };
    figure.segment({ ...ends, source: this.coloured, line_color: field("colour"), line_width: 5, line_cap: "round" });
    this.addEvents();
    this.colourBy(null);

    const showScale = oncePerFrame(() => this.showScale());
    for (const range of [this.xRange, this.yRange]) onMove(range, showScale);
  }

  // On the WGS 84 ellipsoid, as geo/places.py has it.
  inMetres({ origin, lon, lat }) {
    const latitude = (this.origin[1] * Math.PI) / 180;
    const squash = 1 - 0.00669438 * Math.sin(latitude) ** 2;
    const east = (111319.49 * Math.cos(latitude)) / Math.sqrt(squash);
    const north = 110574.28 / squash ** 1.5;
    const apart = ((origin[0] - this.origin[0] + 540) % 360) - 180;
    return {
      x: Array.from(lon, (each) => (each + apart) * east),
      y: Array.from(lat, (each) => (each + origin[1] - this.origin[1]) * north),
    };
  }

  addLayers(tiles) {
    for (const [name, style] of Object.entries(LAYERS)) {
      const parts = tiles.map((tile) => this.inMetres(tile.layers[name]));
      const data = { x: [].concat(...parts.map((part) => part.x)), y: [].concat(...parts.map((part) => part.y)) };
      const glyph = style.fill_color ? "patches" : "multi_line";
      if (data.x.length) addShape(this.figure, glyph, { line_color: null, ...style }).data = asOneShape(data);
    }
    this.names = tiles.flatMap(({ names }) => {
      const { x, y } = this.inMetres(names);
      return names.text.map((text, at) => ({ x: x[at], y: y[at], text, angle: names.angle[at] }));
    });
  }

  addEvents() {
    const placeOf = ({ lon_lat, time_s }) => {
      if (!lon_lat?.length) return lon_lat ? null : this.positionAt(time_s);
      const { x, y } = this.inMetres({ origin: lon_lat, lon: [0], lat: [0] });
      return { x: x[0], y: y[0] };
    };
    const placed = (events) => events.map((event) => ({ ...event, ...placeOf(event) })).filter((event) => "x" in event);
    this.events = placed(this.plan.events);
    // What was said at a checkpoint is drawn larger, to show from behind it.
    const visits = this.events.filter((event) => event.kind === "Checkpoint");
    const isAtVisit = ({ x, y }) => visits.some((visit) => Math.hypot(visit.x - x, visit.y - y) < 5);
    const others = this.events.filter((event) => event.kind !== "Checkpoint");
    addSymbols(this.figure, [...others.map((event) => (isAtVisit(event) ? { ...event, size: 24 } : event)), ...visits]);
    this.tickDots = emptySource("x", "y");
    this.figure.scatter({ x: field("x"), y: field("y"), source: this.tickDots, size: 6, fill_color: "white", line_color: INK });
    const lost = placed(this.plan.no_fix.map(([start]) => ({ time_s: start })));
    const source = new Bokeh.ColumnDataSource({ data: columnsOf(lost, "x", "y") });
    this.figure.scatter({ x: field("x"), y: field("y"), source, marker: "x", size: 9, line_width: 2, color: "#d55e00" });
    const { x, y } = this.path([this.plan.whole_s]);
    const ends = { Start: x.findIndex(Number.isFinite), End: x.findLastIndex(Number.isFinite) };
    this.ends = Object.entries(ends).map(([text, at]) => ({ text, x: x[at], y: y[at] }));
    this.eventNames = addLabels(this.figure, { x_offset: 11, ...ON_PAPER });
  }

  // Between two fixes, or at one within a second and a half. Elsewhere the position is unknown.
  positionAt(time_s) {
    for (const { times, x, y } of this.tracks) {
      const next = firstAfter(times, time_s);
      const last = next - 1;
      if (Number.isFinite(x[last] + x[next])) {
        const share = (time_s - times[last]) / (times[next] - times[last]);
        return { x: x[last] + share * (x[next] - x[last]), y: y[last] + share * (y[next] - y[last]) };
      }
      const near = [last, last - 1, next].find((at) => Number.isFinite(x[at]) && Math.abs(times[at] - time_s) <= 1.5);
      if (near !== undefined) return { x: x[near], y: y[near] };
    }
    return null;
  }

  // The route during some spans of time, as one line with breaks.
  path(spans) {
    const line = { x: [], y: [] };
    for (const { times, x, y } of this.tracks) {
      for (const [start, end] of spans) {
        if (start > times.at(-1) || end < times[0]) continue;
        const stop = Math.min(firstAfter(times, end) + 1, times.length);
        for (let at = Math.max(firstAfter(times, start) - 1, 0); at < stop; at++) {
          line.x.push(x[at]);
          line.y.push(y[at]);
        }
        line.x.push(NaN);
        line.y.push(NaN);
      }
    }
    return line;
  }

  // Colours the route by a SignalPanel's values, and shows its faults alone. Returns the scale's two ends.
  colourBy(signal) {
    // A signal that is lost throughout would hide every other fault.
    const panels = signal ? [signal.panel] : this.plan.panels.filter((panel) => !panel.is_lost);
    this.faults.data = asOneShape(this.path(panels.flatMap((panel) => panel.faults)));
    const steps = [];
    for (const { times, x, y } of signal ? this.tracks : []) {
      for (let at = 1; at < times.length; at++) {
        const value = sampleAt(signal.times, signal.lines[0], times[at]);
        const isFaulty = signal.panel.faults.some(([start, end]) => start <= times[at] && times[at] < end);
        const step = { x0: x[at - 1], y0: y[at - 1], x1: x[at], y1: y[at], time_s: times[at], value };
        if (!isFaulty && Number.isFinite(value + step.x0 + step.x1)) steps.push(step);
      }
    }
    const sorted = Float64Array.from(steps, (step) => step.value).sort();
    const [low, high] = [0.02, 0.98].map((share) => sorted[Math.floor(share * sorted.length)]);
    const palette = Bokeh.Palettes.viridis(32);
    for (const step of steps) step.colour = palette[Math.round(31 * clamp((step.value - low) / (high - low) || 0, 0, 1))];
    this.steps = signal && steps;
    this.showView();
    return steps.length ? { low, high, palette } : null;
  }

  showView() {
    this.inView.data = asOneShape(this.path(this.steps ? [] : [[this.time.start, this.time.start + this.time.span]]));
    const steps = (this.steps ?? []).filter((step) => this.time.shows(step.time_s));
    this.coloured.data = columnsOf(steps, "x0", "y0", "x1", "y1", "colour");
  }

  get metresPerPixel() {
    return (this.xRange.end - this.xRange.start) / this.element.clientWidth;
  }

  get centre() {
    return { x: (this.xRange.start + this.xRange.end) / 2, y: (this.yRange.start + this.yRange.end) / 2 };
  }

  pixelOf({ x, y }, scale = this.metresPerPixel) {
    return [(x - this.xRange.start) / scale, (this.yRange.end - y) / scale];
  }

  look({ x, y }, metresPerPixel) {
    const [across, up] = [this.element.clientWidth, this.element.clientHeight].map((px) => (px * metresPerPixel) / 2);
    this.xRange.setv({ start: x - across, end: x + across });
    this.yRange.setv({ start: y - up, end: y + up });
  }

  // Frames the route between two times. With no fix there, the map stays as it is.
  fit(start, end) {
    const line = this.path([[start, end]]);
    const [x, y] = [line.x, line.y].map((values) => Float64Array.from(values.filter(Number.isFinite)).sort());
    if (!x.length) return false;
    const scaleFor = (sorted, px) => Math.max(1.25 * (sorted.at(-1) - sorted[0]), LEAST_ACROSS_M) / px;
    const scale = Math.max(scaleFor(x, this.element.clientWidth), scaleFor(y, this.element.clientHeight - BUTTONS_PX));
    this.look({ x: (x[0] + x.at(-1)) / 2, y: (y[0] + y.at(-1) + BUTTONS_PX * scale) / 2 }, scale);
    return true;
  }

  zoom(factor) {
    this.look(this.centre, this.metresPerPixel * factor);
  }

  move(east, north) {
    const [{ x, y }, step] = [this.centre, 60 * this.metresPerPixel];
    this.look({ x: x + east * step, y: y + north * step }, this.metresPerPixel);
  }

  // The time of the event or fix under the pointer, or null. Of two passes, the one in view is preferred.
  timeAt(left, top) {
    const scale = this.metresPerPixel;
    const [east, north] = [this.xRange.start + left * scale, this.yRange.end - top * scale];
    let best = { px: POINTING_PX, time_s: null };
    const consider = (x, y, time_s, advantagePx) => {
      const px = Math.hypot(x - east, y - north) / scale - advantagePx - 3 * this.time.shows(time_s);
      if (px < best.px) best = { px, time_s };
    };
    for (const { times, x, y } of this.tracks) times.forEach((time_s, at) => consider(x[at], y[at], time_s, 0));
    for (const { x, y, time_s } of this.events) consider(x, y, time_s, 5);
    return best.time_s;
  }

  showMoment(time_s) {
    this.moment = time_s;
    const [dot, position] = [document.getElementById("walker"), this.positionAt(time_s)];
    dot.hidden = !position;
    if (position) [dot.style.left, dot.style.top] = this.pixelOf(position).map((px) => `${px}px`);
  }

  showScale() {
    const scale = this.metresPerPixel;
    const power = 10 ** Math.floor(Math.log10(110 * scale));
    const metres = power * [5, 2, 1].find((step) => step * power <= 110 * scale);
    const bar = document.getElementById("scale");
    bar.style.width = `${metres / scale}px`;
    bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${Number(metres.toPrecision(1))} m`;
    this.showMoment(this.moment);
    this.placeNames(scale);
  }

  // Writes the names that fit on the map and cover no other: the walk's own, then streets' beside the route.
  placeNames(scale) {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    const taken = new Set();
    const cellOf = (x, y) => Math.floor(x / 10) + 1e6 * Math.floor(y / 10);
    for (const { offsetLeft, offsetTop, offsetWidth, offsetHeight } of this.element.querySelectorAll(".over")) {
      for (let x = 0; x < offsetWidth; x += 5) {
        for (let y = 0; y < offsetHeight; y += 5) taken.add(cellOf(offsetLeft + x, offsetTop + y));
      }
    }
    const fits = (label, isCentred) => {
      const [left, top] = this.pixelOf(label, scale);
      if (!(left > 0 && left < width && top > 0 && top < height)) return false;
      const [length, angle, cells] = [widthOf(label.text) + 10, label.angle ?? 0, []];
      for (let along = isCentred ? -length / 2 : 0, rest = length; rest > 0; along += 6, rest -= 6) {
        const [x, y] = [left + along * Math.cos(angle), top - along * Math.sin(angle)];
        if (x < 0 || x > width || y < 6 || y > height - 6) return false;
        for (const dx of [-5, 5]) for (const dy of [-5, 5]) cells.push(cellOf(x + dx, y + dy));
      }
      if (cells.some((cell) => taken.has(cell))) return false;
      for (const cell of cells) taken.add(cell);
      return true;
    };
    const [visits, marks] = ["Checkpoint", "Mark"].map((kind) => this.events.filter((event) => event.kind === kind));
    const ticks = this.time.ticks().map(({ time_s, text }) => ({ text, isTick: true, ...this.positionAt(time_s) }));
    const own = [...visits, ...this.ends, ...ticks, ...marks].map((label) => ({ ...label, text: shortened(label.text) }));
    const labels = own.filter((label) => fits(label, false));
    setLabels(this.eventNames, labels);
    this.tickDots.data = columnsOf(labels.filter((label) => label.isTick), "x", "y");
    for (const { x, y } of this.tracks) {
      x.forEach((east, at) => taken.add(cellOf(...this.pixelOf({ x: east, y: y[at] }, scale))));
    }
    const written = new Set();
    const most = (width * height) / 9000;
    const isWritten = (name) => written.size < most && !written.has(name.text) && fits(name, true) && written.add(name.text);
    setLabels(this.streetNames, this.names.filter(isWritten));
  }
}
