"""The flag that helps with each problem, by its code. The library's own messages name no flags."""

from hsface.errors import Problem

_HINTS = {
    "bad_option": "see {option}",
    "band_axis_unclear": "give --band-axis 0, 1 or 2",
    "bands_one_by_one": "to search for the best K bands, give --select K",
    "bands_or_photos": "say which with --folders bands|photos|frames",
    "cannot_listen": "--host and --port choose another",
    "enrolled_without_white": "leave --white out, or use hsface rebuild with the white reference of that time",
    "exists": "--overwrite replaces a file",
    "fell_back": "hsface rebuild GALLERY NEW --embedder sface adds one",
    "keeps_portraits": "hsface rebuild with --templates-only",
    "leave_out_bands": "leave --bands out: --subset names bands to try",
    "maybe_photos": "give --folders photos if they are photographs",
    "name_taken": "--merge makes the two one person",
    "needs_tls": "give --cert and --key, or --tls-proxy if a proxy in front provides TLS",
    "no_face_found": "for a capture that is already cropped, use --face cropped",
    "no_network": "give --embedder a network's file",
    "no_skin_reference": "hsface calibrate GALLERY --live PATH, or --white",
    "no_wavelengths": "give --wavelengths if you know them",
    "not_a_log": "give --log another file",
    "not_bands": "give --folders bands if the numbered images are a cube's bands",
    "not_skin_at_enrolment": "--force enrols it all the same",
    "option_left_out": "give {option} to insist",
    "option_misfit": "see {option}",
    "options_reused": "{options}",
    "other_framing": "--face cropped must be given for all captures or none",
    "other_light": "--white takes a white reference",
    "own_method": "name your own with --method package.module:Class",
    "person_in_doubt": "--name gives the person, or --person-level N takes the Nth folder above a capture",
    "reference_gone": "give {option} a reference, or {option} none for captures that are already calibrated",
    "same_face": "if so, join them with rename --merge",
    "several_arrays": "choose one with --variable",
    "several_people": "identify --camera VIDEO answers each in turn",
    "several_faces": "choose with --face largest, left or right",
    "skin_unchecked": "--set skin_check=false goes without the check",
    "sources_gone": "--sources finds files by content",
    "spectral_network": "give --method network",
    "stretched": "correct it with {options} or so",
    "too_few_strangers": "a higher --fmr takes fewer",
    "too_large": "HSFACE_MAX_CAPTURE_MB raises the limit",
    "too_slow": "--time-limit allows longer",
    "unlike_person": "--force enrols it all the same",
    "weak_bands": "hsface calibrate with --live and --attacks",
    "worker_died": "--jobs 1 takes less memory",
}


def with_hints(line: str) -> str:
    """A problem with its hint in brackets. Any other text is returned as it is."""
    if not isinstance(line, Problem) or line.code not in _HINTS:
        return line
    figures = line.figures
    options = " ".join(f"{_flag(name)} {given}".strip() for name, given in figures.get("options", {}).items())
    option = _flag(figures.get("needs") or figures.get("option", ""))
    return f"{line} ({_HINTS[line.code].format(option=option, options=options)})"


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
