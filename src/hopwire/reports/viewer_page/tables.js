// The values at the cursors, what drives the selected neuron, and the list of signals.

const MAX_LISTED = 200;

function valueText({ run, unit }, row) {
  return engineering(run.values[row], unit, run.step(run.values[row]));
}

class Values {
  constructor(root, model) {
    Object.assign(this, { model, table: root.querySelector(".values") });
    model.on(["signals", "cursors"], () => this.draw());
  }

  draw() {
    const { model, table } = this, [a, b] = [model.cursors.a, model.cursors.b];
    const times = [model.time[a], model.time[b], model.time[a] - model.time[b]];
    const name = model.run.isTransient ? "time" : "pattern";
    const rows = [this.row(name, [name], [...times.map((time) => model.timeText(time)), ""], "")];
    for (const [signal, colour] of model.shown) {
      const { run, healthy, unit } = signal;
      const step = Math.max(run.step(run.values[a]), run.step(run.values[b]));
      const difference = engineering(run.values[a] - run.values[b], unit, step);
      const texts = [valueText(signal, a), valueText(signal, b), difference];
      texts.push(healthy ? healthyText(healthy, unit, model.time[a]) : NO_VALUE);
      const about = element("span", { className: "quiet" }, signal.about);
      const hide = element("button", { type: "button", ariaLabel: `Hide ${signal.name}` }, "×");
      hide.onclick = () => {
        table.parentNode.focus(); // this button is about to go
        model.hide(signal);
      };
      rows.push(this.row(signal.name, [swatch(colour), signal.name, about], texts, hide));
    }
    table.querySelector(".when-healthy").hidden = !model.showsHealthy;
    table.tBodies[0].replaceChildren(...rows);
  }

  row(name, heading, texts, last) {
    const cells = (this.model.showsHealthy ? texts : texts.slice(0, -1)).concat(last);
    const made = element("tr", {}, element("th", { scope: "row" }, ...heading));
    made.append(...cells.map((content) => element("td", {}, content)));
    made.dataset.signal = name;
    return made;
  }
}

/** The healthy run has its own time steps, so a value between two of them is marked as such. */
function healthyText(waveform, unit, when) {
  const value = waveform.at(when), step = waveform.step(value);
  const isSample = waveform.time[rowBefore(waveform.time, when)] === when;
  if (isSample || Number.isNaN(value)) return engineering(value, unit, step);
  return `≈ ${engineering(value, unit, step, 3)}`;
}

class Drivers {
  constructor(root, model) {
    Object.assign(this, { model, panel: root.querySelector(".neuron"), rows: [] });
    model.on(["signals", "cursors"], () => this.draw());
  }

  build(cell) {
    const { model, panel } = this, { count, designators, ohms, sources, targets } = cell.drivers;
    this.cell = cell;
    this.rows = designators.map((designator, index) => {
      const [current, source, target] =
        [designator, sources[index], targets[index]].map((name) => model.signals.get(name));
      const [volts, amps] = [element("td"), element("td")];
      const from = element("th", { scope: "row" }, this.link(sources[index]));
      const value = ` ${engineering(ohms[index], "Ω", 0, 4)}`;
      const through = element("td", {}, this.link(designator), value);
      const node = element("tr", {}, from, volts, through, amps);
      return { node, volts, amps, current, source, target, ohms: ohms[index] };
    });
    panel.hidden = false;
    panel.querySelector(".neuron-title").textContent = `What drives ${model.nameOf(cell)}`;
    const listed = count > designators.length ? `${designators.length} of ${count}` : count;
    const text = `Weights and biases, strongest first: ${listed}`;
    panel.querySelector(".driver-count").textContent = text;
    panel.querySelector("tbody").replaceChildren(...this.rows.map((row) => row.node));
  }

  /** A button that shows a signal, or only its name if the page does not have it. */
  link(name) {
    const signal = this.model.signals.get(name);
    if (!signal) return name;
    const onclick = () => this.model.toggle(signal);
    return element("button", { type: "button", title: signal.about, onclick }, name);
  }

