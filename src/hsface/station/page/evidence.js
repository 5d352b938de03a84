// The panels that show what an answer rests on.

const FACE_PARTS = {
  forehead: /forehead|glabella/,
  temples: /temple/,
  eyes: /eye/,
  nose: /nose/,
  cheeks: /cheek/,
  mouth: /lip|mouth/,
  jaw: /jaw|chin/,
};

const panel = (title, mark, ...children) => el("div.card.stack", el("div.bar", el("h3", title), mark), children);

function comparisonPanel(answer) {
  const { candidates, view } = answer;
  if (!candidates.length) return null;
  const nearest = candidates
    .slice(0, 3)
    .map(({ name }, rank) =>
      el(
        rank ? "figure.lesser" : "figure",
        portrait(view.portraits[rank], `Enrolled portrait of ${name}`),
        el("figcaption", el("strong", name), answer.claim ? "Said to be" : rank ? "Less alike" : "Nearest"),
      ),
    );
  const probe = el(
    "figure",
    picture(view.portrait ?? view.frame, "The face in this capture"),
    el("figcaption", el("strong", answer.frames ? "The best frame" : "This capture"), answer.path),
  );
  const why = el(
    "div.why.stack",
    el("h3", answer.name ? "Why it is a match" : "Why it is not a match"),
    likenessGauge(answer),
    el(
      "p",
      candidates.some(({ name }) => answer.reason.startsWith(name)) ? `${answer.reason}.` : sentence(answer.reason),
    ),
    el("p.quiet", "Likeness is near 0 for strangers.", comparedSentence(answer.details.compared)),
  );
  return el(`div.card.comparison${nearest.length > 1 ? "" : ".pair"}`, probe, nearest, why);
}

function comparedSentence(cues) {
  const words = { texture: "texture", spectra: "skin spectra", network: "the face network" };
  return cues && ` It rests on ${new Intl.ListFormat("en-GB").format(cues.map((cue) => words[cue] ?? cue))}.`;
}

function likenessGauge({ likeness, needed, name }) {
  if (likeness == null || needed == null) return null;
  const x = (value) => 300 * Math.max(value / Math.max(likeness, 1.5 * needed, 1), 0.02);
  const mark = Math.max(x(needed), 40);
  const decimals = [1, 2, 3, 4, 5].find((count) => likeness.toFixed(count) !== needed.toFixed(count)) ?? 6;
  return el(
    `svg.chart.${name ? "good" : "neutral"}`,
    { viewBox: "0 0 300 60", "aria-hidden": true },
    el("text", { y: 12 }, `Likeness ${likeness.toFixed(decimals)}`),
    el("rect.track", { y: 20, width: 300, height: 14, rx: 7 }),
    el("rect.level", { y: 20, width: x(likeness), height: 14, rx: 7 }),
    el("line.mark", { x1: x(needed), x2: x(needed), y1: 16, y2: 42 }),
    el("text", { x: mark, y: 56, "text-anchor": "middle" }, `${needed.toFixed(decimals)} needed`),
  );
}

function coverPanel({ view: { cover, portrait }, details, skin }) {
  if (!cover) return null;
  // Occlusions are found by how they differ from skin, so they mean nothing on a face that is not skin.
  if (skin === "failed")
    return panel("The face", null, el("img.frame", { src: portrait, alt: "The face in this capture" }));
  const isOpen = !cover.worn.length && cover.visible > 0.995;
  const parts = Object.keys(FACE_PARTS).filter((part) =>
    details.covered?.some((region) => FACE_PARTS[part].test(region)),
  );
  const what = cover.worn.length ? `It looks covered by ${cover.worn.join(" and ").replace("mask", "a mask")}. ` : "";
  const where = parts.length ? `: ${parts.join(", ")}` : "";
  return panel(
    "What was covered",
    el("span.quiet", `${percent(cover.visible)} visible`),
    el("img.frame", { src: cover.picture, alt: "The face, with stripes over what was covered" }),
    el(
      "p.quiet",
      isOpen ? "Nothing: the whole face shows." : `${what}The striped parts were not seen as skin${where}.`,
    ),
  );
}

function skinPanel({ skin, view: { spectrum, portrait } }) {
  if (!portrait) return null;
  const marks = { passed: ["good", "Passed"], failed: ["bad", "Failed"], unchecked: ["neutral", "Not checked"] };
  if (spectrum?.departure) return panel("Skin check", badge(...marks[skin]), departureChart(spectrum));
  const legend = `The line is this face${spectrum?.enrolled ? ", and the shaded band is the skin of the enrolled people" : ""}.`;
  return panel(
    "Skin check",
    badge(...marks[skin]),
    spectrum?.values.length > 1 && spectrumChart(spectrum),
    el("p.quiet", spectrum ? legend : "There is no spectrum to check: this is a photograph, or no bare skin shows."),
  );
}

