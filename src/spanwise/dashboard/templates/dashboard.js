// A page that someone is working in is not reloaded under their hands.
function refreshIn(seconds) {
  const timer = setTimeout(() => {
    history.replaceState({ opened: document.querySelectorAll(".later[open]").length, scrollY }, "");
    location.reload();
  }, 1000 * seconds);
  const hold = () => {
    clearTimeout(timer);
    document.getElementById("held").hidden = false;
  };
  for (const type of ["pointerdown", "input"]) {
    addEventListener(type, (event) => event.target.closest("form, .plot, .timeline") && hold(), true);
  }
}

// Plotly takes a second to start, so it waits as text until a figure is wanted.
function drawFigures() {
  const source = document.getElementById("plotly");
  if (source && !window.Plotly) {
    document.head.append(Object.assign(document.createElement("script"), { text: source.textContent }));
  }
  if (window.Plotly) draw();
}

function fillSpanByDragging(timeline, form, zoom) {
  const [field, chosen] = [timeline.querySelector(".field"), timeline.querySelector(".chosen")];
  const [start, stop] = [Number(timeline.dataset.start), Number(timeline.dataset.stop)];
  // Swedish dates read 2025-03-31 14:00:00.
  const clock = (seconds) => new Date(1000 * seconds).toLocaleString("sv-SE", { timeZone: timeline.dataset.zone });
  const share = (event) => {
    const box = field.getBoundingClientRect();
    return Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
  };
  timeline.addEventListener("pointerdown", (press) => {
    if (press.button) return;
    timeline.setPointerCapture(press.pointerId);
    const from = share(press);
    timeline.onpointermove = (move) => {
      const [low, high] = [Math.min(from, share(move)), Math.max(from, share(move))];
      chosen.setAttribute("x", field.x.baseVal.value + low * field.width.baseVal.value);
      chosen.setAttribute("width", (high - low) * field.width.baseVal.value);
      const times = [Math.floor(start + low * (stop - start)), Math.ceil(start + high * (stop - start))];
      [form.start.value, form.stop.value] = times.map(clock);
      const address = new URL(location);
      address.searchParams.set("from", times[0]);
      address.searchParams.set("to", times[1]);
      Object.assign(zoom, { href: address, hidden: false });
    };
  });
  timeline.addEventListener("lostpointercapture", () => (timeline.onpointermove = null));
}

function returnToPlace() {
  if (!history.state?.opened) return;
  [...document.querySelectorAll(".later")].slice(0, history.state.opened).forEach((section) => (section.open = true));
  drawFigures();
  scrollTo(0, history.state.scrollY);
}

function openLinkedStructure() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked) linked.open = true;
}

addEventListener("hashchange", openLinkedStructure);
addEventListener("toggle", ({ target }) => target.querySelector(":scope[open] > .plot") && drawFigures(), true);
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((section) => (section.open = true));
  drawFigures();
});
addEventListener("DOMContentLoaded", () => {
  openLinkedStructure();
  returnToPlace();
  const later = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      target.open = true;
      later.unobserve(target);
    }
  });
  document.querySelectorAll("details.later").forEach((section) => later.observe(section));

  const [timeline, form] = [document.querySelector(".timeline"), document.getElementById("finding")];
  if (!form) return;
  if (timeline) fillSpanByDragging(timeline, form, document.getElementById("zoom"));
  form.kind.addEventListener("change", () => (form.elements.label.disabled = form.kind.value === "reference"));
  form.kind.dispatchEvent(new Event("change"));
});
