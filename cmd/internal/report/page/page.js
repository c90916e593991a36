// The page reads well without this script, which adds the filter and the node details.
for (const section of document.querySelectorAll(".changes")) {
  const filter = section.querySelector(".filter");
  const changes = [...section.querySelectorAll(".change")].map((element) => ({
    element,
    text: element.textContent.toLowerCase(),
  }));
  const apply = () => {
    const words = filter.querySelector("input").value.toLowerCase().split(/\s+/);
    const action = filter.querySelector("select").value;
    let shown = 0;
    for (const { element, text } of changes) {
      const matches = (!action || element.dataset.action === action) && words.every((word) => text.includes(word));
      element.hidden = !matches;
      shown += matches;
    }
    for (const step of section.querySelectorAll(".step")) {
      step.hidden = !step.querySelector(".change:not([hidden])");
    }
    filter.querySelector("output").textContent = `${shown} of ${changes.length} shown`;
  };
  filter.addEventListener("input", apply);
  filter.hidden = false;
  apply();
}

for (const chart of document.querySelectorAll(".chart")) {
  chart.addEventListener("click", (event) => {
    const node = event.target.closest("button.node");
    const details = chart.querySelector("output");
    details.hidden = !node;
    details.textContent = node ? node.title : "";
  });
}
