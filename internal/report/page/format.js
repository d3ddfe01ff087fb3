/** @typedef {"number" | "ms" | "seconds" | "bytes" | "nines"} Unit */

/** @param {number} x */
function threeDigits(x) {
  return (Math.abs(x) >= 100 ? Math.round(x) : Number(x.toPrecision(3))).toLocaleString("en-US", { maximumFractionDigits: 6 });
}

/**
 * Prints a figure as the terminal does.
 * @param {number} x
 * @param {Unit} unit
 * @returns {string}
 */
function formatFigure(x, unit) {
  switch (unit) {
    case "ms":
      return formatFigure(x / 1e3, "seconds");
    case "seconds":
      if (x === 0) return "0";
      if (Math.abs(x) < 1e-3) return `${threeDigits(x * 1e6)} µs`;
      return Math.abs(x) < 1 ? `${threeDigits(x * 1e3)} ms` : `${threeDigits(x)} s`;
    case "bytes": {
      const power = Math.min(Math.max(Math.floor(Math.log10(Math.abs(x) || 1) / 3), 0), 4);
      return `${threeDigits(x / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
    }
    case "nines":
      return `p${Number((100 - 100 / 10 ** x).toFixed(Math.max(Math.ceil(x) - 1, 0)))}`;
  }
  return threeDigits(x);
}

/**
 * Makes an element. Its text is never read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function append(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  parent.append(element);
  return element;
}
