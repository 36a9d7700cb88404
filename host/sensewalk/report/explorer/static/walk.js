// A walk's page: one time axis and one moment, which the panels, the map and the controls all follow.
"use strict";

const CLOSE_S = 10;
const CLOSEST_S = 0.5;

// The stretch in view: its `start` in seconds from the walk's, and its `span`.
class TimeAxis {
  constructor(plan, onChange) {
    const [start, end] = plan.whole_s;
    Object.assign(this, { plan, start, span: end - start, ranges: [] });
    this.changed = oncePerFrame(() => {
      const ends = this.ends;
      this.isSetting = true;
      for (const range of this.ranges) range.setv(ends);
      this.isSetting = false;
      onChange();
    });
  }

  // Where Bokeh draws a time: at its clock time in ms.
  x(time_s) {
    return this.plan.clock_ms + 1000 * time_s;
  }

  get ends() {
    return { start: this.x(this.start), end: this.x(this.start + this.span) };
  }

  // For a panel. When Bokeh's tools move one, all follow.
  newRange() {
    const range = new Bokeh.Range1d(this.ends);
    const follow = () => this.show((range.start - this.plan.clock_ms) / 1000, (range.end - range.start) / 1000);
    onMove(range, () => this.isSetting || follow());
    this.ranges.push(range);
    return range;
  }

  shows(time_s) {
    return time_s >= this.start - 1e-3 && time_s <= this.start + this.span + 1e-3;
  }

  show(start, span) {
    const [first, last] = this.plan.bounds_s;
    this.span = clamp(span, CLOSEST_S, last - first);
    this.start = clamp(start, first, last - this.span);
    this.changed();
  }

  centre(time_s, span = this.span) {
    this.show(time_s - span / 2, span);
  }

  // HH:MM:SS.mmm, cut to `length`.
  clockText(time_s, length) {
    return new Date(Math.round(this.x(time_s))).toISOString().slice(11, 11 + length);
  }

  // A few round times in view, for the map.
  ticks() {
    const step = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].find((s) => this.span / s <= 10) ?? 21600;
    const first = this.start + step - ((((this.x(this.start) / 1000) % step) + step) % step);
    const times = Array.from({ length: 10 }, (_, count) => first + count * step).filter((time_s) => this.shows(time_s));
    return times.map((time_s) => ({ time_s, text: this.clockText(time_s, step < 60 ? 8 : 5) }));
  }
}

const byId = (id) => document.getElementById(id);

class Walk {
  static async open(plan) {
    const loaded = async (name) => (await files.get(name)) ?? Promise.reject(new Error(`${name} is missing`));
    const sessions = await Promise.all(plan.sessions.map(({ file }) => loaded(file)));
    const walk = new Walk(plan, sessions, await Promise.all(plan.tiles.map(loaded)));
    const shown = [...walk.panels, walk.map].filter(Boolean);
    await Promise.all(shown.map((each) => Bokeh.Plotting.show(each.figure, each.element.querySelector(".plot"))));
    return walk;
  }

  constructor(plan, sessions, tiles) {
    const time = new TimeAxis(plan, () => this.showView());
    Object.assign(this, { plan, time, moment: time.start });
    this.panels = plan.panels.map((panel, number) => {
      const element = document.querySelector(`[data-panel="${number}"]`);
      const data = sessions[plan.sessions.findIndex(({ file }) => file === panel.file)].panels[panel.number];
      return new (panel.rows ? LanesPanel : SignalPanel)(element, time, panel, data, plan.events);
    });
    if (byId("events")) this.panels.push(new EventsPanel(byId("events"), time, plan.events, plan.no_fix));
    const tracks = sessions.flatMap(({ track }, at) => (track ? [{ ...track, ...plan.sessions[at] }] : []));
    if (tracks.length) {
      this.map = new RouteMap(byId("map"), time, tracks, tiles, plan);
      this.map.fit(...plan.whole_s) || this.map.fit(...plan.bounds_s);
      this.connectMap();
    }
    this.connectPanels();
    this.connectControls();
    this.showView();
    let width = byId("explorer").clientWidth;
    addEventListener("resize", () => {
      this.map?.zoom(1); // which keeps the map's proportions true
      if (width !== (width = byId("explorer").clientWidth)) time.changed();
    });
  }

  showView() {
    const { time, map } = this;
    if (!time.shows(this.moment)) this.moment = time.start + time.span / 2;
    for (const panel of this.panels) panel.showView();
    map?.showView();
    if (!this.isLedByMap) map?.fit(time.start, time.start + time.span);
    this.isLedByMap = false;
    map?.showScale();
    Object.assign(byId("slider"), { min: time.start, max: time.start + time.span });
    this.showMoment();
  }

  // Shows a moment that is pointed at, or else the one that was chosen.
  showMoment(time_s = this.moment) {
    for (const each of [...this.panels, this.map]) each?.showMoment(time_s);
    const clock = this.time.clockText(time_s, this.time.span <= 60 ? 11 : 8);
    const [strong, rest] = byId("moment").children;
    strong.textContent = clock;
    rest.textContent = `${time_s.toFixed(this.time.span <= 60 ? 2 : 0)} s from the start`;
    if (this.map && !this.map.positionAt(time_s)) rest.textContent += ", no position";
    byId("slider").value = this.moment;
    byId("slider").setAttribute("aria-valuetext", clock);
  }