/** A chart over the bands, with values from `low` to `high`. `draw` gets the place of a band's value. */
function bandChart({ nm, values }, [low, high], [name, title], draw) {
  const positions = nm ?? values.map((_, index) => index + 1);
  const [first, last] = [positions[0], positions.at(-1)];
  const x = (position) => 22 + (274 * (position - first)) / (last - first || 1);
  const place = (value, index) => [x(positions[index]), 182 - (178 * (value - low)) / (high - low)];
  const label = (position, anchor, text) => el("text", { x: x(position), y: 200, "text-anchor": anchor }, text);
  return el(
    "svg.chart",
    { viewBox: "0 0 300 206", role: "img", "aria-label": name },
    draw(place),
    el("path.axis", { d: "M22,4V182H296", fill: "none" }),
    label(first, "start", `${Math.round(first)}`),
    label((first + last) / 2, "middle", nm ? "Wavelength, nm" : "Band"),
    label(last, "end", `${Math.round(last)}`),
    el("text", { transform: "translate(12 93) rotate(-90)", "text-anchor": "middle" }, title),
  );
}

const curve = (points) => el("path.curve", { d: `M${points.join("L")}` });
const between = (lower, upper) => el("path.range", { d: `M${[...lower, ...upper.reverse()].join("L")}Z` });

function spectrumChart(spectrum) {
  const { values, enrolled } = spectrum;
  const top = 1.05 * Math.max(...values, ...(enrolled?.[1] ?? []));
  return bandChart(spectrum, [0, top], ["The skin's spectrum", "Relative brightness"], (place) => [
    enrolled && between(enrolled[0].map(place), enrolled[1].map(place)),
    curve(values.map(place)),
  ]);
}

function departureChart(spectrum) {
  const { percent: values, of, from } = spectrum.departure;
  const sizes = values.map(Math.abs);
  const worst = sizes.indexOf(Math.max(...sizes));
  const reach = 1.1 * Math.max(sizes[worst], 20);
  const level = (value, place) => values.map((_, index) => place(value, index));
  const where = spectrum.nm ? `at ${Math.round(spectrum.nm[worst])} nm` : `in band ${worst + 1}`;
  const chart = bandChart(spectrum, [-reach, reach], ["Why it failed", "Difference from skin"], (place) => {
    const [cx, cy] = place(values[worst], worst);
    return [between(level(-5, place), level(5, place)), curve(values.map(place)), el("circle.curve", { cx, cy, r: 5 })];
  });
  const most = `${Math.round(sizes[worst])}% too ${values[worst] > 0 ? "bright" : "dark"} ${where}`;
  return [
    chart,
    el("p.quiet", `The line is ${of} against ${from}: it is ${most}. The shaded band spans 5% either way.`),
  ];
}

function bandsPanel({ view: { bands, frame, about } }) {
  if (!frame) return null;
  const image = el("img.frame", { src: frame, alt: "The whole capture" });
  if (!bands.length) return panel("The capture", null, image, el("p.quiet", about));
  const label = el("span.quiet");
  const slider = el("input", { type: "range", max: bands.length - 1, value: bands.length >> 1, "aria-label": "Band" });
  slider.oninput = () => {
    const { number, nm, is_bad: isBad, picture: source } = bands[slider.value];
    image.src = source;
    image.alt = label.textContent = `Band ${number}${nm ? `, ${nm} nm` : ""}${isBad ? " (bad)" : ""}`;
    slider.setAttribute("aria-valuetext", image.alt);
  };
  slider.oninput();
  return panel("Bands", label, image, slider, el("p.quiet", about));
}

function qualityPanel({ quality }) {
  if (!quality) return null;
  const { eye_distance: eyes, blur, noise, turn, motion, saturation } = quality.measures;
  const measures = {
    "Between the eyes": `${Math.round(eyes)} pixels`,
    Blur: `${blur.toFixed(1)} pixels`,
    Noise: percent(noise),
    Overexposed: percent(saturation),
    "Head turned": `${Math.round(turn)}°`,
    "Head moved": `${Math.round(motion * eyes)} pixels`,
  };
  return panel(
    "Quality",
    badge(...QUALITY[quality.verdict]),
    quality.reasons.map((reason) => note("warn", sentence(reason))),
    el(
      "dl.measures",
      Object.entries(measures).map(([name, value]) => el("div", el("dt.quiet", name), el("dd", value))),
    ),
  );
}

/** What the user can settle so that a capture can be used. `choose` gets the request's fields for it. */
function choicesFor(result, choose, chosenFace = null) {
  const option = (fields, label, source) =>
    el(
      source ? "button.face" : "button",
      { onclick: () => choose(fields), "aria-pressed": fields.face ? fields.face === chosenFace : null },
      source && el("img", { src: source, alt: "" }),
      label,
    );
  if (result.status === "several_faces" && result.problem?.code !== "several_people") {
    const faces = result.view?.faces?.map((source, index) => option({ face: index + 1 }, `Face ${index + 1}`, source));
    const byPlace = ["left", "largest", "right"].map((face) => option({ face }, `The ${face} face`));
    return [el("h3", "Which face is it?"), el("div.choices", faces ?? byPlace)];
  }
  if (result.problem?.code === "several_arrays") {
    const arrays = result.problem.figures.names.map((variable) => option({ variable }, variable));
    return [el("h3", "Which array is the capture?"), el("div.choices", arrays)];
  }
  if (["bands_or_photos", "not_bands"].includes(result.problem?.code)) {
    const kinds = [
      option({ folders: "bands" }, "The bands of one cube"),
      option({ folders: "photos" }, "Separate photographs"),
      option({ folders: "frames" }, "A burst of one person"),
    ];
    return [el("h3", "What are these images?"), el("div.choices", kinds)];
  }
  return null;
}
