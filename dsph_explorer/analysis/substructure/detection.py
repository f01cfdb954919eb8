"""`detect` and `detect_pair`."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.result import CAPTIONS, STATISTICS, Detection
from dsph_explorer.analysis.substructure.spec import TOLERANCE, Centre, PairSpec, Priors, SearchSpec, named_limits
from dsph_explorer.analysis.substructure.stars import Stars
from dsph_explorer.errors import InputError
from dsph_explorer.progress import OnProgress, ignore_progress

__all__ = ["CAPTIONS", "STATISTICS", "Detection", "detect", "detect_pair"]


def detect(
    stars: Stars,
    cut: int = 2,
    seed: int = 0,
    *,
    priors: Priors = None,
    shape: str = "top_hat",
    perspective: bool = False,
    as_published: bool = False,
    engine: str = "fast",
    tolerance: float = TOLERANCE,
    sampler_options: Mapping[str, object] | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Detection:
    """Search a galaxy for one secondary object (Pace et al. 2014, section 2.1).

    The object is weighed against a realistic galaxy, whose velocity gradient, dispersion profile and tails are fitted
    with it.

    Parameters
    ----------
    stars : Catalog or Membership
        A catalogue's stars are weighed as the joint model weighs them. So are those of a method that cuts in
        velocity, which would remove an offset object. Members by the "flag" or "all" method are taken as certain.
    cut : {1, 2}
        The preset priors: 1 for cold objects, 2 for velocity offsets too.
    seed : int
    priors : mapping, optional
        Limits that replace the preset's, such as ``{"radius_pc": (50, 200)}``.
    shape : {"top_hat", "king", "plummer"}
        The object's profile.
    perspective : bool
        Fit the gradient as a free transverse motion, ``v_east_kms`` and ``v_north_kms``.
    as_published : bool
        Use the paper's null, one Gaussian, on a catalogue's flagged members or else all its rows. It mistakes smooth
        features of a galaxy for objects.
    engine : {"fast", "nautilus"}
        nautilus is an independent check that takes many minutes.
    tolerance : float
        The fast engine refines until its 95% error on ln B is below this.
    sampler_options : mapping, optional
        For nautilus, such as ``{"n_live": 500}``.
    on_progress : callable
        Told how the work goes, and after each round of the result so far. It may raise, to stop.

    Returns
    -------
    Detection
    """
    options, recipe = tuple(sorted((sampler_options or {}).items())), search_recipe(as_published)
    spec = SearchSpec(cut, named_limits(priors), shape, perspective, recipe, engine, tolerance, seed, options)
    return spec.run(stars, on_progress)


def detect_pair(
    stars: Stars,
    centres_pc: Sequence[Centre] | None = None,
    box_pc: float | None = None,
    cuts: tuple[int, int] = (1, 2),
    seed: int = 0,
    *,
    priors: Sequence[Priors] = (None, None),
    shape: str = "top_hat",
    perspective: bool = False,
    as_published: bool = False,
    engine: str = "fast",
    tolerance: float = TOLERANCE,
    sampler_options: Mapping[str, object] | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Detection:
    """Fit two objects at once, each in a box (Pace et al. 2014, section 3.2). Its ln B is no test.

    Parameters
    ----------
    stars : Catalog or Membership
    centres_pc : two pairs of float, optional
        The boxes' centres along the major and minor axes. By default the two strongest modes under Cut 2, the one
        nearer the host's velocity first.
    box_pc : float, optional
        Their half-width. By default a sixth of the field's, which is 100 pc in Ursa Minor.
    cuts : pair of {1, 2}
        Each object's preset priors.
    priors : pair of mappings
        For each object, limits that replace its preset's.
    seed, shape, perspective, as_published, engine, tolerance, sampler_options, on_progress
        As for `detect`.

    Returns
    -------
    Detection
        The second object's parameters end in ``_2``, or take ``index=1``.
    """
    if centres_pc is not None and [np.shape(centre) for centre in centres_pc] != [(2,), (2,)]:
        raise InputError("Give two centres, as in centres_pc=[(250, -70), (-240, 230)].")
    if np.shape(cuts) != (2,) or isinstance(priors, Mapping) or len(priors) != 2:
        raise InputError("cuts and priors each need one entry an object, as in cuts=(1, 2).")
    options, recipe = tuple(sorted((sampler_options or {}).items())), search_recipe(as_published)
    search = SearchSpec(2, (), shape, perspective, recipe, engine, tolerance, seed, options)
    centres = None if centres_pc is None else tuple((x, y) for x, y in centres_pc)
    return PairSpec(search, centres, box_pc, tuple(cuts), tuple(map(named_limits, priors))).run(stars, on_progress)
