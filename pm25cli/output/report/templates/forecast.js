// What joins the day buttons, the outlook, the map, the charts and the search box.
const rows = (allRows.get("outlook") ?? []).filter(row => row.dataset.station);
const rowOf = new Map(rows.map(row => [+row.dataset.station, row]));
const order = [...(rows.length ? rowOf : forecast.stations).keys()];
const found = () => order.filter(place => {
  const {name, id, city} = forecast.stations[place];
  return matches(`${name} ${id} ${city}`);
});
const buttons = [...document.querySelectorAll(".week button")], charts = document.getElementById("charts");
let chosen = order[0], day = Math.max(0, buttons.findIndex(button => button.dataset.ahead === "1"));

function drawChosen() {
  const height = innerWidth > 760 ? 290 : 230;
  drawChart(document.getElementById("chosen"), forecast.stations[chosen], height);
  buttons.forEach((button, number) => button.ariaPressed = number === day);
  document.getElementById("map-day").textContent = buttons[day]?.firstElementChild.textContent ?? "";
  drawMap(found(), chosen, place => rowOf.get(place)?.cells[day + 1], height + 20, choose);
}

function choose(place) {
  chosen = place;
  drawChosen();
  document.querySelector(".pair").scrollIntoView({behavior: "smooth", block: "nearest"});
}

function drawCharts(places) {
  charts.replaceChildren();
  const cards = places.map(() => add(charts, "section", {class: "card"}));
  places.forEach((place, number) => drawChart(cards[number], forecast.stations[place], 170));
}

const restartCharts = charts && pager(charts, innerWidth > 760 ? 12 : 3, found, drawCharts);
function redraw() {
  const places = found();
  if (places.length && !places.includes(chosen)) chosen = places[0];
  drawChosen();
  restartCharts?.();
}
drawChosen();
document.fonts.ready.then(drawChosen);
search.addEventListener("input", redraw);
buttons.forEach((button, number) => button.onclick = () => { day = number; drawChosen(); });
document.getElementById("outlook")?.addEventListener("click", event => {
  const {station, city} = event.target.closest("tbody tr")?.dataset ?? {};
  if (station) choose(+station);
  if (city) {
    search.value = city;
    search.dispatchEvent(new Event("input"));
  }
});

// Phones resize the window whenever their address bar moves; only a new width matters.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) redraw();
  drawnWidth = innerWidth;
});

// The page may be opened, or left open, long after it was written.
function checkExpiry() {
  if (forecast.expires && Date.now() > Date.parse(forecast.expires)) document.getElementById("expired").hidden = false;
}
checkExpiry();
setInterval(checkExpiry, 60000);
