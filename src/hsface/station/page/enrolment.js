// One person's enrolment: a name, captures and consent, which are kept together so that they cannot be mixed up.
// Each capture is tried first, and sent again to be stored: the station keeps no upload.

const NO_NAME = "(no name yet)";
const isStorable = ({ result, isForced }) => result.status === "ready" || isForced;

class Enrolment {
  candidates = []; // of {result, files, fields, isForced, isOdd, isSending, row, rowKey}
  #checks = Promise.resolve(); // they run in turn, and enrolling waits for them
  #nChecksWaiting = 0;
  #isSaving = false;
  #hasStoredSome = false; // then the rest are that person's too, and the name stays

  constructor(name = "", onChange = () => {}) {
    this.onChange = onChange;
    this.form = $("enrolment").content.firstElementChild.cloneNode(true);
    this.name = name;
    suggestNames(this.part("name"));
    this.part("name").addEventListener("input", () => (this.part("consent").checked = false));
    whenTyped(this.part("name"), () => this.#nameChanged());
    this.part("discard").onclick = () => this.reset();
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#isSaving) this.#save();
    };
  }

  part = (name) => this.form.querySelector(`[data-part=${name}]`);

  get name() {
    return tidyName(this.part("name").value);
  }

  set name(text) {
    this.part("name").value = text;
    this.part("consent").checked = false;
    this.#nameChanged();
  }

  reset() {
    this.candidates = [];
    this.#hasStoredSome = false;
    this.name = "";
    this.#show();
  }

  /** Queue work that may change the list of captures. */
  inTurn(work) {
    this.#nChecksWaiting += 1;
    this.#checks = this.#checks.then(async () => {
      try {
        await work();
        await this.#compare();
      } catch (error) {
        if (error.name !== "AbortError") fill(this.part("checking"), problem(error));
      }
      this.#nChecksWaiting -= 1;
      this.#show();
      this.#checkUnderThisName();
    });
  }

  /** A dry run, which does not wait for a name. It is repeated once there is one. */
  tryFiles(files, fields, shown = {}) {
    return upload("enroll", files, { ...fields, name: this.name || NO_NAME, dry_run: true, view: true }, shown);
  }

  /** The captures that pressing Enrol would store. */
  get storable() {
    return this.candidates.filter(isStorable);
  }

  add(results, files, fields, checkedAs) {
    this.candidates.push(...results.map((result) => ({ result, files: filesOf(result, files), fields, checkedAs })));
  }

  #tryAgain(candidate, fields) {
    candidate.checkedAs = this.name;
    this.inTurn(async () => {
      if (!this.candidates.includes(candidate)) return;
      candidate.checkedAs = this.name;
      const results = await this.tryFiles(candidate.files, fields);
      if (fields.folders === candidate.fields.folders) {
        // The tick to enrol it all the same holds only while the reason for the refusal stays the same.
        const result = sameCapture(results, candidate.result);
        const isForced = candidate.isForced && result.error === candidate.result.error;
        Object.assign(candidate, { result, fields, isForced });
      } else {
        this.candidates = this.candidates.filter((other) => other !== candidate);
        this.add(results, candidate.files, fields, candidate.checkedAs);
      }
    });
  }

  #checkUnderThisName() {
    for (const candidate of this.candidates) {
      if (candidate.result.view?.frame && candidate.checkedAs !== this.name)
        this.#tryAgain(candidate, candidate.fields);
    }
  }

  async #nameChanged() {
    this.#checkUnderThisName();
    const name = this.name;
    const [known] = name ? await api(withQuery("people", { name })).catch(() => []) : [];
    if (name !== this.name) return;
    fill(this.part("name-note"), known && `Already enrolled, with ${plural(known.captures.length, "capture")}.`);
  }

  async #compare() {
    const compared = this.candidates.filter(({ result }) => result.view?.template).slice(0, 200);
    const templates = compared.map(({ result }) => result.view.template);
    const { odd } = compared.length > 1 ? await api("compare", { templates }) : { odd: [] };
    compared.forEach((candidate, index) => (candidate.isOdd = odd.includes(index)));
  }

  /** A row is made anew only if it has changed, so that a click is not lost while its button is replaced. */
  #show() {
    const list = this.part("captures");
    for (const candidate of this.candidates) {
      const { status, error, finding, warnings } = candidate.result;
      const key = JSON.stringify([
        status,
        error,
        finding?.other,
        finding?.kind,
        warnings,
        candidate.fields,
        candidate.isOdd,
        candidate.isSending,
      ]);
      if (key === candidate.rowKey) continue;
      const row = this.#row(candidate);
      if (candidate.row) candidate.row.replaceWith(row);
      else list.append(row);
      Object.assign(candidate, { row, rowKey: key });
    }
    for (const row of [...list.children]) if (!this.candidates.some((one) => one.row === row)) row.remove();
    const count = this.storable.length;
    this.part("submit").textContent = count ? `Enrol ${plural(count, "capture")}` : "Enrol";
    this.part("name").readOnly = this.#isSaving || this.#hasStoredSome;
    this.part("discard").hidden = !this.#hasStoredSome || this.#isSaving;
    this.form.ariaBusy = this.#isSaving;
    this.onChange();
  }

  #row(candidate) {
    return candidateRow(candidate, {
      choose: (choice) => this.#tryAgain(candidate, { ...candidate.fields, ...choice }),
      force: (isForced) => {
        candidate.isForced = isForced;
        this.#show();
      },
      leaveOut: () => {
        this.candidates = this.candidates.filter((other) => other !== candidate);
        this.#show();
        if (!this.#isSaving) this.inTurn(() => {});
        this.part("submit").focus({ preventScroll: true });
      },
      useName: (name) => this.part("name").readOnly || (this.name = name),
    });
  }

  /** What is still missing, and the control that supplies it. */
  #obstacle() {
    if (!this.name) return ["Enter the person's name.", this.part("name")];
    if (!this.storable.length)
      return ["Add a capture that can be enrolled.", this.form.querySelector("button")];
    if (!this.part("consent").checked) return ["Confirm that the person has agreed.", this.part("consent")];
    return [];
  }

  #warnings = () => JSON.stringify(this.candidates.map(({ result, isOdd }) => [result.finding?.other, Boolean(isOdd)]));

  async #save() {
    const [status, seen] = [this.part("status"), this.#warnings()];
    this.#isSaving = true;
    this.#show();
    this.#checkUnderThisName();
    while (this.#nChecksWaiting) await this.#checks;
    const hasNews = seen !== this.#warnings() && this.candidates.some(({ result, isOdd }) => result.finding || isOdd);
    const [missing, control] = hasNews
      ? ["Look at the warning above first. Then press Enrol again."]
      : this.#obstacle();
    if (missing) {
      fill(status, note("warn", missing));
      control?.focus();
    } else {
      await this.#store(this.storable, status);
    }
    this.#isSaving = false;
    this.#show();
  }

  async #store(chosen, status) {
    const [name, listed, warnings] = [this.name, [...this.candidates], []];
    let [nStored, trouble] = [0, null];
    try {
      for (const [index, candidate] of chosen.entries()) {
        if (!this.candidates.includes(candidate) || !isStorable(candidate)) continue; // left out meanwhile
        if (!this.part("consent").checked) throw new Error("the consent was withdrawn, so the rest were not stored");
        const sent = { ...candidate.fields, name, consent: true, force: candidate.isForced };
        const working = `Storing ${index + 1} of ${chosen.length}…`;
        candidate.isSending = true; // it is too late to leave this one out
        this.#show();
        const sending = upload("enroll", candidate.files, sent, { status, working });
        const result = sameCapture(await sending.finally(() => (candidate.isSending = false)), candidate.result);
        if (result.error) {
          Object.assign(candidate, { result: { ...result, view: candidate.result.view }, isForced: false });
          trouble = new Error("Some captures could not be stored. The list above says why.");
        } else {
          this.candidates = this.candidates.filter((other) => other !== candidate);
          nStored += result.status === "added";
          warnings.push(...result.warnings);
          this.#show();
        }
      }
    } catch (error) {
      trouble = error;
    }
    // Files that were added meanwhile stay, under the same name.
    if (!trouble) this.candidates = this.candidates.filter((candidate) => !listed.includes(candidate));
    this.#hasStoredSome ||= nStored > 0;
    if (!this.candidates.length && !this.#nChecksWaiting) this.reset();
    const done = note("good", el("strong", name), ` is enrolled, with ${plural(nStored, "new capture")}.`);
    fill(
      status,
      nStored > 0 && done,
      warnings.map((text) => note("warn", text)),
      trouble && problem(trouble),
    );
    if (!nStored && !trouble) fill(status, note("neutral", "Nothing new was stored."));
    reporting(loadStation);
  }
}

