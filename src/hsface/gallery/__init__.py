"""Enrolled people in one private file, and the decision whether a capture shows one of them."""

from hsface.gallery.decision import Candidate, Identification
from hsface.gallery.gallery import Enrolment, Gallery

__all__ = ["Candidate", "Enrolment", "Gallery", "Identification"]
