// The stations on a grid of latitude and longitude. cellOf(place) is a station's cell in the outlook, if any.
function drawMap(places, chosen, cellOf, height, choose) {
  map.replaceChildren();
  map.setAttribute("height", height);
  const width = Math.max(map.clientWidth, 200);
  map.setAttribute("viewBox", `0 0 ${width} ${height}`);
  if (!places.length) return;
  const [[south, north], [west, east]] = [0, 1].map(axis => {
    const degrees = places.map(place => forecast.stations[place].at[axis]);
    return [Math.min(...degrees), Math.max(...degrees)];
  });
  const middle = [(south + north) / 2, (west + east) / 2], narrowing = Math.cos(middle[0] * Math.PI / 180);
  const scale = Math.min((width - 80) / ((east - west) * narrowing), (height - 56) / (north - south), 5000);
  const x = longitude => width / 2 + (longitude - middle[1]) * narrowing * scale;
  const y = latitude => height / 2 - (latitude - middle[0]) * scale;

  const step = roundStep(70 / scale / narrowing), reach = Math.ceil(Math.max(width, height) / 140);
  const degrees = (value, sides) => `${+Math.abs(value).toFixed(3)}°${sides[+(value < 0)]}`;
  for (let line = -reach; line <= reach; line++) {
    const [latitude, longitude] = middle.map(value => (Math.round(value / step) + line) * step);
    add(map, "path", {class: "rule", d: `M0,${y(latitude)}H${width}M${x(longitude)},0V${height}`});
    if (y(latitude) > 14 && y(latitude) < height - 16 && Math.abs(latitude) <= 90)
      add(map, "text", {x: 3, y: y(latitude) - 3}, degrees(latitude, "NS"));
    if (x(longitude) > 0 && x(longitude) < width - 48)
      add(map, "text", {x: x(longitude) + 3, y: height - 4}, degrees(longitude, "EW"));
  }

  const r = Math.max(2.5, Math.min(8, 60 / Math.sqrt(places.length)));
  const dots = places.map(place => {
    const {at, name} = forecast.stations[place], cell = cellOf(place);
    return {place, name, cell, cx: x(at[1]), cy: y(at[0]), value: parseFloat(cell?.textContent)};
  });
  // The worst are drawn last, so that they are never hidden.
  for (const {place, name, cell, cx, cy, value} of dots.sort((a, b) => (a.value || 0) - (b.value || 0))) {
    const dot = add(map, "circle", {cx, cy, r, class: cell?.className || "unknown"});
    add(dot, "title", {}, isNaN(value) ? name : `${name}: ${value}`);
    dot.onclick = () => choose(place);
  }
  const mine = dots.filter(dot => dot.place === chosen), few = dots.length <= 30;
  for (const {cx, cy} of mine) add(map, "circle", {cx, cy, r: r + 1, class: "chosen"});
  const taken = few ? dots.map(({cx, cy}) => ({x: cx - r, y: cy - r, width: 2 * r, height: 2 * r})) : [];
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  for (const {name, cx, cy} of new Set([...mine, ...(few ? dots : [])])) {
    const label = add(map, "text", {class: "name", y: cy + 4}, name), length = label.getComputedTextLength();
    const box = [cx + r + 3, cx - r - 3 - length].map(x => ({x, y: cy - 6, width: length, height: 12}))
      .find(box => box.x > 0 && box.x + length < width && !taken.some(other => overlap(box, other)));
    if (box) { label.setAttribute("x", box.x); taken.push(box); } else label.remove();
  }
}