function candidateRow(candidate, { choose, force, leaveOut, useName }) {
  const { result } = candidate;
  const marks = { ready: QUALITY[result.quality?.verdict ?? "good"], already: ["neutral", "Already enrolled"] };
  const choices = choicesFor(result, choose);
  const tick = el("input", { type: "checkbox", checked: candidate.isForced ? "" : null });
  tick.onchange = () => force(tick.checked);
  const isUnlike = result.problem?.code === "unlike_person";
  const canForce = isUnlike || result.status === "not_skin" || (result.error && result.quality?.verdict === "unusable");
  const mark = marks[result.status] ?? (choices ? ["warn", "Needs a choice"] : ["bad", "Cannot be enrolled"]);
  return el(
    "li",
    picture(result.view?.portrait ?? result.view?.frame),
    el(
      "div.stack",
      el("div.title", el("strong", result.path), badge(...mark)),
      el("p.quiet", result.view?.about),
      choices ?? (result.error && note("bad", explained(result.problem, "Leave it out, or choose another capture."))),
      result.view?.warnings?.map((warning) => note("warn", explained(warning, ""))),
      candidate.isOdd &&
        note("warn", "This does not look like the other captures here. Leave it out if it shows someone else."),
      isUnlike &&
        pairOfFaces(
          [picture(result.view?.portrait, "The face in this capture"), "This capture"],
          [portrait(result.problem.figures.capture, `Enrolled portrait of ${result.name}`), result.name],
        ),
      result.finding?.other && likenessNote(result.finding, useName),
      canForce && el("label.tick", tick, "Enrol it all the same"),
    ),
    !candidate.isSending &&
      el("div.actions", el("button", { onclick: leaveOut, "aria-label": `Leave out ${result.path}` }, "Leave out")),
  );
}

const pairOfFaces = (...faces) =>
  el(
    "div.pair-of-faces",
    faces.map(([face, caption]) => el("figure", face, el("figcaption", caption))),
  );

function likenessNote({ other, other_capture: capture }, useName) {
  const words = el(
    "div",
    el(
      "p",
      "This looks like ",
      el("strong", other),
      ", who is already enrolled. One face under two names matches neither.",
    ),
    el("div.actions", el("button", { onclick: () => useName(other) }, `Enrol as ${other}`)),
  );
  return note("warn", el("div.likeness", portrait(capture, `Enrolled portrait of ${other}`), words));
}
