// A run, and what the user has chosen to see of it. The panels draw themselves from its events.

const MAX_SHOWN_AT_FIRST = 16;
const MIN_SPAN_SHARE = 1e-5; // of the time at its end, so that six digits tell the ends apart

/** Its events are "signals" (what is shown), "view" (the axes) and "cursors". */
class Model extends EventTarget {
  constructor(run, samples) {
    super();
    this.run = run;
    this.time = run.time;
    this.cells = new Map(run.cells.map((cell) => [cell.neuron, cell]));
    this.signals = new Map();
    let offset = 0;
    const waveform = (time, [length, digits, exponent]) =>
      new Waveform(time, samples.subarray(offset, (offset += length)), digits, exponent);
    for (const signal of run.signals) {
      signal.run = waveform(run.time, signal.run);
      signal.healthy &&= waveform(run.healthyTime, signal.healthy);
      signal.cell = this.cells.get(signal.neuron);
      this.signals.set(signal.name, signal);
    }

    this.shown = new Map(); // the colour of each signal that is shown
    this.ofSelected = []; // those that are shown only because their neuron is selected
    this.selected = null;
    this.cursors = { a: this.time.length - 1, b: nearestRow(this.time, run.release) };
    this.isLogarithmic = run.isTransient;
    this.showsOverview = true;
    this.showsHealthy = Boolean(run.healthyTime);
    this.heights = new Map(); // the range of each plot that does not fit itself to the view
    this.span = this.firstSpan();
  }

  /** Load what the first picture needs. */
  async start() {
    const { overviews, cells, energy, probes } = this.run;
    const outputs = cells.map((cell) => cell.output);
    await this.load(this.named([...Object.values(overviews).flat(), ...outputs, energy]));
    if (probes.length) return this.show(this.named(probes.slice(0, MAX_SHOWN_AT_FIRST)));
    const telling = cells.find((cell) => cell.faulty) ?? cells.find((cell) => cell.endsOn);
    return this.select(telling ?? cells.at(-1));
  }

  on(events, listener) {
    for (const name of events) this.addEventListener(name, listener);
  }

  announce(name) {
    this.dispatchEvent(new Event(name));
  }

  /** The signals of these names, but for any that the page had no room for. */
  named(names) {
    return names.map((name) => this.signals.get(name)).filter(Boolean);
  }

  load(signals) {
    return Promise.all(signals.flatMap((signal) => [signal.run.load(), signal.healthy?.load()]));
  }

  // Signals

  async show(signals) {
    await this.load(signals);
    for (const signal of signals) this.addToShown(signal);
    this.announce("signals");
  }

  addToShown(signal) {
    if (this.shown.has(signal)) return;
    const used = new Set(this.shown.values());
    const free = PALETTE.find((colour) => !used.has(colour));
    this.shown.set(signal, free ?? PALETTE[this.shown.size % PALETTE.length]);
  }

  hide(signal) {
    this.shown.delete(signal);
    this.ofSelected = this.ofSelected.filter((other) => other !== signal);
    this.announce("signals");
  }

  toggle(signal) {
    return this.shown.has(signal) ? this.hide(signal) : this.show([signal]);
  }

  /** Show a neuron's nodes in place of the last one's. */
  async select(cell) {
    const { designators, sources, targets } = cell.drivers;
    const own = this.run.signals.filter((signal) => signal.cell === cell && signal.unit === "V");
    const nodes = [...new Set([...this.named([cell.output, cell.state]), ...own])];
    this.wanted = cell;
    await this.load([...nodes, ...this.named([...designators, ...sources, ...targets])]);
    if (this.wanted !== cell) return; // another was clicked meanwhile
    for (const signal of this.ofSelected) this.shown.delete(signal);
    this.selected = cell;
    this.ofSelected = nodes.slice(0, MAX_SHOWN_AT_FIRST).filter((node) => !this.shown.has(node));
    for (const signal of this.ofSelected) this.addToShown(signal);
    this.announce("signals");
  }

  /** A neuron in the user's own labels, such as "city Oslo, position 3". */
  nameOf(cell) {
    const { axes, rows, columns } = this.run;
    const row = Math.floor(cell.neuron / columns.length), column = cell.neuron % columns.length;
    const inRow = `${axes[0]} ${rows[row]}`;
    return axes[1] ? `${inRow}, ${axes[1]} ${columns[column]}` : inRow;
  }

  // Time

  moveCursor(name, row) {
    this.cursors[name] = row;
    this.announce("cursors");
  }

  timeText(time) {
    return engineering(time, this.run.isTransient ? "s" : "");
  }

  /** A row as its time, or as "pattern 3". */
  rowText(row) {
    return `${this.run.isTransient ? "" : "pattern "}${this.timeText(this.time[row])}`;
  }

  /** The time that the axis counts from. A logarithmic one would cramp all that follows a reset. */
  get origin() {
    const { release } = this.run;
    return this.isLogarithmic && release < this.time.at(-1) ? release : 0;
  }

  /** A time as a place on the axis, which is its logarithm if the axis is logarithmic. */
  toAxis(time) {
    return this.isLogarithmic ? Math.log10(time - this.origin) : time;
  }

  fromAxis(place) {
    return this.isLogarithmic ? this.origin + 10 ** place : place;
  }

  /** How far across the view a time is, from 0 to 1. */
  shareOf(time) {
    const [from, to] = this.span.map((end) => this.toAxis(end));
    return (this.toAxis(time) - from) / (to - from);
  }

  timeAt(share) {
    const [from, to] = this.span.map((end) => this.toAxis(end));
    return this.fromAxis(from + share * (to - from));
  }

  wholeSpan() {
    const { time, run } = this;
    if (!run.isTransient) return [time[0] - 0.5, time.at(-1) + 0.5];
    const end = Math.max(time.at(-1), run.healthyTime?.at(-1) ?? 0);
    return [this.isLogarithmic ? time.find((when) => when > this.origin) : 0, end];
  }

  /** The whole run, but for the decades of a logarithmic axis in which nothing happens. */
  firstSpan() {
    const [from, to] = this.wholeSpan();
    return [this.isLogarithmic ? Math.max(from, this.run.firstOfInterest) : from, to];
  }

  /** Show a span of time, as far as it is within the run. Tell whether there is such a span. */
  setSpan(from, to) {
    const [first, last] = this.wholeSpan();
    const span = [Math.max(from, first), Math.min(to, last)];
    const isValid = span[1] - span[0] > MIN_SPAN_SHARE * span[1];
    if (isValid) this.span = span;
    this.announce("view");
    return isValid;
  }

  fit() {
    this.heights.clear();
    this.setSpan(...this.firstSpan());
  }

  /** Zoom around cursor A if that is well within the view, and otherwise around the middle. */
  zoom(factor) {
    const share = this.shareOf(this.time[this.cursors.a]);
    const centre = share > 0.01 && share < 0.99 ? share : 0.5;
    this.setSpan(...[0, 1].map((end) => this.timeAt(centre + (end - centre) / factor)));
  }

  /** Move the view by a share of its width, and stop at the ends of the run. */
  pan(share) {
    const [first, last] = this.wholeSpan().map((end) => this.shareOf(end));
    const move = clamp(share, first, last - 1);
    this.setSpan(this.timeAt(move), this.timeAt(1 + move));
  }

  setLogarithmic(isLogarithmic) {
    const wasFitted = String(this.span) === String(this.firstSpan());
    this.isLogarithmic = isLogarithmic;
    if (wasFitted || !this.setSpan(...this.span)) this.fit();
  }
}
