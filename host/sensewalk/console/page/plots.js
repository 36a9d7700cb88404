// The live traces. Bokeh is large, so the buttons do not wait for it.

const HEIGHT_PX = 64;
const isDark = matchMedia("(prefers-color-scheme: dark)");
const plots = new Map(); // by the element that holds each

function load(name) {
  return new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src: `bokeh/${name}`, onload })));
}
load("bokeh.min.js").then(() => load("bokeh-api.min.js"));

export function drawTrace(holder, signal) {
  if (!window.Bokeh?.Plotting) return;
  for (const [element, plot] of plots) {
    if (!element.isConnected || plot.isDark !== isDark.matches) {
      plot.shown.then((view) => view.remove());
      plots.delete(element);
    }
  }
  const data = { x: signal.time_s, y: signal.values.map((value) => value ?? NaN) };
  if (plots.has(holder)) plots.get(holder).source.data = data;
  else plots.set(holder, newPlot(holder, signal, data));
}

function newPlot(holder, signal, data) {
  const colour = (name) => getComputedStyle(holder).getPropertyValue(name).trim();
  const source = new Bokeh.ColumnDataSource({ data });
  const figure = Bokeh.Plotting.figure({
    height: HEIGHT_PX,
    sizing_mode: "stretch_width",
    tools: [],
    toolbar_location: null,
    x_range: [-signal.span_s, 0],
    // A flat signal must look flat, and not have its last digit fill the plot.
    y_range: new Bokeh.DataRange1d({ min_interval: signal.least_range, range_padding: 0.3 }),
    background_fill_color: colour("--page"),
    border_fill_color: colour("--card"),
    outline_line_color: null,
    min_border: 2,
    min_border_left: 44,
  });
  figure.line({ field: "x" }, { field: "y" }, { source, line_color: colour("--good"), line_width: 1.5 });
  figure.xaxis.visible = figure.grid.visible = false;
  Object.assign(figure.yaxis, {
    ticker: new Bokeh.BasicTicker({ desired_num_ticks: 2, num_minor_ticks: 0 }),
    formatter: new Bokeh.BasicTickFormatter({ use_scientific: false }),
    axis_line_color: null,
    major_tick_line_color: null,
    major_label_text_color: colour("--quiet"),
    major_label_text_font_size: "12px",
    major_label_standoff: 0,
  });
  return { source, isDark: isDark.matches, shown: Bokeh.Plotting.show(figure, holder) };
}
