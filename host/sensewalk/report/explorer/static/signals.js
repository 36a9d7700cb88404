// The panels on the time axis. Each shows what lies in view, and reads out its value at a moment.
"use strict";

const LEFT_PX = 56; // explorer.css places the cursor and the rows' names by these three
const AXIS_PX = 22;
const ROW_PX = 28;

class TimePanel {
  // `time` is the walk's TimeAxis.
  constructor(element, time, heightPx, yRange, hasScale) {
    Object.assign(this, { element, time, yRange });
    this.stage = element.querySelector(".stage");
    this.stage.style.height = `${heightPx + AXIS_PX}px`;
    // A finger must be able to scroll the page, so it pinches and does not drag.
    const zoom = new (hasMouse ? Bokeh.BoxZoomTool : Bokeh.WheelZoomTool)({ dimensions: "width" });
    this.figure = newFigure({
      x_range: time.newRange(),
      y_range: yRange,
      x_axis_type: "datetime",
      y_axis_type: hasScale ? "linear" : null,
      min_border_left: LEFT_PX,
      min_border_bottom: AXIS_PX,
      outline_line_color: "#cfd5dc",
      tools: [zoom],
      [hasMouse ? "active_drag" : "active_scroll"]: zoom,
    });
    const [seconds, minutes] = ["%H:%M:%S", "%H:%M"];
    const formats = { milliseconds: "%M:%S.%3N", seconds, minsec: seconds, minutes, hourmin: minutes, hours: minutes };
    this.figure.xaxes[0].formatter = new Bokeh.DatetimeTickFormatter({ ...formats, days: minutes, boundary_scaling: false });
    this.figure.xaxes[0].ticker.desired_num_ticks = clamp(Math.floor(this.stage.clientWidth / 110), 3, 8);
    for (const axis of this.figure.yaxes) {
      axis.formatter = new Bokeh.BasicTickFormatter({ use_scientific: false });
      axis.ticker.desired_num_ticks = 3;
    }
    for (const axis of this.figure.axes) {
      axis.setv({ major_label_text_font: FONT, major_label_text_font_size: "11px", major_label_text_color: "#46505e" });
      axis.setv({ axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null });
      axis.setv({ major_tick_out: 0, minor_tick_out: 0, major_label_standoff: 4 });
    }
    for (const grid of this.figure.grids) grid.grid_line_color = "#dde2e8";
  }

  get widthPx() {
    return this.stage.clientWidth - LEFT_PX;
  }

  pixelOf(time_s) {
    return LEFT_PX + ((time_s - this.time.start) / this.time.span) * this.widthPx;
  }

  timeAt(pixel) {
    return this.time.start + clamp((pixel - LEFT_PX) / this.widthPx, 0, 1) * this.time.span;
  }

  addBars(spans, style) {
    const rows = spans.map((span) => ({ ...span, left: this.time.x(span.start), right: this.time.x(span.end) }));
    const source = new Bokeh.ColumnDataSource({ data: columnsOf(rows, "left", "right", "top", "bottom") });
    if (rows.length) {
      const edges = { left: field("left"), right: field("right"), top: field("top"), bottom: field("bottom") };
      this.figure.quad({ ...edges, source, ...style });
    }
  }

  showMoment(time_s) {
    const cursor = this.element.querySelector(".cursor");
    cursor.hidden = !this.time.shows(time_s);
    cursor.style.left = `${this.pixelOf(time_s)}px`;
    this.element.querySelector(".reading").textContent = this.readingAt(time_s);
  }

  showView() {}
}

const FAULT_STYLE = {
  fill_color: FAULT,
  fill_alpha: 0.18,
  line_color: FAULT,
  line_alpha: 0.5,
  hatch_pattern: "/",
  hatch_color: FAULT,
  hatch_alpha: 0.45,
};

class SignalPanel extends TimePanel {
  constructor(element, time, panel, data, events) {
    super(element, time, data.lines.length > 1 ? 110 : 78, new Bokeh.Range1d({ start: 0, end: 1 }), true);
    Object.assign(this, { panel, lines: data.lines, times: timesOf(data, panel.offset_s) });
    if (panel.faults.length) {
      const rows = panel.faults.map(([start, end]) => ({ left: time.x(start), right: time.x(end) }));
      const source = new Bokeh.ColumnDataSource({ data: columnsOf(rows, "left", "right") });
      this.figure.vstrip({ x0: field("left"), x1: field("right"), source, ...FAULT_STYLE });
    }
    if (events.length) {
      const rows = events.map((event) => ({ x: time.x(event.time_s), ...SYMBOLS[event.kind] }));
      const source = new Bokeh.ColumnDataSource({ data: columnsOf(rows, "x", "colour") });
      this.figure.vspan(field("x"), { source, line_color: field("colour"), line_alpha: 0.35, line_dash: "dashed" });
    }
    this.traces = data.lines.map((_, line) => addShape(this.figure, "multi_line", { line_color: LINE_COLOURS[line] }));
    this.dots = emptySource("x", "y", "colour");
    this.figure.scatter({ x: field("x"), y: field("y"), source: this.dots, color: field("colour"), size: 3 });
  }