  draw() {
    const { model } = this, row = model.cursors.a;
    if (model.selected && model.selected !== this.cell) this.build(model.selected);
    for (const driver of this.rows) {
      driver.volts.textContent = driver.source ? valueText(driver.source, row) : NO_VALUE;
      driver.amps.textContent = currentInText(driver, row);
    }
    for (const button of this.panel.querySelectorAll("button")) {
      button.ariaPressed = String(model.shown.has(model.signals.get(button.textContent)));
    }
  }
}

/** The current into the neuron. A resistor's own signal counts the other way. */
function currentInText({ current, source, target, ohms }, row) {
  if (current) {
    const amps = current.run.values[row];
    return engineering(-amps, "A", current.run.step(amps), 4);
  }
  if (!source || !target) return NO_VALUE;
  const [from, to] = [source.run.values[row], target.run.values[row]];
  const step = Math.max(source.run.step(from), target.run.step(to));
  return engineering((from - to) / ohms, "A", step / ohms, 4);
}

class Finder {
  constructor(root, model) {
    this.model = model;
    [this.search, this.found, this.list] =
      [".search", ".found", ".signals"].map((selector) => root.querySelector(selector));
    this.search.oninput = () => this.build();
    this.search.onkeydown = (event) => {
      if (event.key === "Enter" && this.listed.length) model.toggle(this.listed[0]);
      if (event.key === "ArrowDown") this.focus(event, 0);
    };
    root.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.search) return;
      event.preventDefault();
      this.search.focus();
      this.search.select();
    });
    model.on(["signals"], () => this.tick());
    this.build();
  }

  /** The signals that every word fits. The best fit of a name comes first. */
  matches() {
    const { model } = this, query = this.search.value.trim().toLowerCase();
    const tests = query.split(/\s+/).map(wordTest);
    const found = model.run.signals.filter((signal) => {
      const name = signal.name.toLowerCase();
      const about = `${signal.about} ${signal.cell ? model.nameOf(signal.cell) : ""}`.toLowerCase();
      return tests.every((test) => test(name, about));
    });
    const rank = ({ name }) => {
      if (name.toLowerCase() === query) return 0;
      return name.toLowerCase().startsWith(query) ? 1 : 2;
    };
    return found.sort((one, other) => rank(one) - rank(other));
  }

  build() {
    const { model } = this, found = this.matches();
    this.listed = found.slice(0, MAX_LISTED);
    this.boxes = this.listed.map((signal, index) => element("input", {
      type: "checkbox",
      value: signal.name,
      tabIndex: index ? -1 : 0, // the whole list is one stop of the Tab key
      onchange: () => model.toggle(signal),
      onkeydown: (event) => {
        if (event.key === "ArrowDown") this.focus(event, index + 1);
        if (event.key === "ArrowUp") this.focus(event, index - 1);
      },
    }));
    this.list.replaceChildren(...this.listed.map(({ name, unit, about }, index) => {
      const text = unit === "A" ? `current: ${about}` : about;
      const note = element("span", { className: "quiet" }, text);
      return element("label", { title: about }, this.boxes[index], ` ${name}`, note);
    }));
    const [count, total] = [found, model.run.signals].map((all) => all.length.toLocaleString("en"));
    const more = found.length > MAX_LISTED ? `; the first ${MAX_LISTED} are listed` : "";
    this.found.textContent = `${count} of ${total} signals${more}`;
    this.tick();
  }

  focus(event, index) {
    event.preventDefault();
    (index < 0 ? this.search : this.boxes[index])?.focus();
  }

  tick() {
    this.boxes.forEach((box, index) => (box.checked = this.model.shown.has(this.listed[index])));
  }
}

/** A word with * or ? must fit a whole name. Any other may be anywhere, also in a description. */
function wordTest(word) {
  if (!/[*?]/.test(word)) return (name, about) => name.includes(word) || about.includes(word);
  const escaped = word.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const pattern = new RegExp(`^${escaped.replace(/\*+/g, ".*").replace(/\?/g, ".")}$`);
  return (name) => pattern.test(name);
}
