"""Enrolled people in one private file."""

from hsface.decision.answer import Candidate, Identification
from hsface.gallery.audit import Finding
from hsface.gallery.enrolment import Enrolment
from hsface.gallery.gallery import Gallery
from hsface.gallery.records import EnrolledCapture

__all__ = ["Candidate", "EnrolledCapture", "Enrolment", "Finding", "Gallery", "Identification"]
