// Zoom, pan and the cursors, by toolbar, keyboard and pointer.

const ZOOM_FACTOR = 2, PAN_SHARE = 0.25;
const MAX_CLICK_PIXELS = 4; // a pointer that moves further is dragging

class Navigation {
  constructor(root, model, plots) {
    Object.assign(this, { model, plots, find: (selector) => root.querySelector(selector) });
    this.stage = this.find(".stage");
    this.wireToolbar();
    this.wireKeys();
    this.wirePointer();
    for (const name of ["a", "b"]) {
      const slider = this.find(`.slider-${name}`);
      slider.max = model.time.length - 1;
      slider.oninput = () => model.moveCursor(name, slider.valueAsNumber);
    }
    model.on(["signals", "view", "cursors"], () => this.drawCursors());
    model.on(["signals", "view"], () => this.drawSpan());
  }

  wireToolbar() {
    const { model, find } = this;
    find(".zoom-in").onclick = () => model.zoom(ZOOM_FACTOR);
    find(".zoom-out").onclick = () => model.zoom(1 / ZOOM_FACTOR);
    find(".pan-left").onclick = () => model.pan(-PAN_SHARE);
    find(".pan-right").onclick = () => model.pan(PAN_SHARE);
    find(".fit").onclick = () => model.fit();
    [find(".from"), find(".to")].forEach((field, end) => {
      field.onchange = () => {
        const typed = field.value;
        if (model.setSpan(...model.span.with(end, parseTime(typed)))) return;
        field.value = typed;
        field.ariaInvalid = "true";
        field.title = `Give a value within the run, such as ${model.timeText(model.span[end])}`;
      };
    });

    const logarithmic = find(".logarithmic");
    logarithmic.checked = model.isLogarithmic;
    logarithmic.parentNode.hidden = !model.run.isTransient;
    logarithmic.onchange = () => model.setLogarithmic(logarithmic.checked);
    find(".healthy").parentNode.hidden = !model.run.healthyTime;
    for (const [box, setting] of [[".overview", "showsOverview"], [".healthy", "showsHealthy"]]) {
      find(box).onchange = (event) => {
        model[setting] = event.target.checked;
        model.announce("signals");
      };
    }
  }

  wireKeys() {
    const { model } = this;
    const cursorTimes = () => Object.values(model.cursors).map((row) => model.time[row]);
    const actions = new Map([
      ["+", () => model.zoom(ZOOM_FACTOR)],
      ["=", () => model.zoom(ZOOM_FACTOR)],
      ["-", () => model.zoom(1 / ZOOM_FACTOR)],
      ["arrowleft", () => model.pan(-PAN_SHARE)],
      ["arrowright", () => model.pan(PAN_SHARE)],
      ["arrowup", () => this.magnify(ZOOM_FACTOR)],
      ["arrowdown", () => this.magnify(1 / ZOOM_FACTOR)],
      ["c", () => model.setSpan(Math.min(...cursorTimes()), Math.max(...cursorTimes()))],
      ["0", () => model.fit()],
    ]);
    this.stage.onkeydown = (event) => {
      const action = actions.get(event.key.toLowerCase());
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
  }

  /** Stretch each plot around the value of its first shown signal at cursor A, or around 0. */
  magnify(factor) {
    const { model } = this;
    for (const { title, unit, range, shown } of this.plots.panes) {
      if (!unit) continue;
      const centre = clamp(shown[0]?.run.values[model.cursors.a] || 0, ...range);
      model.heights.set(title, range.map((end) => centre + (end - centre) / factor));
    }
    model.announce("view");
  }

  wirePointer() {
    const { model, stage } = this, tip = this.find(".tip");
    stage.onpointermove = (event) => this.drawTip(tip, event);
    stage.onpointerleave = () => (tip.hidden = true);
    stage.onpointerdown = (down) => {
      // Plotly covers the page while a button is down, so the stage does not see it come up.
      const ended = new AbortController(), { signal } = ended;
      document.addEventListener("pointercancel", () => ended.abort(), { signal });
      document.addEventListener("pointerup", (up) => {
        ended.abort();
        stage.focus({ preventScroll: true });
        const moved = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY);
        const place = this.placeOf(down);
        if (place && moved <= MAX_CLICK_PIXELS && !down.button) {
          model.moveCursor(down.shiftKey ? "b" : "a", place.row);
        }
      }, { signal });
    };
    // For the same reason there is no "dblclick", but a press still knows that it is the second.
    stage.addEventListener("mousedown", (event) => event.detail === 2 && model.fit(), true);
  }

