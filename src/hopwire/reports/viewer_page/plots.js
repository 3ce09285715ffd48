// The waveforms, in plots above one time axis. Plotly reads markup in text, so it gets none of the
// user's: names are in the table of values, and in the tip that navigation.js shows.

const MARGIN = { l: 72, r: 14, t: 18, b: 26 };
const GAP = 16; // pixels between plots
const MIN_PLOT_HEIGHT = 90, MIN_TOTAL_HEIGHT = 440, MAX_TOTAL_HEIGHT = 800;
const WINDOW_SHARE = 0.6; // of its height, for all plots together
const HEADROOM = 0.06; // of a plot's range, above and below
const MAX_OVERVIEW_COLUMNS = 20000; // of all the lines of one plot together, which bounds the delay
const MIN_COLUMNS = 100;

class Plots {
  constructor(root, model) {
    this.model = model;
    this.node = root.querySelector(".plot");
    this.key = root.querySelector(".key");
    model.on(["signals", "view"], () => this.draw());
  }

  /** The plots that have something in them, each with its `overview` and its `shown` signals. */
  arrange() {
    const { model } = this;
    const rest = new Set(model.shown.keys());
    const taken = (belongs) => [...rest].filter((signal) => belongs(signal) && rest.delete(signal));
    const panes = Object.entries(model.run.overviews).map(([title, names]) => {
      const members = new Set(model.named(names));
      const overview = model.showsOverview ? [...members] : [];
      return { title, unit: "V", overview, shown: taken((signal) => members.has(signal)) };
    });
    for (const [title, unit] of [["nodes", "V"], ["currents", "A"]]) {
      panes.push({ title, unit, overview: [], shown: taken((signal) => signal.unit === unit) });
    }
    const energy = model.showsOverview ? model.named([model.run.energy]) : [];
    panes.push({ title: "energy", unit: "", overview: energy, shown: [...rest] });

    const filled = panes.filter((pane) => pane.overview.length + pane.shown.length);
    const drawn = filled.length ? filled : panes.slice(0, 1);
    const total = clamp(WINDOW_SHARE * innerHeight, MIN_TOTAL_HEIGHT, MAX_TOTAL_HEIGHT);
    const height = Math.max(total / drawn.length - GAP, MIN_PLOT_HEIGHT);
    drawn.forEach((pane, index) => Object.assign(pane, { top: index * (height + GAP), height }));
    return drawn;
  }

  draw() {
    const { model } = this;
    if (!this.node.clientWidth) return; // it is hidden, and is drawn again when it has a size
    this.panes = this.arrange();
    this.width = this.node.clientWidth - MARGIN.l - MARGIN.r;
    this.height = this.panes.at(-1).top + this.panes.at(-1).height;
    const layout = this.layout(), traces = [];
    this.panes.forEach((pane, index) => {
      const suffix = index ? index + 1 : "";
      const lines = this.linesOf(pane);
      pane.axis = `yaxis${suffix}`;
      pane.range = model.heights.get(pane.title) ?? this.rangeInView(lines);
      layout[pane.axis] = this.verticalAxis(pane);
      layout.xaxis.anchor = `y${suffix}`;
      traces.push(...lines.map((line) => ({ ...this.trace(line), yaxis: `y${suffix}` })));
    });
    const settings = { displayModeBar: false, showTips: false, doubleClick: false };
    Plotly.react(this.node, traces, layout, { ...settings, showAxisRangeEntryBoxes: false });
    this.drawKey();
  }

  /** The waveforms of a plot in groups that share a style, from the back to the front. */
  linesOf({ overview, shown }) {
    const { model } = this, lines = [];
    const add = (name, signals, which, style) => {
      const waveforms = signals.map((signal) => signal[which]).filter(Boolean);
      const columns = clamp(MAX_OVERVIEW_COLUMNS / waveforms.length, MIN_COLUMNS, this.width);
      if (waveforms.length) lines.push({ name, waveforms, columns, style });
    };
    const addAlike = (colour, width) => {
      const alike = overview.filter((signal) => this.overviewColour(signal) === colour);
      add("overview", alike, "run", { color: colour, width });
    };
    addAlike(OFF, 0.8);
    if (model.showsHealthy) {
      const isTelling = ({ cell }) => !cell || cell.onWhenHealthy || !model.run.isTransient;
      const dashed = { color: HEALTHY, width: 1, dash: "4px,3px" };
      add("healthy overview", overview.filter(isTelling), "healthy", dashed);
    }
    addAlike(ON, 1);
    addAlike(INK, 1.4);
    addAlike(FAULT, 1.4);
    for (const signal of shown) {
      const color = model.shown.get(signal), dashed = { color, width: 1.4, dash: "4px,3px" };
      if (model.showsHealthy) add(`healthy ${signal.name}`, [signal], "healthy", dashed);
      add(signal.name, [signal], "run", { color, width: 2.2 });
    }
    return lines;
  }

