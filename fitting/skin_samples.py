"""Log reflectances on the skin model's grid, for skin.py: skin, what is worn on it, and pictures of it.

Skin is the International Skin Spectra Archive's (Lu et al. 2025, CC BY 4.0), continued beyond 700 nm by the most
similar of NIST's spectra (doi:10.6028/jres.122.026). Prints come from randomly drawn inks, and from the patches of
one inkjet printer that Doug Gray measured. Beyond the inks they show their paper or plastic, from the USGS Digital
Spectral Library (Clark et al. 2007). Screens, make-up and hair are modelled, and no measured display is used.
"""

import numpy as np

from fitting.measured_spectra import VISIBLE_NM, issa_faces, issa_site_contrasts, nist_skin
from hsface.skin.materials import GRID_NM
from hsface.skin.model import skin_reflectance
from hsface.skin.room import tube

COLOUR_ERROR = 0.03  # of a print, in each log channel
DRIFT_NM = 1.6  # of the camera's filter, in one capture
MAX_FLARE = 0.015  # as a reflectance: 3 % of a bright scene
MAX_GLOSS = 0.08  # as a reflectance: twice what the surface of skin turns back in even light
FACES_A_PRINTER = 12
EYE = np.exp(-0.5 * ((GRID_NM[:, None] - [590, 545, 450]) / [40, 38, 24]) ** 2)
EYE /= EYE.sum(axis=0)
# What even many inks get wrong: they lack blood's deep violet band, and level off in the far red.
INK_MARK = 0.3 * np.exp(-(((GRID_NM - 435) / 30) ** 4)) - 0.12 * np.clip((GRID_NM - 630) / 70, 0, 1)
INFRARED = np.clip((GRID_NM - 720) / 200, 0, 1)


