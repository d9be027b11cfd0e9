// Draws each part of an agent. `seen(key)` is a value that the part's last decision kept.
const MOST_ROWS = 100;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function shown(value) {
  if (value === undefined) return "";
  return Number.isNaN(value) ? "none" : String(+value.toPrecision(4));
}

const pair = (name, value) => element("div", "pair", element("span", "", name), element("b", "", value));
const note = (text) => element("p", "note", text);
const row = (lit, ...children) => element("div", lit ? "row lit" : "row", ...children);

function bar(text, degree) {
  const number = element("span", "number", Number.isFinite(degree) ? degree.toFixed(2) : "");
  const made = row(degree > 0, number, element("span", "", text));
  made.style.setProperty("--share", `${100 * degree}%`);
  return made;
}

function drawVariable({ name, low, high, output, scales, sets }, seen) {
  const across = (x) => 4 + 192 * x, up = (y) => 62 - 58 * Math.min(y, 1);
  const points = (curve) => curve.map(([x, y]) => `${across(x)},${up(y)}`).join(" ");
  const value = seen(`value ${name}`), place = (value - low) / (high - low);
  const picture = shape("svg", { viewBox: "0 0 200 76", "font-size": 10, role: "img", "aria-label": name });
  const key = element("div", "key");
  sets.forEach(({ name: word, curve }, number) => {
    const colour = layout.colours[number % layout.colours.length];
    const degree = seen(`set ${number} ${name}`) || 0;
    const label = element("span", "", `${word} ${degree.toFixed(2)}`);
    Object.assign(label.style, { color: colour, fontWeight: degree > 0 ? 700 : 400 });
    key.append(label);
    if (!curve.length) return;
    picture.append(shape("polyline", { points: points(curve), stroke: colour, fill: "none" }));
    const isStem = curve.length === 2;
    if (output && !isStem) {
      const implied = curve.map(([x, y]) => [x, scales ? y * degree : Math.min(y, degree)]);
      picture.append(shape("polygon", { points: points([[0, 0], ...implied, [1, 0]]), fill: colour, opacity: 0.35 }));
    } else if (degree > 0) {
      picture.append(shape("circle", { cx: across(isStem ? curve[0][0] : place), cy: up(degree), r: 3, fill: colour }));
    }
  });
  if (place >= 0 && place <= 1) {
    picture.append(shape("polyline", { points: points([[place, 0], [place, 1]]), stroke: "#1c2128", "stroke-dasharray": "3 2" }));
  }
  picture.append(
    shape("text", { x: 4, y: 74, fill: "#57606a" }, shown(low)),
    shape("text", { x: 196, y: 74, fill: "#57606a", "text-anchor": "end" }, shown(high)),
  );
  const hasCurves = sets.some(({ curve }) => curve.length);
  return element("div", "", pair(output ? `${name} (output)` : name, shown(value)), hasCurves ? picture : "", key);
}

function drawModule({ variables, rules }, seen) {
  const pictures = element("div", "variables", ...variables.map((one) => drawVariable(one, seen)));
  const all = rules.map((text, number) => [text, seen(`rule ${number}`)]);
  if (all.length <= MOST_ROWS) return [pictures, ...all.map((one) => bar(...one))];
  const firing = all.filter(([, strength]) => strength > 0).sort((a, b) => b[1] - a[1]);
  const count = note(`${firing.length} of ${all.length} rules fire. The strongest come first.`);
  return [pictures, count, ...firing.slice(0, MOST_ROWS).map((one) => bar(...one))];
}

// A large tree, or one of a forest, opens only along its path.
function drawTrees({ count, trees }, seen) {
  const isOpen = count === 1 && trees[0].length <= MOST_ROWS;
  const reached = (number) => seen(`node ${number}`) !== undefined;
  const drawNode = ({ number, depth, test, answer }) => {
    const made = row(reached(number), element("span", "", test, test && answer ? ": " : "", element("b", "", answer)));
    made.style.marginLeft = `${Math.min(depth, 24) * 1.1}rem`;
    return made;
  };
  return trees.flatMap((nodes, place) => {
    const listed = nodes.filter(({ parent, answer }) => (parent === null ? answer : isOpen || reached(parent)));
    const stopped = reached(nodes[0].number) && !nodes.some(({ number, answer }) => answer && reached(number));
    return [
      count > 1 ? note(`Tree ${place + 1} of ${count}`) : "",
      ...listed.map(drawNode),
      stopped ? note("A value is missing, so the branches below share the decision.") : "",
    ];
  });
}

function drawMachine({ states, transitions }, seen) {
  const time = seen("time");
  return [
    element("div", "states", ...states.map((name, place) => element("span", place === seen("state") ? "lit" : "", name))),
    time === undefined ? "" : note(`Step ${time} in this state.`),
    ...transitions.map((text, place) => row(seen(`transition ${place}`), text)),
  ];
}

const drawBlend = ({ states }, seen) => states.map((name, place) => bar(name, seen(`degree ${place}`)));

function drawNetwork(part, seen, keys) {
  const outputs = keys.filter((key) => key.startsWith("output "));
  return outputs.map((key) => row(false, element("span", "number", seen(key).toFixed(2)), key.replace(/^output \d+ /, "")));
}

const KINDS = {
  module: ["Fuzzy rules", drawModule],
  trees: ["Decision tree", drawTrees],
  machine: ["State machine", drawMachine],
  blend: ["Degrees of the states", drawBlend],
  network: ["Network outputs", drawNetwork],
};

function drawPart(part, number, watched) {
  const [kind, draw] = KINDS[part.kind], prefix = `${number} `;
  const keys = Object.keys(watched).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  const title = element("h2", "", part.title ? `${kind}: ${part.title}` : kind);
  return element("section", keys.length ? "" : "idle", title, ...draw(part, (key) => watched[prefix + key], keys));
}
