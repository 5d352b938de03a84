"""The fields of requests and replies. They check what comes in, and make the OpenAPI description."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hsface.face.locate import FaceChoice
from hsface.gallery import EnrolledCapture


class Fields(BaseModel):
    # A mistyped dry_run or capture must not pass for a missing one.
    model_config = ConfigDict(extra="forbid")


class UploadForm(Fields):
    face: FaceChoice | None = Field(
        None, description="Which of several faces. A number counts from the left."
    )
    folders: Literal["bands", "photos", "frames"] | None = Field(
        None, description="What numbered images are."
    )
    variable: str | None = Field(None, description="The array to take from a file with several.")
    view: bool = Field(False, description="Add images and spectra of each capture, to be looked at.")

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    @classmethod
    def openapi(cls) -> dict[str, Any]:
        """FastAPI does not parse these forms, so it has to be told of them."""
        schema = cls.model_json_schema()
        schema["properties"]["files"] = {
            "type": "array",
            "items": {"type": "string", "format": "binary"},
            "description": "A header with its data, a set of bands, or several captures.",
        }
        schema["required"] = ["files", *schema.get("required", [])]
        return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


class ProbeForm(UploadForm):
    fmr: float | None = Field(None, gt=0, lt=1, description="The share of strangers that may match.")


class IdentifyForm(ProbeForm):
    top: int = Field(5, ge=1, description="How many candidates to list.")


class VerifyForm(ProbeForm):
    name: str = Field(description="Who the captures are said to show.")


class EnrolForm(UploadForm):
    name: str = Field(description="Who the captures show.")
    consent: bool | None = Field(
        None, description="That the person consented, which the gallery records. False is refused."
    )
    dry_run: bool = Field(False, description="Say what would become of each capture, and store nothing.")
    force: bool = Field(False, description="Enrol a face that is poor, not skin, or unlike its person's.")


class Change(Fields):
    """Optional preconditions, with which a page that is out of date changes nothing."""

    expected_captures: list[int] | None = Field(None, description="Refuse unless the person has just these.")
    to_is_enrolled: bool | None = Field(
        None, description="Refuse unless the other name is, or is not, enrolled."
    )


class Comparing(Fields):
    templates: list[str] = Field(
        [], max_length=1000, description="From the views of dry runs: which are odd?"
    )
    names: list[str] = Field([], description="One for each template: which two names share a face?")
    captures: list[int] = Field([], description="Enrolled captures: are they like those of `name`?")
    name: str = ""


class Rename(Change):
    name: str
    to: str
    merge: bool = Field(False, description="The new name may be enrolled, and gets the captures.")


class Move(Change):
    capture: int
    to: str


class Remove(Change):
    name: str
    capture: int | None = Field(None, description="Erase only this capture.")


@dataclass(frozen=True)
class Person:
    name: str
    captures: list[EnrolledCapture]