class Sampler:
    """Each method takes or gives log reflectances of shape (count, grid). `substrates` are linear."""

    def __init__(self, folder, substrates):
        self.folder, self.rng = folder, np.random.default_rng(0)
        self.substrates = np.log(np.maximum(substrates, 0.005))
        contrasts = issa_site_contrasts(folder)
        beyond = contrasts[:, -1:] * (GRID_NM[len(VISIBLE_NM) :] / 700) ** -3.33  # as melanin fades
        self.site_contrasts = np.hstack([contrasts, beyond])

    def measured_skin(self, repeats):
        visible = np.log(issa_faces(self.folder)[1]).repeat(repeats, axis=0)
        nist, edge = np.log(nist_skin(self.folder, GRID_NM)), len(VISIBLE_NM) - 1
        # A person's level and slope in the red say most about how their spectrum goes on.
        red = np.s_[:, edge - 8 : edge + 1]
        nearest = np.linalg.norm(visible[red][:, None] - nist[red], axis=2).argsort(axis=1)[:, :30]
        chosen = nist[nearest[np.arange(len(visible)), self.rng.integers(30, size=len(visible))]]
        # NIST has few dark skins, whose melanin lets go in the infrared.
        darker = (chosen[:, edge] - visible[:, edge])[:, None] * (GRID_NM[edge + 1 :] / 700) ** -3.33
        return np.hstack([visible, chosen[:, edge + 1 :] - darker])

    def modelled_skin(self, count):
        """For what neither archive holds."""
        draws = self.rng.random((6, count, 1))
        return np.log(
            skin_reflectance(
                GRID_NM,
                melanin=0.03 * 17 ** draws[0],
                blood=0.01 * 7 ** draws[1],
                oxygen=0.4 + 0.6 * draws[2],
                water=0.5 + 0.3 * draws[3],
                scattering=1 + 2 * draws[4],
                sheen=0.025 + 0.05 * draws[5],
            )
        )

    def captured(self, spectra):
        """Through a filter that has drifted, with flare."""
        drifted = spectra + self.normal(DRIFT_NM, spectra) * np.gradient(spectra, GRID_NM, axis=1)
        return np.log(np.exp(drifted) + self.uniform(0, MAX_FLARE, spectra))

    def changed(self, skin, size):
        """On another day or at another site: by `size` times a measured contrast, with more or less sheen and water."""
        contrasts = self.rng.choice(self.site_contrasts, len(skin)) * self.normal(size, skin)
        water = (
            np.minimum(skin - skin[:, GRID_NM == 1100], 0) * (GRID_NM > 900) * self.normal(0.1 * size, skin)
        )
        reflectance = np.exp(skin + contrasts + water + self.tint(0.05 * size, skin))
        sheen = np.maximum(self.normal(0.015 * size, skin), -0.3 * reflectance.min(axis=1, keepdims=True))
        return np.log(reflectance + sheen)

    def glossy(self, skin):
        """In the light or in tinted shade, perhaps with stubble, and with what it mirrors of the lamp or a white shirt.

        What is mirrored has not passed through melanin, so the darker the skin, the more it changes the spectrum.
        """
        stubble = self.uniform(0, 1, skin) ** 2
        diffuse = (1 - stubble) * np.exp(skin) + stubble * np.exp(self.under_hair(skin))
        light = self.uniform(0.2, 1, skin) * np.exp(self.tint(0.25, skin))
        return np.log(light * diffuse + self.uniform(0, MAX_GLOSS, skin) * np.exp(self.tint(0.15, skin)))

    def surroundings(self, skin):
        """The mean of what lies beside a face: a wall or cloth, hair, and in a tight crop more of its skin."""
        cloth = self.rng.choice(self.substrates, len(skin))
        wall = self.uniform(-3, -0.3, skin) + self.tint(0.3, skin)
        parts = np.exp([wall, cloth, self.under_hair(skin), skin])
        return np.log(np.einsum("np,pnb->nb", self.rng.dirichlet((1, 0.2, 0.5, 0.3), len(skin)), parts))

    def black_surroundings(self, skin):
        """Black cloth, whose dye clears in the far red, under the offset that a camera has where it is least keen."""
        dye = self.uniform(0, 1.5, skin) * (1 - self.edge(self.uniform(670, 740, skin), 15))
        offset = self.uniform(0, 4, skin) * np.exp(-(GRID_NM - 400) / self.uniform(10, 40, skin))
        return self.uniform(-4.5, -3, skin) + self.tint(0.15, skin) + np.log(np.exp(dye) + offset)

    def made_up(self, skin, most):
        """Up to a share `most` lies under iron oxides in white, or under a tint. Spectacles may cut the violet."""
        yellow = self.uniform(0.1, 0.9, skin) * self.edge(self.uniform(470, 520, skin), 25)
        red = self.uniform(0.1, 0.8, skin) * self.edge(self.uniform(565, 590, skin), 14)
        pigment = self.tint(0.12, skin) - yellow - red
        pigment = np.where(self.uniform(0, 1, skin) < 0.7, pigment, self.tint(0.3, skin))
        pigment += (skin - pigment) @ EYE[:, 1:2] + self.uniform(-0.7, 0.2, skin)
        share = (
            self.uniform(0, most, skin) * np.minimum(700 / GRID_NM, 1) ** 3
        )  # fine pigments clear up beyond red
        lens = np.maximum(self.uniform(-3, 1, skin), 0) * self.edge(self.uniform(395, 420, skin), 6)
        return np.log((1 - share) * np.exp(skin) + share * np.exp(pigment)) - lens

    def under_hair(self, skin):
        """Half or more is hair, from white to black."""
        melanin = 10 ** self.uniform(-1.5, 0.8, skin) * (GRID_NM / 550) ** -self.uniform(2.5, 5, skin)
        hair = self.uniform(0.01, 0.04, skin) + 0.5 * np.exp(-melanin)
        share = self.uniform(0.5, 1, skin)
        return np.log((1 - share) * np.exp(skin) + share * hair)

    def shaded(self, skin):
        """Its dark parts: in shadow, lit by other skin, with stubble or brows, and with more of the flare."""
        hair = self.uniform(0, 1, skin) ** 3 * np.exp(self.under_hair(skin))
        lit = np.exp(self.changed(skin, 1) + self.uniform(0, 0.1, skin) * skin) + 0.5 * hair
        level = (skin - np.log(lit)) @ EYE[:, 1:2] - self.uniform(0.3, 1.1, skin)
        return np.log(lit * np.exp(level) + self.uniform(0, MAX_FLARE / 2, skin))

    def shading_of(self, prints, light, dark):
        """Dark less light, where one printer makes both with the method `prints`."""
        colours = np.log(np.exp(np.stack([light, dark], axis=1).reshape(-1, len(GRID_NM))) @ EYE)
        printed = prints(colours)
        return printed[1::2] - printed[::2]

    def colours_of(self, skin, *, grey=False):
        colours = np.log(np.exp(skin) @ EYE)
        return (colours[:, 1:2] if grey else colours) + self.rng.normal(0, COLOUR_ERROR, colours.shape)

    def modelled_prints(self, colours):
        """As near as random printers come to these colours."""
        groups = np.split(colours, range(FACES_A_PRINTER, len(colours), FACES_A_PRINTER))
        return self.on_substrate(in_colour(np.vstack([self._printed(group) for group in groups]), colours))

    def inkjet_prints(self, colours):
        """From the measured patches that come nearest to these colours. Dyes clear up in the infrared."""
        nm, *patches = np.loadtxt(self.folder / "inkjet.csv", delimiter=",")
        patches = np.log([np.interp(GRID_NM, nm[nm <= 720], patch[nm <= 720]) for patch in patches])
        mixed = self._nearest(patches, colours)
        mixed *= 1 - self.uniform(0, 1, mixed) * np.clip((GRID_NM - 720) / 100, 0, 1)
        return self.on_substrate(in_colour(mixed, colours))

    def faithful_prints(self, skin):
        """Skin itself as far as 700 nm, but for ink's marks."""
        visible = skin[:, np.minimum(np.arange(len(GRID_NM)), len(VISIBLE_NM) - 1)]
        return self.on_substrate(visible + self.uniform(0.9, 1.6, skin) * INK_MARK)

    def toner_prints(self, skin):
        """Carbon black is neutral, so only the paper's tint and its brightener show."""
        brightener = self.uniform(0, 0.15, skin) * self.bump((432, 445), (10, 20), skin)
        brightener -= self.uniform(0, 1, skin) * self.bump((370, 395), (12, 22), skin)
        tint = self.normal(0.15, skin) * np.log(GRID_NM / 550) + self.tint(0.02, skin)
        return self.on_substrate(skin @ EYE[:, 1:2] + tint + (self.uniform(0, 1, skin) < 0.5) * brightener)

    def screens(self, colours, *, lit_by_tubes=False):
        """Three primaries over the lamp that the glass reflects."""
        primaries = self._primaries(colours)
        if lit_by_tubes:
            primaries *= self.rng.choice(tube(GRID_NM, self.rng), (len(colours), 1)) + 1e-4
        light = emitted(primaries, colours) * (GRID_NM / 550) ** -self.uniform(0, 2, colours)
        return np.log(light + np.exp(colours[:, 1:2]) * 10 ** self.uniform(-2, -0.5, colours))

    def colour_filters(self, colours):
        """What an LCD passes of its backlight, which may be of the same kind as the lamp."""
        red = 1 - self.edge(self.uniform(580, 600, colours), self.uniform(3, 8, colours))
        green, blue = self.bump((525, 545), (25, 42), colours), self.bump((445, 465), (22, 38), colours)
        return np.log(
            emitted(np.stack([red, green, blue], axis=1) + self.uniform(0, 0.03, colours)[..., None], colours)
        )

    def on_one_screen(self, first, second):
        """The first less the second, where one screen shows both. Its glass may reflect next to nothing."""
        primaries = self._primaries(first)
        primaries += 10 ** self.uniform(-3, -1.3, first)[..., None] * self._primaries(first, widen=2.5)
        glare = np.exp(self.colours_of(first)[:, 1:2]) * 10 ** self.uniform(-5, -1, first)
        return np.subtract(
            *(np.log(emitted(primaries, self.colours_of(one)) + glare) for one in (first, second))
        )

    def _primaries(self, like, widen=1):
        """From an OLED's narrow ones to an LCD's broad ones."""
        peaks = [((605, 640), (10, 35)), ((520, 550), (14, 42)), ((445, 465), (9, 24))]
        return np.stack([self.bump(centre, widen * np.array(width), like) for centre, width in peaks], axis=1)

    def on_substrate(self, prints):
        """With the infrared bands of a paper or plastic, the more so the less ink there is."""
        bands = self.rng.choice(self.substrates, len(prints))
        return prints + self.uniform(0, 1.2, prints) * INFRARED * (bands - bands[:, GRID_NM == 900])

    def _printed(self, colours):
        def bump(centre, width):
            return self.bump(centre, width, [0])[0]

        uniform = self.rng.uniform
        yellow = bump((415, 450), (32, 50)) + uniform(0, 0.5) * bump((455, 480), (14, 25))
        magenta = bump((540, 570), (14, 26)) + uniform(0.5, 1.2) * bump((505, 535), (18, 36))
        magenta += uniform(0.05, 0.35) * bump((410, 470), (30, 60))
        cyan = bump((600, 635), (26, 45)) + uniform(0.3, 1.1) * bump((660, 720), (25, 55))
        cyan += uniform(0, 0.5) * bump((360, 395), (15, 25))
        black = (GRID_NM / 550) ** uniform(-0.8, 0.2)
        whitening = uniform(0, 0.15) * bump((432, 445), (10, 20)) - uniform(0, 0.7) * bump(
            (370, 395), (12, 22)
        )
        inks = np.array([ink / ink.max() for ink in (cyan, magenta, yellow, black)])
        dot_gain = uniform(1.3, 5)  # Yule and Nielsen's n
        solids = np.exp(-uniform(1.8, 3.5) * inks / dot_gain)
        coloured = self.rng.random((1500, 3, 1)) ** 1.3 * np.array([0.8, 0.95, 0.95])[:, None]
        # Black replaces some of the grey that the three inks make together.
        grey = uniform(0, 1) * coloured.min(axis=1, keepdims=True)
        coverage = np.concatenate([coloured - uniform(0, 1) * grey, grey], axis=1)
        patches = 0.88 * (1 + whitening) * np.prod(1 - coverage * (1 - solids), axis=1) ** dot_gain
        return self._nearest(np.log(patches), colours)

    def _nearest(self, patches, colours):
        """A blend of the patches that come nearest to each colour."""
        distances = np.linalg.norm(colours[:, None] - np.log(np.exp(patches) @ EYE), axis=2)
        nearest = np.argpartition(distances, 5, axis=1)[:, :5]
        weights = self.rng.uniform(0.5, 1, nearest.shape) / (
            np.take_along_axis(distances, nearest, axis=1) + 0.01
        )
        return np.einsum("nk,nkb->nb", weights / weights.sum(axis=1, keepdims=True), patches[nearest])

    def tint(self, size, like):
        """A smooth change of colour."""
        basis = np.exp(-0.5 * ((np.log(GRID_NM) - np.linspace(5.9, 7.5, 16)[:, None]) / 0.1) ** 2)
        return self.rng.normal(0, size, (len(like), len(basis))) @ (basis / np.linalg.norm(basis, axis=0))

    def bump(self, centre, width, like):
        return np.exp(-0.5 * ((GRID_NM - self.uniform(*centre, like)) / self.uniform(*width, like)) ** 2)

    def edge(self, centre, width):
        """One below the centre, and zero above it."""
        return 0.5 - 0.5 * np.tanh((GRID_NM - centre) / (2 * width))

    def uniform(self, low, high, like):
        return self.rng.uniform(low, high, (len(like), 1))

    def normal(self, size, like):
        return self.rng.normal(0, size, (len(like), 1))


def emitted(primaries, colours):
    """The light with which these primaries show these colours."""
    amounts = np.linalg.solve((primaries @ EYE).mT, np.exp(colours)[..., None]).clip(1e-3)
    return (amounts * primaries).sum(axis=1)


def in_colour(spectra, colours):
    """Log spectra bent smoothly to these colours, as a printer's profile would have it."""
    bends = np.array([np.interp(GRID_NM, [450, 545, 600], unit) for unit in np.eye(3)[::-1]])
    for _ in range(2):
        spectra = spectra + (colours - np.log(np.exp(spectra) @ EYE)) @ np.linalg.inv(bends @ EYE) @ bends
    return spectra
