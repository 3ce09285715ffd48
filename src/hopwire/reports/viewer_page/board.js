// The grid of neurons and the tour, as they are at cursor A.

const MIN_CELL = 13, MAX_CELL = 46, MIN_CELL_WITH_VALUE = 36; // pixels
const GRID_WIDTH = 300, GRID_HEIGHT = 380; // pixels that the cells may take before they shrink
const CHARACTER_WIDTH = 7; // pixels, in the labels of the grid
const MAX_CITY_CHARACTERS = 14;
const AT_ZERO = [240, 244, 248], POSITIVE = [8, 69, 148], NEGATIVE = [179, 88, 6];
const TOUR = { width: 360, height: 240, margin: 22 }; // as in the viewBox of controls.html

class Board {
  constructor(root, model) {
    Object.assign(this, { model, find: (selector) => root.querySelector(selector) });
    this.buttons = new Map();
    this.buildGrid();
    this.buildTour();
    model.on(["signals", "cursors"], () => this.draw());
  }

  buildGrid() {
    const { model } = this, { rows, columns } = model.run, table = this.find(".grid");
    this.size = clamp(Math.floor(GRID_WIDTH / columns.length), MIN_CELL, MAX_CELL);
    const height = clamp(Math.floor(GRID_HEIGHT / rows.length), MIN_CELL, this.size);
    table.style.setProperty("--cell-width", `${this.size}px`);
    table.style.setProperty("--cell-height", `${height}px`);
    const fits = (label) => label.length * CHARACTER_WIDTH <= this.size;
    table.classList.toggle("turned", !columns.every(fits));
    const heading = (label, scope) =>
      element("th", { scope, title: label }, element("span", {}, label));
    const headings = columns.map((label) => heading(label, "col"));
    table.append(element("tr", {}, element("td"), ...headings));
    rows.forEach((label, row) => {
      const cells = columns.map((_, column) => model.cells.get(row * columns.length + column));
      const places = cells.map((cell) => element("td", {}, cell ? this.buildButton(cell) : ""));
      table.append(element("tr", {}, heading(label, "row"), ...places));
    });
    this.tabStop = this.buttons.values().next().value;
    this.tabStop.tabIndex = 0;
  }

  buildButton(cell) {
    const button = element("button", { type: "button", tabIndex: -1 });
    button.dataset.output = cell.output;
    button.classList.toggle("faulty", cell.faulty);
    button.onclick = () => this.model.select(cell);
    button.onkeydown = (event) => this.moveFocus(cell, event);
    button.onfocus = () => { // the whole grid is one stop of the Tab key
      this.tabStop.tabIndex = -1;
      this.tabStop = button;
      button.tabIndex = 0;
    };
    this.buttons.set(cell, button);
    return button;
  }

  moveFocus(cell, event) {
    const { cells, run } = this.model, width = run.columns.length;
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
    if (!Object.hasOwn(move, event.key)) return;
    event.preventDefault();
    const [down, right] = move[event.key], row = Math.floor(cell.neuron / width) + down;
    let column = clamp((cell.neuron % width) + right, 0, width - 1);
    while (column > 0 && !cells.has(row * width + column)) column--; // a layer may be narrower
    this.buttons.get(cells.get(row * width + column))?.focus();
  }

  buildTour() {
    const { cities, rows } = this.model.run, svg = this.find(".tour");
    if (!cities) return svg.remove();
    const add = (tag, attributes) => {
      const made = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
      for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
      return made;
    };
    const [xs, ys] = [0, 1].map((axis) => cities.map((city) => city[axis]));
    const extent = (values) => Math.max(...values) - Math.min(...values) || Number.MIN_VALUE;
    const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
    const { width, height, margin } = TOUR;
    const scale = Math.min((width - 2 * margin) / extent(xs), (height - 2 * margin) / extent(ys));
    const [x0, y0] = [middle(xs), middle(ys)];
    this.points = cities.map(([x, y]) =>
      [width / 2 + ((x - x0) * scale || 0), height / 2 - ((y - y0) * scale || 0)]);
    this.route = add("polygon", {});
    this.points.forEach(([x, y], city) => {
      add("circle", { cx: x, cy: y, r: 3 });
      const letters = [...rows[city]], isLong = letters.length > MAX_CITY_CHARACTERS;
      const anchor = x > width / 2 ? "end" : "start";
      add("text", { x, y: y - 6, "text-anchor": anchor }).textContent =
        isLong ? `${letters.slice(0, MAX_CITY_CHARACTERS - 1).join("")}…` : rows[city];
    });
  }

  draw() {
    const { model } = this, { run } = model, row = model.cursors.a;
    for (const [cell, button] of this.buttons) {
      const signal = model.signals.get(cell.output), volts = signal.run.values[row];
      const share = clamp(volts / cell.fullScale || 0, -1, 1), depth = Math.abs(share);
      const deepest = share < 0 ? NEGATIVE : POSITIVE;
      const colour = AT_ZERO.map((zero, index) => zero + depth * (deepest[index] - zero));
      button.style.background = `rgb(${colour.map(Math.round)})`;
      button.style.color = depth > 0.55 ? "white" : INK;
      if (this.size >= MIN_CELL_WITH_VALUE) button.textContent = engineering(volts, "", 0.01, 3);
      const fault = cell.faulty ? ", has a fault" : "";
      button.title = `${model.nameOf(cell)}: ${cell.output} = ${valueText(signal, row)}${fault}`;
      button.ariaLabel = button.title;
      button.ariaPressed = String(cell === model.selected);
      button.classList.toggle("on-when-healthy", cell.onWhenHealthy && model.showsHealthy);
    }
    const reading = run.readings[run.readingOfRow[row]];
    this.find(".grid-title").textContent = `Outputs at A, ${model.rowText(row)}`;
    this.find(".reading").textContent = reading.text;
    this.find(".grid-key").textContent = this.keyText();
    this.route?.setAttribute("points", reading.tour.map((city) => this.points[city]).join(" "));
  }

  keyText() {
    const { run, showsHealthy } = this.model;
    const across = run.axes[1] ? ` (down) and ${run.axes[1]} (across)` : "";
    const sentences = [`Volts, by ${run.axes[0]}${across}.`];
    if (!run.isTransient) sentences.push("Blue is positive, and brown negative.");
    if (run.cells.some((cell) => cell.faulty)) sentences.push("Red frame: a fault.");
    if (showsHealthy && run.isTransient) sentences.push("Green dot: ends on when healthy.");
    return sentences.join(" ");
  }
}
