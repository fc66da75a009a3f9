"use strict";
// A station's chart, drawn only when it is shown, so that a national network opens as fast as a city's.
const forecast = JSON.parse(document.getElementById("forecast").textContent);
const map = document.getElementById("map");

// Names reach the page only here, as text.
function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(tag === "svg" ? map.namespaceURI : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// 1, 2 or 5 times a power of ten, and no less than `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

// Four arrays over forecast.hours, with NaN for gaps.
function seriesOf(station) {
  const bytes = atob(station.series), count = forecast.hours.length, horizon = count - forecast.past - 1;
  const at = place => {
    const tenths = bytes.charCodeAt(2 * place) + 256 * bytes.charCodeAt(2 * place + 1);
    return tenths === 65535 ? NaN : tenths / 10;
  };
  const ahead = part => forecast.hours.map(
    (_, step) => step > forecast.past ? at(count + part * horizon + step - forecast.past - 1) : NaN);
  return {readings: forecast.hours.map((_, step) => at(step)), mean: ahead(0), low: ahead(1), high: ahead(2)};
}

function drawChart(card, station, height) {
  const {readings, mean, low, high} = seriesOf(station), last = forecast.hours.length - 1;
  card.replaceChildren();
  const details = [station.id, station.city].filter(text => text && text !== station.name);
  if (station.borrowed) details.push("forecast from its neighbours");
  add(add(card, "h3", {}, `${station.name} `), "small", {}, details.join(" · "));
  const readout = add(card, "p", {class: "readout"});
  const svg = add(card, "svg", {class: "chart", height, role: "img", "aria-label": `Hourly PM2.5 at ${station.name}`});
  const width = Math.max(svg.clientWidth, 200), left = 30, bottom = height - 30;
  const top = 1.06 * Math.max(10, ...[...readings, ...mean, ...high].filter(Number.isFinite));
  const x = step => left + (width - left) * step / last, y = value => bottom * (1 - Math.min(value / top, 1));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);

  const labelled = Math.ceil(26 / (x(24) - left));
  forecast.days.forEach((day, number) => {
    const from = x(day.start), across = x(forecast.days[number + 1]?.start ?? last) - from;
    const edges = [0, ...day.edges, Infinity].map(y);
    forecast.colours.forEach((fill, band) => edges[band] && add(svg, "rect",
      {x: from, width: Math.max(across - 1, 0), y: edges[band + 1], height: edges[band] - edges[band + 1], fill, opacity: band < 3 ? .35 : .18}));
    if (across < Math.min(22, x(20) - left) || number % labelled) return;
    [day.name, day.date].forEach((text, line) =>
      add(svg, "text", {x: from + across / 2, y: bottom + 14 + 13 * line, "text-anchor": "middle"}, text));
  });
  for (let value = 0, step = roundStep(top * 32 / bottom); y(value) > 6; value += step)
    add(svg, "text", {x: left - 5, y: y(value) + 4, "text-anchor": "end"}, value);

  const point = (value, step) => `${x(step).toFixed(1)},${y(value).toFixed(1)}`;
  const points = values => values.flatMap((value, step) => isNaN(value) ? [] : point(value, step));
  // "h0" leaves a dot where a reading stands alone between gaps.
  const line = values => values.map((value, step) =>
    isNaN(value) ? "" : isNaN(values[step - 1]) ? `M${point(value, step)}h0` : `L${point(value, step)}`).join("");
  add(svg, "polygon", {class: "band", points: [...points(high), ...points(low).reverse()].join(" ")});
  add(svg, "path", {class: "mean", d: line(mean)});
  add(svg, "path", {class: "reading", d: line(readings)});
  add(svg, "path", {class: "issue", d: `M${x(forecast.past)},0V${bottom}`});

  const cursor = add(svg, "path", {class: "cursor"}), whole = Math.round;
  const newest = readings.findLastIndex(Number.isFinite);
  const peak = mean.indexOf(Math.max(...mean.filter(Number.isFinite)));
  svg.onpointerleave = () => {
    cursor.removeAttribute("d");
    const reading = newest < 0 ? "No recent reading." : `Last reading ${whole(readings[newest])} (${forecast.hours[newest]}).`;
    readout.textContent = `${reading} Forecast peak ${whole(mean[peak])} (${forecast.hours[peak]}).`;
  };
  svg.onpointermove = svg.onpointerdown = event => {
    const across = (event.clientX - svg.getBoundingClientRect().left - left) / (width - left);
    const step = Math.max(0, Math.min(last, whole(across * last))), parts = [];
    if (!isNaN(readings[step])) parts.push(`read ${whole(readings[step])}`);
    if (!isNaN(mean[step])) parts.push(`forecast ${whole(mean[step])} (${whole(low[step])}–${whole(high[step])})`);
    readout.textContent = `${forecast.hours[step]}: ${parts.join(", ") || "no reading"}`;
    cursor.setAttribute("d", `M${x(step)},0V${bottom}`);
  };
  svg.onpointerleave();
}
