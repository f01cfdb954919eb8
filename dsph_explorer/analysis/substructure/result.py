"""The result of a search: the posterior of secondary objects, and the statistics that judge them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dsph_explorer.analysis.substructure.engines import LN_RATIO
from dsph_explorer.analysis.substructure.host import TRANSVERSE_PARAMETERS
from dsph_explorer.analysis.substructure.model import SearchModel, named
from dsph_explorer.analysis.substructure.modes import Mode, find_modes
from dsph_explorer.analysis.substructure.null import Absorbed
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, PRIMARY_PARAMETERS
from dsph_explorer.errors import choose
from dsph_explorer.identity import digest
from dsph_explorer.inference.importance import REPLICATES, STANDARD_ERRORS
from dsph_explorer.inference.posterior import Interval, Posterior, evidence_in_words
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

if TYPE_CHECKING:
    from dsph_explorer.analysis.substructure.spec import PairSpec, SearchSpec

# Enough to give each star's membership to 0.02.
MEMBERSHIP_DRAWS = 1000
# Where "weak evidence" begins on the paper's scale, and "moderate".
WEAK_LN_BAYES, DETECTED_LN_BAYES = 1.0, 2.5
# A posterior mean this many prior standard deviations out lies in the outer 1.4% of the prior.
PRESSED = 2.2
STATISTICS = {"total_membership": "Total membership", "d_kl": "D_KL", "dic": "DIC", "ln_bayes": "ln B"}
CAPTIONS = PARAMETER_CAPTIONS | {"v_east_kms": "Transverse v, east (km/s)", "v_north_kms": "Transverse v, north (km/s)"}


@dataclass(frozen=True, eq=False, repr=False)
class Detection(Summarised):
    """The model with secondary objects, against the same model without.

    Attributes
    ----------
    spec : SearchSpec or PairSpec
        Every choice that was made.
    model : SearchModel
        The stars, the priors and the null's fit.
    posterior : Posterior
        Weighted samples of every parameter.
    """

    spec: "SearchSpec | PairSpec"
    model: SearchModel
    posterior: Posterior

    @property
    def search(self) -> "SearchSpec":
        """The choices that a search and a fit in boxes share."""
        return getattr(self.spec, "search", self.spec)  # type: ignore[arg-type]

    @property
    def is_boxed(self) -> bool:
        """Whether the objects were confined to boxes, which makes ln B no test."""
        return self.search is not self.spec

    @property
    def engine(self) -> str:
        """Which sampler ran: "fast" or "nautilus"."""
        return self.search.engine

    @cached_property
    def digest(self) -> str:
        """The identity of this result. A draft's differs from the finished one's."""
        return digest(self.spec.key(self.model.stars), self.posterior.ln_evidence)

    @property
    def ln_bayes(self) -> float:
        """ln Z - ln Z₀: the evidence for the objects, against the null."""
        return self.posterior.ln_evidence - self.model.null.ln_evidence

    @property
    def ln_bayes_err(self) -> float:
        """A 95% bound on the integration error, from independent replicates."""
        return float(np.hypot(self.posterior.ln_evidence_err, self.model.null.ln_evidence_err))

    @property
    def converged(self) -> bool:
        """Whether the tolerance was met."""
        return self.posterior.converged and (self.engine != "fast" or self.ln_bayes_err <= self.search.tolerance)

    @property
    def has_evidence(self) -> bool:
        """Whether there is at least weak evidence for an object."""
        return self.ln_bayes >= WEAK_LN_BAYES

    @property
    def verdict(self) -> str:
        """ln B in words."""
        if self.is_boxed:
            return "no test: the boxes were chosen from these data"
        if not self.has_evidence:
            return "no detection (inconclusive)" if self.ln_bayes > -1 else "no detection (the data favour none)"
        return f"{evidence_in_words(self.ln_bayes)} evidence for an object"

    @property
    def absorbed(self) -> list[Absorbed]:
        """What the null explains without an object, with the evidence for each part. The paper's has none."""
        return self.model.null.absorbed

    @property
    def d_kl(self) -> float:
        """Eq. 10, with the null model given the prior on the object's parameters: ⟨ln L - ln L₀⟩ - ln B."""
        return self.posterior.mean(LN_RATIO) - self.ln_bayes

    @property
    def d_kl_err(self) -> float:
        """A 95% bound. It is widest where ln B is near 0, and a faint narrow mode carries most of D_KL."""
        posterior = self.posterior
        ln_ratio = np.where(posterior.weights > 0, posterior.samples[LN_RATIO], 0)
        # The derivative of D_KL with respect to each sample's ln weight.
        influence = posterior.weights * (ln_ratio - posterior.mean(LN_RATIO) - 1)
        # The fast engine's samples share trial discs, so only its replicates are independent.
        parts = influence.reshape(REPLICATES, -1).sum(axis=1) if self.engine == "fast" else influence
        return float(STANDARD_ERRORS * parts.std(ddof=1) * np.sqrt(len(parts)))

    @cached_property
    def dic(self) -> float:
        """Eq. 11, averaging the logarithms of radius and fraction. It is unstable where there are several modes."""
        posterior, names = self.posterior, list(self.model.priors)
        is_log = np.array([name.startswith(("radius", "fraction")) for name in names])
        values = np.array([posterior.samples[name] for name in names])
        values[is_log] = np.log(values[is_log])
        centre = values @ posterior.weights
        centre[is_log] = np.exp(centre[is_log])
        at_centre = float(self.model.ln_likelihood(dict(zip(names, centre[:, None], strict=True)))[0])
        return 2 * at_centre + 2 * posterior.ln_evidence - 4 * posterior.mean(posterior.ln_likelihood)

    @cached_property
    def _draws(self) -> tuple[dict[str, Array], Array]:
        # A rough posterior is not worth more draws than it has independent samples.
        count = int(np.clip(self.posterior.effective_size, 100, MEMBERSHIP_DRAWS))
        picks, repeats = np.unique(self.posterior.draw(count), return_counts=True)
        return {name: values[picks] for name, values in self.posterior.samples.items()}, repeats / count

    @cached_property
    def membership_by_object(self) -> Array:
        """Eq. 12, averaged over the posterior: of shape (objects, searched stars)."""
        return self.model.likelihoods(*self._draws).membership

    @property
    def membership(self) -> Array:
        """Each catalogue row's chance of belonging to an object; 0 for stars that were not searched."""
        stars = self.model.stars
        return np.bincount(stars.rows, self.membership_by_object.sum(axis=0), len(stars.catalog)).astype(float)

    @property
    def total_membership(self) -> float:
        """The expected number of stars in the objects."""
        return float(self.membership_by_object.sum())

    def f_local(self, index: int = 0) -> float:
        """The share of the members within an object's radius that belong to it. ``index=1`` is the second object."""
        (draws, weights), stars = self._draws, self.model.stars
        x, y, radius = (draws[named(name, index)] for name in ("x_pc", "y_pc", "radius_pc"))
        inside = self.model.null.member_probability * sum(
            w * (np.hypot(stars.x_pc - a, stars.y_pc - b) <= r)
            for a, b, r, w in zip(x, y, radius, weights, strict=True)
        )
        # Only a top-hat keeps all its members inside its radius.
        return float(np.minimum(self.membership_by_object[index], inside).sum() / max(np.sum(inside), 1e-300))

    def interval(self, name: str, index: int = 0) -> Interval:
        """The median and 68% limits of a parameter.

        Parameters
        ----------
        name : str
            Such as "x_pc" or "sigma_secondary_kms".
        index : int
            1 for the second object.
        """
        choose("parameter", named(name, index), self.model.priors)
        return self.posterior.interval(named(name, index))

    @cached_property
    def modes(self) -> list[Mode]:
        """The separate candidate objects, strongest first, always by the fast engine."""
        return [] if self.is_boxed else find_modes(self.model, self.search.seed)

    @property
    def notes(self) -> list[str]:
        """What a reader of this result should know."""
        notes = list(self.model.stars.notes)
        if not self.converged:
            notes.append("Not converged: ln B may be further off than its error says. Check it with nautilus.")
        if np.abs(self.model.null.posterior.mean[:2]).max() > PRESSED:
            notes.append("The primary's velocity or dispersion presses against its prior. Widen that prior.")
        if foreground := self.model.stars.foreground:
            low, high = foreground.v_kms[[0, -1]]
            if any(each.v_secondary_kms[0] < low or each.v_secondary_kms[1] > high for each in self.model.objects):
                notes.append(
                    f"Stars outside {low:.0f} to {high:.0f} km/s count as foreground, so no object is sought there. "
                    "To seek one, search find_members(stars, 'all')."
                )
        if self.has_evidence and self.model.host.is_gaussian and not self.is_boxed:
            notes.append("Against one Gaussian, a gradient, a changing σ or heavy tails can pass for an object.")
        return notes

    @property
    def _reported(self) -> list[str]:
        """The paper's parameters. The null's others are in `absorbed`, and in the posterior's samples."""
        return [*PRIMARY_PARAMETERS, *(TRANSVERSE_PARAMETERS * self.search.perspective), *self.model.object_priors]

    def title(self) -> str:
        stars = self.model.stars
        return f"Substructure in {stars.catalog.label}: {stars.n_members:,} members"

    def statistics(self) -> list[tuple[str, str]]:
        """The verdict and the paper's four statistics, as rows of (name, text)."""
        return [
            ("verdict", self.verdict),
            ("null", self.search.recipe.null_name),
            ("ln B", f"{self.ln_bayes:z.2f} ± {self.ln_bayes_err:.2f} ({self.engine} engine)"),
            ("D_KL", f"{self.d_kl:.1f} ± {max(self.d_kl_err, 0.1):.1f}"),
            *((STATISTICS[name], f"{getattr(self, name):.1f}") for name in ("dic", "total_membership")),
        ]

    def summary(self) -> list[tuple[str, str]]:
        rows, several = self.statistics(), len(self.model.objects) > 1
        rows += [(f"Null: {name}", f"{size}; ln B {ln_bayes:z.1f}") for name, size, ln_bayes in self.absorbed]
        for name in self._reported:
            which = f" {1 + name.endswith('_2')}" if several else ""
            caption = CAPTIONS[name.removesuffix("_2")].replace("Object", "Object" + which)
            rows.append((caption, format(self.interval(name), ".2g" if name.startswith("fraction") else ".1f")))
        if several:
            rows += [(f"Object {k + 1} f_local", f"{self.f_local(k):.0%}") for k in range(2)]
        return rows + [("note", note) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        """The numbers, ready for JSON."""
        names = [*STATISTICS, "ln_bayes_err", "d_kl_err", "converged", "verdict", "engine", "notes"]
        return self.model.stars.catalog.to_dict() | {
            "n_searched": len(self.model.stars),
            "n_members": self.model.stars.n_members,
            "null": self.search.recipe.null_name,
            **{name: getattr(self, name) for name in names},
            "absorbed": [term._asdict() for term in self.absorbed],
            "parameters": {name: self.interval(name)._asdict() for name in self._reported},
        }
