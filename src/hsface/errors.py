"""The errors that hsface raises on purpose. Each message is written for the user."""


class HsfaceError(Exception):
    """Input, a setting or a gallery could not be used."""

    status = "error"


class ReadError(HsfaceError):
    """A capture or a dataset could not be read. The message starts with the file's path."""


class IncomparableError(HsfaceError):
    """The method cannot compare the capture's bands with the gallery's."""


class GalleryError(HsfaceError):
    """A gallery could not be opened or changed. It is left as it was."""


class ModelError(HsfaceError):
    """A network or the sample faces could not be had. Unlike a bad file, this stops a batch."""


class NoFaceError(HsfaceError):
    """The capture shows no face."""

    status = "no_face"


class PoorQualityError(NoFaceError):
    """The capture shows a face, but too poorly to enrol or match."""


class SeveralFacesError(HsfaceError):
    """The capture shows more than one face, and nothing says which to take."""

    status = "several_faces"


class NotSkinError(HsfaceError):
    """The face's spectra are not those of skin."""

    status = "not_skin"
