/**
 * @typedef {{label: string, unit: Unit, log: boolean}} Axis
 * @typedef {{label: string, values: (number | null)[], dots?: boolean}} Line
 * @typedef {{label: string, from: number, to: number}} Band
 * @typedef {{section: string, x: Axis, y: Axis, at: number[], lines: Line[], marks?: {label: string, at: number}[], bands?: Band[]}} Plot
 */

/**
 * A canvas can't use the style sheet's variables, so it asks for each as it draws.
 * @param {string} name
 */
function themeColor(name) {
  return () => {
    const probe = append(document.body, "span");
    probe.style.color = `var(--${name})`;
    const color = getComputedStyle(probe).color;
    probe.remove();
    return color;
  };
}

/**
 * @param {Axis} axis
 * @returns {uPlot.Axis}
 */
function axisOptions(axis) {
  return {
    stroke: themeColor("faint"),
    grid: { stroke: themeColor("rule"), width: 1, filter: (_, splits) => splits.map((x) => (axis.log && Math.log10(x) % 1 !== 0 ? null : x)) },
    ticks: { show: false },
    values: (_, splits) => splits.map((x) => (x === null ? "" : formatFigure(x, axis.unit))),
    ...(axis.unit === "nines" && { incrs: [1, 2] }),
  };
}

/**
 * @param {uPlot} chart
 * @param {Plot} plot
 */
function drawMarks(chart, plot) {
  const { ctx, bbox } = chart;
  const scale = uPlot.pxRatio;
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = themeColor("faint")();
  ctx.lineWidth = scale;
  ctx.setLineDash([4 * scale, 4 * scale]);
  ctx.font = `${12 * scale}px system-ui, sans-serif`;
  plot.marks?.forEach((mark, i) => {
    const x = chart.valToPos(mark.at, "x", true);
    const onLeft = x > bbox.left + 55 * scale;
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    ctx.textAlign = onLeft ? "right" : "left";
    ctx.fillText(mark.label, x + (onLeft ? -4 : 4) * scale, bbox.top + (12 + 14 * i) * scale);
  });
  ctx.restore();
}

/**
 * Bands that overlap have their labels one beneath another.
 * @param {uPlot} chart
 * @param {Band[]} bands
 */
function drawBands(chart, bands) {
  const { ctx, bbox } = chart;
  const scale = uPlot.pxRatio;
  bands.forEach((band, i) => {
    const left = Math.max(chart.valToPos(band.from, "x", true), bbox.left);
    const right = Math.min(chart.valToPos(band.to, "x", true), bbox.left + bbox.width);
    if (right <= left) return;
    const row = bands.slice(0, i).filter((other) => other.from < band.to && band.from < other.to).length;
    ctx.save();
    ctx.beginPath();
    ctx.rect(left, bbox.top, right - left, bbox.height);
    ctx.clip();
    ctx.fillStyle = themeColor("faint")();
    ctx.font = `${12 * scale}px system-ui, sans-serif`;
    ctx.textAlign = "left";
    ctx.fillText(band.label, left + 4 * scale, bbox.top + (10 + 14 * row) * scale);
    ctx.globalAlpha = 0.15;
    ctx.fill();
    ctx.restore();
  });
}

/**
 * @param {HTMLElement} figure which is in the page, and has its final width
 * @param {Plot} plot
 */
function drawPlot(figure, plot) {
  const overTime = plot.section === "timeline";
  const size = () => ({ width: figure.clientWidth, height: overTime ? 140 : 280 });
  /** @type {(unit: Unit) => uPlot.Series.Value} */
  const value = (unit) => (_, x) => (x === null ? "-" : formatFigure(x, unit));
  /** @type {uPlot.Options} */
  const options = {
    ...size(),
    cursor: overTime ? { sync: { key: "time" }, y: false } : { y: false },
    scales: {
      x: { time: false, distr: plot.x.log ? 3 : 1 },
      y: plot.y.log ? { distr: 3 } : { range: (_, __, most) => [0, 1.1 * most || 1] },
    },
    axes: [{ ...axisOptions(plot.x), size: 28, space: 60 }, { ...axisOptions(plot.y), size: 64 }],
    series: [
      { label: plot.x.label, value: value(plot.x.unit) },
      ...plot.lines.map((line, i) => ({
        label: line.label,
        value: value(plot.y.unit),
        stroke: themeColor(i === 0 ? "first" : "second"),
        width: 2,
        ...(line.dots && { paths: () => null }),
        points: { show: line.dots || plot.at.length <= 20, size: 6, fill: themeColor(i === 0 ? "first" : "second") },
      })),
    ],
    hooks: { draw: [(chart) => drawMarks(chart, plot), (chart) => drawBands(chart, plot.bands ?? [])] },
  };
  const chart = new uPlot(options, [plot.at, ...plot.lines.map((line) => line.values)], figure);
  chart.ctx.canvas.setAttribute("role", "img");
  chart.ctx.canvas.setAttribute("aria-label", plot.y.label);
  new ResizeObserver(() => figure.clientWidth !== chart.width && chart.setSize(size())).observe(figure);
  return chart;
}
