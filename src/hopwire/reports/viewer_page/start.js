// Start each viewer of the page when it first comes into view.

let plotlyLoading;

function loadPlotly() {
  plotlyLoading ??= inflateText(document.getElementById("hopwire-plotly")).then((source) => {
    document.head.append(element("script", {}, source));
  });
  return plotlyLoading;
}

async function startViewer(root) {
  const [text] = await Promise.all([inflateText(root.querySelector("script.run")), loadPlotly()]);
  const run = JSON.parse(text);
  const model = new Model(run, fromBase64(root.querySelector("script.samples").textContent));
  await model.start();

  root.replaceChildren(document.getElementById("hopwire-controls").content.cloneNode(true));
  root.querySelector(".headline").textContent = run.headline;
  root.querySelector(".subtitle").textContent = run.subtitle;
  root.querySelector(".faults").textContent = run.faults.join("  ");
  root.querySelector(".notes").textContent = run.notes.join(" ");
  const plots = new Plots(root, model);
  const navigation = new Navigation(root, model, plots);
  for (const Panel of [Board, Values, Drivers, Finder]) new Panel(root, model);

  // An observer also reports the first size, which is when the first picture is drawn.
  let drawnWidth = 0;
  const stage = root.querySelector(".stage");
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (!stage.clientWidth || stage.clientWidth === drawnWidth) return;
    const isFirst = !drawnWidth;
    drawnWidth = stage.clientWidth;
    model.announce("signals");
    if (isFirst) navigation.followDrags();
    root.dataset.ready = "";
  })).observe(stage);
}

function watchViewers() {
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      observer.unobserve(target);
      startViewer(target).catch((error) => {
        target.replaceChildren(`This browser could not show the waveforms: ${error.message}`);
        throw error;
      });
    }
  });
  for (const root of document.querySelectorAll(".hopwire-viewer")) observer.observe(root);
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", watchViewers);
else watchViewers();