  choose(time_s) {
    this.moment = clamp(time_s, ...this.plan.bounds_s);
    if (!this.time.shows(this.moment)) this.time.centre(this.moment);
    this.showMoment();
  }

  point(time_s, isChosen) {
    if (time_s === null) this.showMoment();
    else if (isChosen) this.choose(time_s);
    else this.showMoment(time_s);
  }

  connectPanels() {
    const { time } = this;
    for (const panel of this.panels) {
      followPointer(panel.stage, (x, _, isChosen) => this.point(panel.timeAt(x), isChosen), () => this.showMoment());
      // The wheel alone scrolls the page. A pinch on a trackpad arrives with the Ctrl key.
      panel.stage.addEventListener("wheel", (event) => {
        if (!event.ctrlKey || !hasMouse) return;
        event.preventDefault();
        const pivot = panel.timeAt(event.clientX - panel.stage.getBoundingClientRect().left);
        const factor = Math.exp(clamp(event.deltaY, -40, 40) / 100);
        time.show(pivot - factor * (pivot - time.start), factor * time.span);
      });
    }
  }

  connectMap() {
    const { map, plan } = this;
    const onPoint = (x, y, isChosen) => {
      const time_s = map.timeAt(x, y);
      if (isChosen && time_s !== null) this.isLedByMap = !this.time.shows(time_s);
      this.point(time_s, isChosen);
    };
    followPointer(map.element.querySelector(".plot"), onPoint, () => this.showMoment());
    const actions = { in: () => map.zoom(0.5), out: () => map.zoom(2), fit: () => map.fit(...plan.whole_s) };
    for (const button of document.querySelectorAll("[data-map]")) button.onclick = actions[button.dataset.map];
    onKeys(map.element, {
      "+": actions.in,
      "=": actions.in,
      "-": actions.out,
      ArrowLeft: () => map.move(-1, 0),
      ArrowRight: () => map.move(1, 0),
      ArrowUp: () => map.move(0, 1),
      ArrowDown: () => map.move(0, -1),
    });
    byId("colour").onchange = ({ target }) => {
      const signal = target.value ? this.panels[target.value] : null;
      const scale = map.colourBy(signal);
      const [low, bar, high] = byId("colours").children;
      byId("colours").hidden = !scale;
      if (!scale) return;
      low.textContent = numberText(scale.low);
      high.textContent = `${numberText(scale.high)} ${signal.panel.unit}`;
      bar.style.background = `linear-gradient(to right, ${scale.palette.map(cssColour).join()})`;
    };
  }

  connectControls() {
    const { time, plan } = this;
    const shift = (share) => {
      const before = time.start;
      time.show(before + share * time.span, time.span);
      this.moment += time.start - before;
    };
    const actions = {
      whole: () => time.show(plan.whole_s[0], plan.whole_s[1] - plan.whole_s[0]),
      close: () => time.centre(this.moment, CLOSE_S),
      in: () => time.centre(this.moment, time.span / 3),
      out: () => time.centre(this.moment, time.span * 3),
      earlier: () => shift(-0.75),
      later: () => shift(0.75),
    };
    for (const button of document.querySelectorAll("[data-view]")) button.onclick = actions[button.dataset.view];
    byId("slider").oninput = ({ target }) => this.choose(target.valueAsNumber);
    onKeys(byId("steering"), {
      "+": actions.in,
      "=": actions.in,
      "-": actions.out,
      ArrowLeft: () => this.choose(this.moment - time.span / 100),
      ArrowRight: () => this.choose(this.moment + time.span / 100),
    });
    document.addEventListener("click", ({ target }) => {
      if (!target.matches(".go")) return;
      this.moment = Number(target.dataset.time);
      time.centre(this.moment, Math.min(time.span, 60));
      this.showMoment();
      byId("explorer").scrollIntoView();
      byId("slider").focus({ preventScroll: true });
    });
  }
}

// Bokeh's palettes hold each colour as one number, with its opacity last.
const cssColour = (colour) => `#${colour.toString(16).padStart(8, "0")}`;

function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

// Notes each plot's size for the style of printing, which must have it before the printing starts.
function keepSizesForPaper() {
  const [paperWidthPx, mapHeightPx] = [680, 520];
  const observer = new ResizeObserver((entries) => {
    if (matchMedia("print").matches) return;
    for (const { target, contentRect } of entries) {
      const { width, height } = contentRect;
      target.style.setProperty("--width", `${width}px`);
      target.style.setProperty("--height", `${height}px`);
      target.style.setProperty("--zoom", Math.min(paperWidthPx / width, target.id === "map" ? mapHeightPx / height : 1));
    }
  });
  for (const element of document.querySelectorAll("#map, .stage")) observer.observe(element);
}

let walk = null;

// After the data files, which follow this script.
addEventListener("DOMContentLoaded", async () => {
  try {
    walk = await Walk.open(JSON.parse(byId("plan").textContent));
  } catch (error) {
    byId("waiting").textContent = `The plots cannot be drawn: ${error.message}. Keep all the files of this folder together.`;
    throw error;
  }
  keepSizesForPaper();
  byId("waiting").hidden = true;
  byId("explorer").setAttribute("aria-busy", "false");
});