  overviewColour({ unit, cell }) {
    if (!unit) return INK;
    if (cell?.faulty) return FAULT;
    return cell?.endsOn || !this.model.run.isTransient ? ON : OFF;
  }

  /** One Plotly trace for a group of waveforms, with a gap after each. */
  trace({ name, waveforms, columns, style }) {
    const { model } = this, { origin } = model, { time } = waveforms[0], x = [], y = [];
    let first = rowBefore(time, model.span[0]);
    if (model.isLogarithmic && time[first] <= origin) first++;
    const last = Math.min(rowBefore(time, model.span[1]) + 1, time.length - 1);
    const columnOfRow = time.map((when) => Math.floor(model.shareOf(when) * columns));
    for (const { values } of waveforms) {
      for (const row of thinned(values, columnOfRow, first, last)) {
        x.push(time[row] - origin);
        y.push(values[row]);
      }
      if (!model.run.isTransient) { // the first and the last patterns get whole steps too
        const start = x.lastIndexOf(null) + 1;
        x.splice(start, 0, time[first] - 0.5);
        y.splice(start, 0, values[first]);
        x.push(time[last] + 0.5);
        y.push(values[last]);
      }
      x.push(null);
      y.push(null);
    }
    const line = { ...style, simplify: false, shape: model.run.isTransient ? "linear" : "hvh" };
    return { type: "scatter", mode: "lines", meta: { name }, x, y, line };
  }

  rangeInView(lines) {
    const [from, to] = this.model.span;
    let low = Infinity, high = -Infinity;
    const include = (value) => {
      if (value < low) low = value;
      if (value > high) high = value;
    };
    for (const waveform of lines.flatMap((line) => line.waveforms)) {
      const { time, values } = waveform;
      for (const end of [from, to]) {
        include(this.model.run.isTransient ? waveform.at(end) : values[nearestRow(time, end)]);
      }
      for (let row = rowBefore(time, from); time[row] <= to; row++) {
        if (time[row] >= from) include(values[row]);
      }
    }
    if (low > high) return [-1, 1];
    const headroom = HEADROOM * (high - low || Math.abs(high) || 1);
    return [low - headroom, high + headroom];
  }

  layout() {
    const { model } = this, { isTransient, settled } = model.run;
    const xaxis = {
      type: model.isLogarithmic ? "log" : "linear",
      range: model.span.map((end) => model.toAxis(end)),
      gridcolor: GRID_LINES,
      zeroline: false,
    };
    if (isTransient) {
      Object.assign(xaxis, { exponentformat: "SI", minexponent: 0, ticksuffix: "s" });
      Object.assign(xaxis, { minorloglabels: "complete", nticks: Math.ceil(this.width / 90) });
    } else if (model.span[1] - model.span[0] < 10) {
      xaxis.dtick = 1;
    }
    const line = { color: INK, width: 1, dash: "dot" }, at = settled - model.origin;
    const mark = { type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line };
    return {
      width: this.node.clientWidth,
      height: this.height + MARGIN.t + MARGIN.b,
      margin: { ...MARGIN, autoexpand: false },
      font: { family: "system-ui, sans-serif", size: 11, color: INK },
      showlegend: false,
      hovermode: false,
      // A finger that drags over the plot must scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      shapes: settled ? [mark] : [],
      xaxis,
    };
  }

  verticalAxis({ title, unit, range, top, height }) {
    const prefixed = { exponentformat: "SI", minexponent: 0, ticksuffix: unit };
    return {
      title: { text: title },
      domain: [Math.max(1 - (top + height) / this.height, 0), 1 - top / this.height],
      range: [...range],
      gridcolor: GRID_LINES,
      zerolinecolor: GRID_LINES,
      showline: true,
      linecolor: OFF,
      ...(unit ? prefixed : {}),
    };
  }

  drawKey() {
    const { run, showsHealthy, origin } = this.model;
    const overview = this.panes.flatMap((pane) => pane.overview);
    const colours = new Set(overview.map((signal) => this.overviewColour(signal)));
    const entries = [
      [colours.has(ON), swatch(ON), run.isTransient ? "ends on" : "the last layer, by pattern"],
      [colours.has(OFF), swatch(OFF), "ends off"],
      [colours.has(FAULT), swatch(FAULT), "has a fault"],
      [showsHealthy, swatch(HEALTHY, "dashed"), "dashed: healthy"],
      [run.settled, swatch(INK, "dotted"), "settled"],
      [origin, `The axis counts from the end of the reset, at ${this.model.timeText(origin)}.`],
    ];
    const applying = entries.filter(([applies]) => applies);
    this.key.replaceChildren(...applying.map(([, ...parts]) => element("span", {}, ...parts)));
  }
}
