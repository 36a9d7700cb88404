// What the signals and the map share. Users' text goes only into a Text glyph or an element's textContent:
// Bokeh's titles, labels and tooltips would read it as TeX or HTML.
"use strict";

const INK = "#1c2430";
const FAULT = "#e69f00";
const LINE_COLOURS = ["#0072b2", "#d55e00", "#009e73", INK]; // Okabe and Ito's
const SYMBOLS = {
  Checkpoint: { marker: "square", colour: INK, size: 9 },
  Mark: { marker: "triangle", colour: "#d55e00", size: 12 },
  "Self-report": { marker: "diamond", colour: "#009e73", size: 13 },
};
const FONT = "sans-serif";
const TEXT_PX = 12;
const LONGEST_LABEL = 28;
const hasMouse = matchMedia("(pointer: fine)").matches;

const field = (name) => ({ field: name });
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const shortened = (text) => (text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text);

// A table for Bokeh, from rows that have these columns.
function columnsOf(rows, ...names) {
  return Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name])]));
}

function emptySource(...names) {
  return new Bokeh.ColumnDataSource({ data: columnsOf([], ...names) });
}

// A table of one row, which holds a whole line or area with its breaks. Bokeh indexes each row for its own
// pointing tools, which is slow with a row for each point of a city.
const asOneShape = ({ x, y }) => ({ x: [x], y: [y] });

// `glyph` is "multi_line" or "patches". Returns the table, to be filled with `asOneShape`.
function addShape(figure, glyph, style) {
  const source = emptySource("x", "y");
  figure[glyph]({ xs: field("x"), ys: field("y"), source, ...style });
  return source;
}

function newFigure(options) {
  return Bokeh.Plotting.figure({
    sizing_mode: "stretch_both",
    toolbar_location: null,
    context_menu: null,
    background_fill_color: null,
    border_fill_color: null,
    outline_line_color: null,
    lod_threshold: null,
    min_border: 0,
    ...options,
  });
}

function onMove(range, callback) {
  range.on_change([range.properties.start, range.properties.end], callback);
}

function addSymbols(figure, events) {
  const rows = events.map((event) => ({ ...SYMBOLS[event.kind], ...event }));
  const source = new Bokeh.ColumnDataSource({ data: columnsOf(rows, "x", "y", "marker", "colour", "size") });
  const style = { marker: field("marker"), size: field("size"), fill_color: field("colour"), line_color: "white" };
  figure.scatter({ x: field("x"), y: field("y"), source, ...style });
}

// Returns the table to fill, with `x`, `y`, `text` and `angle`.
function addLabels(figure, style) {
  const source = emptySource("x", "y", "text", "angle");
  const font = { text_font: FONT, text_font_size: `${TEXT_PX}px`, text_color: INK, text_baseline: "middle" };
  figure.text({ x: field("x"), y: field("y"), text: field("text"), angle: field("angle"), source, ...font, ...style });
  return source;
}

function setLabels(source, labels) {
  source.data = columnsOf(labels.map((label) => ({ angle: 0, ...label })), "x", "y", "text", "angle");
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${TEXT_PX}px ${FONT}`;
const widthOf = (text) => ruler.measureText(text).width;

// Calls `onPoint(x, y, isChosen)` in pixels as a mouse moves, and on a click or tap that is not a drag.
function followPointer(element, onPoint, onLeave) {
  let pressed = null;
  const tell = (event, isChosen) => {
    const box = element.getBoundingClientRect();
    onPoint(event.clientX - box.left, event.clientY - box.top, isChosen);
  };
  element.addEventListener("pointerdown", (event) => (pressed = event), true);
  element.addEventListener("pointermove", (event) => event.pointerType === "mouse" && tell(event, false), true);
  element.addEventListener("pointerleave", onLeave);
  element.addEventListener(
    "pointerup",
    (event) => {
      if (pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 6) tell(event, true);
      pressed = null;
    },
    true,
  );
}

// Runs `work` once before the next frame, however often it is asked for.
function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}
