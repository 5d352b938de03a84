"""Enrolled skin as a reference. It gives an estimate of the lamp and camera, which is then removed from a probe."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from hsface.skin.bands import MIN_BANDS, BandGuess, band_guesses, noise_covariance, usable_bands
from hsface.skin.materials import Materials, materials_at
from hsface.skin.mixture import Likelihoods
from hsface.skin.room import usual_rooms, with_own_room
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import Camera, is_dead

# The share of the variance among people that stays in their mean, since all the enrolled may be of one complexion.
_SHARED_BY_ALL = 0.3
_NOBODY = 0.01  # as a number of people: so few that nothing is known of the lamp
_MAX_OWN_SAMPLES = 5
_PEOPLE_AS_GOOD_AS_WHITE = 5


class Reference:
    """Some people's captures with one camera, under one lamp."""

    def __init__(self, by_person: Mapping[Hashable, Sequence[SkinSample]]) -> None:
        samples = [sample for own in by_person.values() for sample in own]
        self.camera = samples[0].camera
        self._means = {person: _mean_shape([one.values for one in own]) for person, own in by_person.items()}
        self.n_people = len(by_person)
        self.skin = np.mean(list(self._means.values()), axis=0)
        self.variances = np.median([sample.variances for sample in samples], axis=0)
        scenes = [sample.scene.values[0] for sample in samples if sample.scene]
        self.scene = _mean_shape(scenes) if scenes else None
        self._guesses = band_guesses(self.camera, self.skin, self.variances)
        differences = [
            _mean_shape([first.values - second.values]) * (first.variances + second.variances < 1)
            for own in by_person.values()
            for first, second in pairwise(own)
        ]
        self._differences = np.reshape(differences, (-1, self.camera[1]))

    @classmethod
    def of_reflectance(cls, wavelengths: tuple[float, ...]) -> "Reference":
        """For captures that a white reference has already freed of their lamp."""
        return cls({person: [mean_skin(wavelengths)] for person in range(_PEOPLE_AS_GOOD_AS_WHITE)})

    def guesses(self, camera: Camera) -> list[BandGuess]:
        """The guesses at the wavelengths of the bands that this camera shares with the reference's."""
        wavelengths = usable_bands(camera, self.camera).wavelengths
        return [BandGuess.known(wavelengths)] if wavelengths else self._guesses

    def materials(self, camera: Camera) -> Materials:
        """At the likeliest of those guesses."""
        return self.guesses(camera)[0].materials

    def can_check(self, sample: SkinSample) -> bool:
        _, from_probe, from_known = usable_bands(sample.camera, self.camera)
        variances = from_probe @ sample.variances + from_known @ self.variances
        return bool(np.sum(~is_dead(variances)) >= MIN_BANDS)

    def likelihoods(
        self,
        sample: SkinSample,
        person: Hashable = None,
        own: Sequence[SkinSample] = (),
        *,
        backdrop: float = 0,
    ) -> Likelihoods:
        """Of skin and of attacks: a person's if their `own` captures are given, and otherwise anyone's.

        The sample's values may be a stack of spectra. `backdrop` is the size of a smooth error in them.
        """
        _, from_probe, from_known = usable_bands(sample.camera, self.camera)
        noise = noise_covariance(from_probe @ sample.variances)
        known_noise = noise_covariance(from_known @ self.variances)
        n_others, others = self.n_people, self.skin
        if own:
            own = own[-_MAX_OWN_SAMPLES:]
            own_skin = from_known @ _mean_shape([one.values for one in own])
            own_noise = noise_covariance(from_known @ np.mean([one.variances for one in own], axis=0))
            if person in self._means:  # their captures count once: as theirs, and not again for the lamp
                n_others -= 1
                others = self.skin + (self.skin - self._means[person]) / max(n_others, 1)

        terms = []
        for log_prior, materials, error in self.guesses(sample.camera):
            lamp = from_known @ others - materials.skin_mean
            reflectances = np.atleast_2d(sample.values) @ from_probe.T - lamp
            rooms = with_own_room(usual_rooms(materials.wavelengths), self._differences @ from_known.T)
            for weight, room in zip(*rooms, strict=True):
                lamp_error = (materials.skin_covariance + room + known_noise) / max(n_others, _NOBODY)
                lamp_error += _SHARED_BY_ALL * materials.skin_covariance
                if own:
                    mixture = materials.of_person(own_skin - lamp, (room + own_noise) / len(own), lamp_error)
                else:
                    mixture = materials.of_anyone(lamp_error)
                uncertainty = room + noise + error + materials.smooth(backdrop)
                terms.append(log_prior + np.log(weight) + mixture.log_terms(reflectances, uncertainty))
        summed = np.logaddexp.reduce(terms)
        return Likelihoods(summed.reshape(*sample.values.shape[:-1], -1), mixture.kinds)


def mean_skin(wavelengths: tuple[float, ...]) -> SkinSample:
    """The mean of measured skin, as a sample without noise."""
    mean = materials_at(wavelengths).skin_mean
    return SkinSample(wavelengths, mean, np.zeros_like(mean))


def _mean_shape(spectra: Sequence[np.ndarray]) -> np.ndarray:
    mean = np.mean(spectra, axis=0, dtype=float)
    return mean - np.median(mean)
