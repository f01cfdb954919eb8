"""Which gravity the stars prefer, when each must do with stars that weigh what old stars can."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from dsph_explorer.analysis.mass.building import AnisotropyChoice, BetaPrimeChoice, GravityChoice, TracerChoice
from dsph_explorer.analysis.mass.spec import JeansSpec, Priors, require_members
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.errors import InputError
from dsph_explorer.identity import Spec
from dsph_explorer.inference.posterior import evidence_in_words
from dsph_explorer.models.anisotropy import FlexibleAnisotropy
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import Limits
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.summary import Summarised

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.spec import Photometry

# Old stars have a V-band M/L of 1 to 3. The limits allow a third more either way for the error on a dwarf's luminosity.
OLD_STARS = (0.75, 4.0)
# Moderate evidence on Trotta's scale.
DECISIVE_LN = 2.5
MASS_TO_LIGHT = "stars.mass_to_light"


def _kind(spec: JeansSpec) -> type:
    return spec.gravity if isinstance(spec.gravity, type) else type(spec.gravity)


@dataclass(frozen=True, eq=False, repr=False)
class GravityComparison(Summarised):
    """Star-by-star fits of several gravities to the same members.

    Attributes
    ----------
    spec : ComparisonSpec
    fits : dict of str to PosteriorFit
        By the gravity's key. In MOND the stars' M/L is within the spec's `old_stars`.
    free_fits : dict of str to PosteriorFit
        The MOND fits again with a free M/L, as in Serra et al. They show what MOND needs, and are not ranked.
    """

    spec: "ComparisonSpec"
    fits: dict[str, PosteriorFit]
    free_fits: dict[str, PosteriorFit]

    @property
    def members(self) -> Membership:
        """The stars that were fitted."""
        return next(iter(self.fits.values())).members

    @property
    def ln_bayes(self) -> dict[str, float]:
        """Each gravity against the likeliest, so 0 or less. They depend on the priors."""
        best = max(fit.ln_evidence for fit in self.fits.values())
        return {key: fit.ln_evidence - best for key, fit in self.fits.items()}

    @property
    def disfavoured(self) -> tuple[str, ...]:
        """The keys of the gravities that trail the likeliest both in evidence and at their best fit.

        A model with fewer free parameters leads in evidence by an amount that the width of the others' priors sets. So
        a gravity that fits the stars as well is not counted out for that alone.
        """
        best = {key: float(fit.posterior.ln_likelihood.max()) for key, fit in self.fits.items()}
        leader = max(self.ln_bayes, key=self.ln_bayes.__getitem__)
        return tuple(key for key, ln_b in self.ln_bayes.items() if max(ln_b, best[key] - best[leader]) < -DECISIVE_LN)

    @property
    def verdict(self) -> str:
        """One sentence, which names a winner only if every other gravity is `disfavoured`."""
        labels = {key: fit.space.gravity.label for key, fit in self.fits.items()}
        behind = [labels.pop(key) for key in self.disfavoured]
        if not behind:
            return "No verdict: these stars cannot tell the models apart."
        if len(labels) == 1:
            return f"{next(iter(labels.values()))} is preferred."
        verb = "is" if len(behind) == 1 else "are"
        return f"{' and '.join(behind)} {verb} disfavoured; no verdict between {' and '.join(labels.values())}."

    def needed_mass_to_light(self, key: str) -> str:
        """The stellar M/L that a MOND fit needs when that is free, in words; empty for any other gravity."""
        if key not in self.free_fits:
            return ""
        return f"needs stellar M/L {self.free_fits[key].estimates[MASS_TO_LIGHT].scientific()}"

    def title(self) -> str:
        """One line that names the stars."""
        return f"Bayes factors for {self.members.stars.label}"

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (gravity, its Bayes factor against the likeliest), after the verdict."""
        rows = [("stars", self.members.description), ("verdict", self.verdict)]
        for key, ln_bayes in self.ln_bayes.items():
            fit = self.fits[key]
            parts = [f"ln B = {ln_bayes:z.1f}"]
            if key in self.disfavoured:
                parts[0] += f" ({evidence_in_words(-ln_bayes)})"
            elif ln_bayes < -DECISIVE_LN:
                parts.append("fits as well, but has wider priors")
            parts += [self.needed_mass_to_light(key)] * (key in self.free_fits)
            parts += ["does not fit"] * (not fit.residuals.fits) + ["not converged"] * (not fit.converged)
            rows.append((fit.space.gravity.label, "; ".join(parts)))
        if self.free_fits:
            low, high = self.spec.old_stars
            allowed = f"MOND is allowed a stellar M/L of {low:g} to {high:g}."
            rows.append(("note", f"{allowed} Old stars have 1 to 3, and a luminosity has errors."))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The verdict, the Bayes factors and every fit, as plain values."""
        return self.members.stars.to_dict() | {
            "verdict": self.verdict,
            "disfavoured": self.disfavoured,
            "ln_bayes": self.ln_bayes,
            "fits": {key: fit.to_dict() for key, fit in self.fits.items()},
            "free_fits": {key: fit.to_dict() for key, fit in self.free_fits.items()},
        }


@dataclass(frozen=True)
class ComparisonSpec(Spec[Membership, GravityComparison]):
    """The choices of one comparison of gravities.

    Attributes
    ----------
    fits : tuple of JeansSpec
        One star-by-star fit a gravity.
    old_stars : (float, float)
        The prior on the stars' M/L in MOND, unless a fit has its own or holds it.
    """

    fits: tuple[JeansSpec, ...]
    old_stars: Limits = OLD_STARS

    def __post_init__(self) -> None:
        if not self.fits or any(spec.is_binned for spec in self.fits):
            raise InputError(
                "A comparison needs at least one gravity, and star-by-star fits: binned ones have no ln Z."
            )
        if len({_kind(spec).key for spec in self.fits}) < len(self.fits):  # type: ignore[attr-defined]
            raise InputError("Each gravity can be compared only once.")

    def assemble(self, fit: Callable[[JeansSpec], object]) -> GravityComparison:
        """The comparison, given a function that runs one fit to the members or already has it."""
        fits, free_fits = {}, {}
        for spec in self.fits:
            names = [name for name, _ in (*spec.priors, *spec.fixed)]
            result = cast(PosteriorFit, fit(spec))
            key = result.space.gravity.key
            if issubclass(_kind(spec), Mond) and not any(name.endswith("mass_to_light") for name in names):
                free_fits[key] = result
                result = cast(PosteriorFit, fit(replace(spec, priors=(*spec.priors, (MASS_TO_LIGHT, self.old_stars)))))
            fits[key] = result
        return GravityComparison(self, fits, free_fits)

    def run(self, data: Membership, on_progress: OnProgress = ignore_progress) -> GravityComparison:
        """Fit each gravity to the members. The reports hold no drafts."""

        def fit(spec: JeansSpec) -> object:
            label = _kind(spec).label  # type: ignore[attr-defined]
            return spec.run(data, lambda progress: on_progress(Progress(f"{label}: {progress.text}")))

        return self.assemble(fit)


def compare_gravity(
    members: Membership,
    gravities: Sequence[GravityChoice] = ("cored", "nfw", "mond"),
    *,
    old_stars: Limits = OLD_STARS,
    tracer: TracerChoice | None = None,
    photometry: "Photometry | None" = None,
    anisotropy: AnisotropyChoice = FlexibleAnisotropy,
    beta_prime: BetaPrimeChoice | None = None,
    priors: Priors | None = None,
    fixed: Mapping[str, float] | None = None,
    marginalise: bool = False,
    proper_motions: bool = True,
    engine: str = "auto",
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    sampler_options: Mapping[str, Any] | None = None,
) -> GravityComparison:
    """Fit several gravities star by star, and weigh them by their evidence.

    MOND can fit almost any dwarf if its stars may weigh anything. So it is judged with an M/L that old stars can have,
    and the M/L that it would need is shown beside the verdict.

    Parameters
    ----------
    members : Membership
    gravities : sequence of str, class or instance
        As for `fit_jeans`.
    old_stars : (float, float)
        The prior on the stars' M/L in MOND, flat in the logarithm.
    anisotropy : str, class or instance
        The same for every gravity, so that only gravity is compared.
    tracer, photometry, beta_prime, priors, fixed, marginalise, proper_motions
        As for `fit_jeans`. They apply to every fit.
    engine, seed, on_progress, sampler_options
        The same.

    Returns
    -------
    GravityComparison
    """
    specs = [
        JeansSpec.of(
            require_members(members).stars.galaxy,
            gravity,
            tracer=tracer,
            photometry=photometry,
            anisotropy=anisotropy,
            beta_prime=beta_prime,
            priors=priors,
            fixed=fixed,
            marginalise=marginalise,
            proper_motions=proper_motions,
            engine=engine,
            seed=seed,
            sampler_options=sampler_options,
        )
        for gravity in ([gravities] if isinstance(gravities, str) else gravities)
    ]
    return ComparisonSpec(tuple(specs), (*old_stars,)).run(members, on_progress)
