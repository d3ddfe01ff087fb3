function showReport() {
  /** @type {{plots: Plot[], flames: FlameGraph[]}} */
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

  // Every figure first, since each one's width depends on its neighbours.
  const figures = data.plots.map((plot) => {
    const figure = append(document.getElementById(plot.section) ?? document.body, "figure");
    append(figure, "figcaption", "", plot.y.label);
    return figure;
  });
  const charts = data.plots.map((plot, i) => drawPlot(figures[i], plot));

  const flames = document.getElementById("flames");
  if (flames) new Flames(flames, data.flames);

  const redraw = () => charts.forEach((chart) => chart.redraw(false));
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", redraw);
  document.getElementById("theme")?.addEventListener("click", () => {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
    dataset.theme = isDark ? "light" : "dark";
    redraw();
  });
}

showReport();
