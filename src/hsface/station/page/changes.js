// The dialogs that correct the gallery. Each sends what it showed, and the station refuses if that has changed.

const idsOf = ({ captures }) => captures.map(({ id }) => id);
const personNamed = async (name) => (name ? (await api(withQuery("people", { name })))[0] : null);

/** Make a change, and return what then shows the person of the capture `next`, or everybody. */
async function change(path, person, fields, next, message) {
  try {
    await api(path, { ...fields, expected_captures: idsOf(person) });
  } catch (error) {
    if (error.status === 409) $("dialog").addEventListener("close", () => reporting(route), { once: true });
    throw error;
  }
  return () => {
    peopleMessage = message;
    history.replaceState(null, "", next ? `#people/${next}` : "#people");
    reporting(route);
  };
}

/** Both faces side by side, with a warning if they differ or the name is new. */
async function bothFaces(person, captures, text, { mayBeNew }) {
  const to = tidyName(text);
  const other = to === person.name ? null : await personNamed(to);
  if (!other) {
    const isNew = mayBeNew && Boolean(to) && to !== person.name;
    return {
      isWarning: isNew,
      view: isNew && note("warn", `Nobody called ${to} is enrolled: this makes a new person.`),
    };
  }
  const { alike } = await api("compare", { captures, name: to });
  const face = (name, id) => el("figure", portrait(id, `Portrait of ${name}`), el("figcaption", name));
  const words =
    alike === null ? "The method cannot tell if these are one person." : "These do not look like one person.";
  const faces = el("div.faces", face(person.name, captures.at(-1)), face(to, idsOf(other).at(-1)));
  return { isEnrolled: true, isWarning: !alike, view: [faces, !alike && note("warn", words)] };
}

function askRename(person) {
  const { name } = person;
  ask({
    title: `Rename ${name}`,
    field: "New name",
    value: name,
    action: "Rename",
    async act(text) {
      const to = tidyName(text);
      if (to !== name && (await personNamed(to)))
        throw new Error("That name is taken. If the two are one person, use Merge.");
      return change("rename", person, { name, to }, idsOf(person)[0], `${name} is now ${to}.`);
    },
  });
}

function askMerge(person) {
  const { name, captures } = person;
  ask({
    title: `Merge ${name} into someone else`,
    text: `For one person under two names. The other name gets the ${plural(captures.length, "capture")}, and this name goes.`,
    field: "The name to keep",
    action: "Merge",
    preview: (text) => bothFaces(person, idsOf(person), text, { mayBeNew: false }),
    act(text, { isEnrolled }) {
      if (!isEnrolled) throw new Error("Give the name of another enrolled person.");
      const fields = { name, to: tidyName(text), merge: true, to_is_enrolled: true };
      return change("rename", person, fields, captures[0].id, `${name} is merged into ${fields.to}.`);
    },
  });
}

function askMove(person, { id }) {
  ask({
    title: `Move capture ${id}`,
    text: "For a capture that was filed under the wrong name. The right one may be new.",
    field: "Who it shows",
    action: "Move",
    preview: (text) => bothFaces(person, [id], text, { mayBeNew: true }),
    act(text, { isEnrolled = false }) {
      const to = tidyName(text);
      if (to === person.name) throw new Error("It is filed under that name already.");
      const next = idsOf(person).find((other) => other !== id) ?? id;
      const fields = { capture: id, to, to_is_enrolled: isEnrolled };
      return change("move", person, fields, next, `Capture ${id} is now filed under ${to}.`);
    },
  });
}

function askRemove(person, capture = null) {
  const { name, captures } = person;
  const what = capture ? `capture ${capture.id} of ${name}` : name;
  const next = capture && idsOf(person).find((other) => other !== capture.id);
  const effect = next
    ? "This erases it from the gallery. Their other captures stay."
    : `This erases their ${plural(captures.length, "capture")} from the gallery, and they will no longer be recognised.`;
  ask({
    title: `Remove ${what}?`,
    text: `${effect} It cannot be undone.${station.logging ? " Whoever is removed is erased from History too." : ""}`,
    action: "Remove",
    danger: true,
    act: () => change("remove", person, { name, capture: capture?.id }, next, `Removed ${what}.`),
  });
}
