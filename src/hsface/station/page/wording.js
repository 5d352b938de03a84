// Answers in plain words.

const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const megabytes = (bytes) => `${Math.max(bytes / 1e6, 0.1).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
const percent = (share) => `${Math.round(100 * share)}%`;
const dateAndTime = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const QUALITY = { good: ["good", "Good"], weak: ["warn", "Weak"], unusable: ["bad", "Unusable"] };

const SAVE_AGAIN = "Save or copy it again, or take a new capture.";
const FACE_THE_CAMERA = "Face the camera, in even light, and try again.";
const LENS_CAP = "It shows nothing. Take off the lens cap, check the lamp, and try again.";
// If fewer strangers than this score so high, it is probably a poor capture of the enrolled person.
const NEAR_MISS_CHANCE = 0.05;
const NEXT_STEPS = {
  unlike_person: "",
  file_missing: "Choose the header (.hdr) and its data file together.",
  band_missing: "Choose the whole folder, once the camera has saved every band.",
  cut_off: "The file is cut off. Wait until the camera has saved it, and choose it again.",
  unknown_kind: "Export the capture in one of those formats, and choose that file.",
  other_bands: "Take a capture with the gallery's camera and its bands.",
  option_misfit: "Choose a capture from the gallery's camera.",
  band_axis_unclear: "Export it as ENVI or TIFF, which say where the bands are.",
  no_face_found: FACE_THE_CAMERA,
  not_a_face: FACE_THE_CAMERA,
  poor_quality: "Then take a new capture.",
  not_skin: "",
  not_skin_at_enrolment: "",
  other_light: "",
  several_people: "Record one person at a time.",
  archive: "",
  lossy_mosaic: "",
  bands_or_photos: "",
  several_arrays: "",
  same_face: "",
};

/** With a capital and a full stop. A file's name, which has a dot or a digit, keeps its own first letter. */
function sentence(text) {
  const start = /^\p{L}+[,:]?( |$)/u.test(text) ? text[0].toUpperCase() : text[0];
  return start + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/** A problem's cause, and what can be done about it here. */
function explained({ code, cause }, otherwise = SAVE_AGAIN) {
  return `${sentence(code === "file_missing" ? "a file is missing" : cause)} ${NEXT_STEPS[code] ?? otherwise}`.trim();
}

/** The tone, a word for the status, a headline and a sentence. */
function outcomeOf(answer) {
  const reason = answer.problem && explained(answer.problem);
  const { seen, used } = answer.frames ?? {};
  const frames = used ? ` It rests on ${used} of ${plural(seen, "frame")}.` : "";
  const outcome = (tone, word, headline, text) => ({ tone, word, headline, text: text + frames });
  switch (answer.status) {
    case "match": {
      const word = answer.skin === "passed" ? "Match" : "Match, skin not checked";
      return outcome("good", word, answer.name, matchSentence(answer));
    }
    case "unknown":
      return outcome("neutral", "No match", noMatchHeadline(answer), noMatchAdvice(answer).text);
    case "not_skin":
      return outcome("bad", "Refused", "Skin check failed", reason);
    case "several_faces":
      if (answer.problem?.code === "several_people") return outcome("warn", "No answer", "Several people", reason);
      return outcome("warn", "No answer", "Several faces", "The capture shows more than one face.");
    case "no_face":
      if (answer.view?.is_blank) return outcome("warn", "No answer", "The capture is blank", LENS_CAP);
      return answer.quality
        ? outcome("warn", "No answer", "Too poor to use", reason)
        : outcome("warn", "No answer", "No face found", reason);
    default:
      return outcome("bad", "No answer", "Cannot be used", reason);
  }
}

function matchSentence({ skin, details }) {
  const seen = details.visible < 0.9 ? `The ${percent(details.visible)} of the face that shows` : "The face";
  const checked =
    skin === "passed" ? ", and its spectrum is that of skin" : ". Its skin was not checked, so it could be a picture";
  return `${seen} matches this person${checked}.`;
}

function noMatchHeadline({ claim, view }) {
  if (view?.is_photograph_among_cubes) return "A photograph cannot match here";
  return claim ? `Not confirmed as ${claim}` : "Not recognised";
}

/** Why it is no match, with the one next step that fits. `mayEnrol` says that enrolling is that step. */
function noMatchAdvice({ unmet, skin, claim, view, stranger_chance: chance }) {
  const worn = view?.cover?.worn ?? [];
  if (view?.is_photograph_among_cubes)
    return { text: "This gallery checks the skin's spectrum, which a photograph lacks. Use the spectral camera." };
  if (unmet === "skin_unchecked")
    return { text: "It looks like someone who is enrolled, but the skin was not checked. Use the spectral camera." };
  if (unmet === "near_equal")
    return { text: "Two enrolled people are about equally alike. If they are one person, merge them under People." };
  if (unmet === "other_person") return { text: "Another enrolled person fits better. Check the name." };
  if (worn.length)
    return { text: `Too little of the face shows. Take off the ${worn.join(" and the ")}, and try again.` };
  if (unmet !== "low_score") {
    const photograph = skin === "unchecked" ? " A photograph cannot match where skin is checked." : "";
    return { text: `It is no match. Try again, facing the camera.${photograph}` };
  }
  if (claim || chance < NEAR_MISS_CHANCE) return { text: `The face is not alike enough. ${FACE_THE_CAMERA}` };
  return { text: "Nobody who is enrolled looks like this. If they are new, enrol them.", mayEnrol: true };
}