  showView() {
    const { time, panel } = this;
    const [least, most] = panel.valid ?? [-Number.MAX_VALUE, Number.MAX_VALUE];
    const dots = [];
    let [low, high] = [Infinity, -Infinity];
    this.lines.forEach((values, line) => {
      const { x, y } = samplesInView(this.times, values, time.start, time.start + time.span, this.widthPx);
      const xs = x.map((each) => time.x(each));
      const areFew = y.length < this.widthPx / 5;
      this.traces[line].data = asOneShape({ x: xs, y });
      y.forEach((value, at) => {
        if (!(value >= least && value <= most)) return;
        [low, high] = [Math.min(low, value), Math.max(high, value)];
        const isAlone = !Number.isFinite(y[at - 1]) && !Number.isFinite(y[at + 1]);
        if (areFew || isAlone) dots.push({ x: xs[at], y: value, colour: LINE_COLOURS[line] });
      });
    });
    this.dots.data = columnsOf(dots, "x", "y", "colour");
    if (low > high) return;
    // A least span keeps a dead sensor's noise from filling the panel.
    const span = Math.max(high - low, panel.least_span, 1e-3 * Math.abs(high)) || 1;
    const bottom = Math.max((low + high - span) / 2, Math.min(low, panel.floor ?? -Infinity));
    this.yRange.setv({ start: bottom - 0.1 * span, end: bottom + 1.1 * span });
  }

  readingAt(time_s) {
    const values = this.lines.map((line) => sampleAt(this.times, line, time_s)).filter(Number.isFinite);
    const fault = this.panel.faults.find(([start, end]) => start <= time_s && time_s < end);
    return [values.map(numberText).join(", ") || "–", fault?.[2]].filter(Boolean).join(" · ");
  }
}

function numberText(value) {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4))).replace(/^-/, "−");
}

// Labels that hold for a time, such as activities, with a row for each.
class LanesPanel extends TimePanel {
  constructor(element, time, panel, data) {
    super(element, time, ROW_PX * panel.rows.length, new Bokeh.Range1d({ start: panel.rows.length, end: 0 }), false);
    const placed = (spans, top, bottom) =>
      spans.map(([start, end, row]) => ({
        start: start + panel.offset_s,
        end: end + panel.offset_s,
        top: row + top,
        bottom: row + bottom,
        label: panel.rows[row],
      }));
    this.spans = [...placed(data.logged, 0.64, 0.88), ...placed(data.marked, 0.56, 0.96)];
    this.addBars(this.spans.slice(data.logged.length), { fill_color: INK, fill_alpha: 0.12, line_color: INK });
    this.addBars(this.spans.slice(0, data.logged.length), { color: LINE_COLOURS[0] });
  }

  readingAt(time_s) {
    return this.spans.find((span) => span.start <= time_s && time_s < span.end)?.label ?? "–";
  }
}

// Checkpoints, marks, self-reports and lost fixes, with a row for each kind.
class EventsPanel extends TimePanel {
  constructor(element, time, events, noFix) {
    const kinds = Object.keys(SYMBOLS).filter((kind) => events.some((event) => event.kind === kind));
    const rows = kinds.length + Math.sign(noFix.length);
    super(element, time, 20 * rows, new Bokeh.Range1d({ start: rows, end: 0 }), false);
    this.events = events.map((event) => ({ ...event, x: time.x(event.time_s), y: kinds.indexOf(event.kind) + 0.5 }));
    this.noFix = noFix.map(([start, end, text]) => ({ start, end, text, top: rows - 0.9, bottom: rows - 0.1 }));
    this.addBars(this.noFix, FAULT_STYLE);
    addSymbols(this.figure, this.events);
    this.labels = addLabels(this.figure, { x_offset: 8 });
  }

  showView() {
    const lost = this.noFix.map((span) => ({ time_s: span.start, x: this.time.x(span.start), y: span.top + 0.4, text: span.text }));
    const nextPx = new Map(); // by row
    const labels = [];
    for (const event of [...this.events, ...lost].filter((each) => this.time.shows(each.time_s)).reverse()) {
      const [pixel, text] = [this.pixelOf(event.time_s), shortened(event.text)];
      if (pixel + widthOf(text) + 14 < (nextPx.get(event.y) ?? this.stage.clientWidth)) labels.push({ ...event, text });
      nextPx.set(event.y, pixel);
    }
    setLabels(this.labels, labels);
  }

  readingAt(time_s) {
    const reach_s = (6 * this.time.span) / this.widthPx;
    const near = this.events.filter((event) => Math.abs(event.time_s - time_s) <= reach_s);
    const lost = this.noFix.filter((span) => span.start <= time_s && time_s < span.end);
    return [...near.map((event) => `${event.kind} ${event.text}`), ...lost.map((span) => span.text)].join(" · ");
  }
}