  /** Follow Plotly's own zoom and pan. It can be called only once there is a plot. */
  followDrags() {
    const { model, plots } = this;
    plots.node.on("plotly_relayout", (changes) => {
      const rangeOf = (axis) => [0, 1].map((end) => changes[`${axis}.range[${end}]`]);
      for (const { title, axis, range } of plots.panes) {
        const dragged = rangeOf(axis);
        if (dragged.every((end) => end === undefined)) continue;
        model.heights.set(title, dragged.map((end, index) => end ?? range[index]));
      }
      const span = rangeOf("xaxis").map((end, index) =>
        end === undefined ? model.span[index] : model.fromAxis(end));
      setTimeout(() => model.setSpan(...span)); // once Plotly has finished with the drag
    });
  }

  /** The plot under the pointer, the nearest row, and the value at the pointer's height. */
  placeOf(event) {
    const { model, plots } = this, box = plots.node.getBoundingClientRect();
    const x = event.clientX - box.left, y = event.clientY - box.top;
    const share = (x - MARGIN.l) / plots.width, depth = y - MARGIN.t;
    const pane = plots.panes?.findLast(({ top }) => depth >= top);
    if (!pane || share < 0 || share > 1 || depth > plots.height) return null;
    const [low, high] = pane.range;
    const value = high - ((depth - pane.top) / pane.height) * (high - low);
    return { x, y, share, pane, value, row: nearestRow(model.time, model.timeAt(share)) };
  }

  /** Name the line that is nearest to the pointer, and give its value. */
  drawTip(tip, event) {
    const { model } = this, place = this.placeOf(event);
    const signals = place ? [...place.pane.shown, ...place.pane.overview] : [];
    tip.hidden = !signals.length;
    if (tip.hidden) return;
    const distance = (signal) => Math.abs(signal.run.values[place.row] - place.value);
    const nearest = signals.reduce((best, next) => (distance(next) < distance(best) ? next : best));
    const when = model.rowText(place.row);
    const about = nearest.cell ? model.nameOf(nearest.cell) : nearest.about;
    tip.textContent = `${nearest.name} = ${valueText(nearest, place.row)} at ${when}\n${about}`;
    const onLeft = place.share > 0.5;
    tip.style.left = onLeft ? "" : `${place.x + 12}px`;
    tip.style.right = onLeft ? `${this.stage.clientWidth - place.x + 12}px` : "";
    tip.style.top = `${place.y + 12}px`;
  }

  drawCursors() {
    const { model, plots } = this;
    for (const [name, row] of Object.entries(model.cursors)) {
      const slider = this.find(`.slider-${name}`), line = this.find(`.cursor.${name}`);
      slider.value = row;
      slider.ariaValueText = model.rowText(row);
      const share = model.shareOf(model.time[row]);
      line.hidden = !(share > -1e-9 && share < 1 + 1e-9);
      line.style.left = `${MARGIN.l + share * plots.width}px`;
      line.style.top = `${MARGIN.t}px`;
      line.style.height = `${plots.height}px`;
    }
  }

  drawSpan() {
    [this.find(".from"), this.find(".to")].forEach((field, end) => {
      const value = this.model.timeText(this.model.span[end]);
      Object.assign(field, { value, ariaInvalid: null, title: "" });
    });
  }
}
