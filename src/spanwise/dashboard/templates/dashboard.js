// A page that someone is working in is not reloaded under their hands.
function refreshIn(seconds) {
  const timer = setTimeout(() => location.reload(), 1000 * seconds);
  const hold = () => {
    clearTimeout(timer);
    document.getElementById("held").hidden = false;
  };
  for (const type of ["pointerdown", "input"]) {
    addEventListener(type, (event) => event.target.closest("form, .plot") && hold(), true);
  }
}

function openLinkedStructure() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked) linked.open = true;
}

function fillSpanByDragging(plot, form) {
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    [form.start.value, form.stop.value] = selection.range.x.map((time) => time.slice(0, 19)).sort();
    form.elements.label.focus({ preventScroll: true });
  });
  form.kind.addEventListener("change", () => (form.elements.label.disabled = form.kind.value === "reference"));
  form.kind.dispatchEvent(new Event("change"));
}

addEventListener("hashchange", openLinkedStructure);
addEventListener("DOMContentLoaded", () => {
  openLinkedStructure();
  // Figures further down are drawn when they come into view, so that the page opens at once.
  const later = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      target.open = true;
      later.unobserve(target);
    }
  });
  document.querySelectorAll("details.later").forEach((section) => later.observe(section));
  const [plot, form] = [document.querySelector("#timeline .plot"), document.getElementById("finding")];
  if (plot && form) fillSpanByDragging(plot, form);
});
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((section) => (section.open = true));
  if (window.Plotly) draw();
});
