// Reads the sliders, runs the agent on a copy of its memory, and draws the result.
const { decide, watched, Memory } = globalThis.agent;
const byId = (id) => document.getElementById(id);
const values = Object.create(null);
let memory, nextMemory, chances, steps;

function show() {
  for (const key of Object.keys(watched)) delete watched[key];
  nextMemory = structuredClone(memory);
  const decision = decide(...[nextMemory, values, chances].filter(Boolean));
  const lines = layout.outputs.map((name) => pair(name, shown(decision[name])));
  byId("decision").replaceChildren(...(lines.length ? lines : [pair("action", layout.actions[decision])]));
  byId("count").textContent = `Step ${steps + 1}`;
  byId("parts").replaceChildren(...layout.parts.map((part, number) => drawPart(part, number, watched)));
}

function goTo(step, remembered) {
  [steps, memory] = [step, remembered];
  chances = layout.chances && Array.from({ length: layout.chances }, Math.random);
  show();
}

function control(tag, name, properties, changed) {
  const made = Object.assign(element(tag, ""), { ariaLabel: name }, properties);
  made.oninput = () => {
    values[name] = made.value === "" ? null : +made.value;
    changed?.(made.value);
    show();
  };
  return made;
}

function controlsFor({ name, low, high, labels }) {
  if (labels.length) {
    const list = control("select", name);
    list.append(...labels.map((label, code) => new Option(label, code)), new Option("(missing)", ""));
    return [list];
  }
  const step = 10 ** Math.floor(Math.log10((high - low) / 100));
  const range = { type: "range", min: low, max: high, step: "any", value: values[name] };
  const box = control("input", name, { type: "number", step: "any", value: values[name] }, (text) => (slider.value = text));
  // Round numbers are easier to read, and the ends stay within reach.
  const slider = control("input", name, range, (text) => {
    const round = +(Math.round(text / step) * step).toPrecision(12);
    box.value = values[name] = [low, high].includes(+text) ? +text : Math.min(Math.max(round, low), high);
  });
  return [box, slider];
}

for (const input of layout.inputs) {
  values[input.name] = input.labels.length ? 0 : +((input.low + input.high) / 2).toPrecision(7);
  if (input.read) byId("inputs").append(element("div", "input", element("span", "", input.name), ...controlsFor(input)));
}
byId("steps").hidden = !layout.remembers && !layout.chances;
byId("step").onclick = () => goTo(steps + 1, nextMemory);
byId("reset").onclick = () => goTo(0, Memory && new Memory());
byId("reset").click();

if (window.frameElement && document.body.scrollHeight) {
  frameElement.style.height = `${Math.min(document.body.scrollHeight + 60, 720)}px`;
}
