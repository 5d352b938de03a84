"""The findings of an acceptance test."""

from hsface.report.comparison import attacks_table
from hsface.report.findings import Findings, Record, Table, percent, with_interval

_ERRORS = {
    "fnir": "Enrolled people missed (FNIR)",
    "fpir": "Strangers matched (FPIR)",
    "iapar": "Attacks matched (IAPAR)",
}
_PEOPLE = {"fnir": "enrolled people", "fpir": "strangers", "iapar": "people shown in attacks"}


def acceptance_findings(record: Record) -> Findings:
    rows = [
        {
            "Error": _ERRORS[check["figure"]] + (f": {check['kind']}" if check["kind"] else ""),
            "People": str(check["people"]),
            "Captures": f"{check['errors']} of {check['captures']}",
            "Rate and 95 % interval, %": with_interval(check["rate"], check["interval"]),
            "Limit, %": f"{100 * check['limit']:g}",
            "Verdict": check["verdict"],
        }
        for check in record["checks"]
    ]
    title = (
        f"{record['gallery']}: {record['people']} people, {'' if record['calibration'] else 'not '}calibrated, "
        f"at the threshold for an FPIR of {100 * record['fmr']:g} %"
    )
    note = (
        f"{percent(record['failure_to_acquire'])} % of the live captures gave no score. "
        "Such a probe counts as missed, and such a stranger or attack is left out."
    )
    tables = attacks_table([{**record, "label": record["method"]}]), Table.of("acceptance", title, rows, note)
    verdict = record["verdict"]
    reasons = [_reason(check) for check in record["checks"] if check["verdict"] == verdict]
    conclusion = f"Verdict: {verdict}. {' '.join(dict.fromkeys(reasons))}"
    return Findings("Acceptance test", [record], list(filter(None, tables)), conclusion=conclusion)


def _reason(check: Record) -> str:
    """Why the test has the verdict of this check."""
    name = f"The {check['figure'].upper()}" + (f" of {check['kind']}" if check["kind"] else "")
    if check["verdict"] == "pass":
        return "Every rate is shown to be within its limit."
    if check["verdict"] == "fail":
        return f"{name} is shown to be over its limit."
    if check["more_people"] is None:
        return f"{name} is too near its limit for more people to settle it."
    side = "over" if (check["rate"] or 0) > check["limit"] else "within"
    people = f"{check['more_people']:,} more {_PEOPLE[check['figure']]}"
    return f"{name} takes about {people} to be shown {side} its limit."
