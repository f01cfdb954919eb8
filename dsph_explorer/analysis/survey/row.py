"""One galaxy's row of a survey, and the spec that makes it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

from dsph_explorer.analysis.mass.spec import JeansSpec
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.membership.spec import MembershipSpec
from dsph_explorer.analysis.substructure.result import Detection
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError
from dsph_explorer.identity import Spec
from dsph_explorer.progress import OnProgress, Progress, ignore_progress


@dataclass(frozen=True)
class Findings:
    """What the analyses say of one catalogue. It holds no arrays, so it travels light and is stored as JSON.

    Attributes
    ----------
    n_members : int or None
    estimates : dict of str to Estimate
        By the names in `table.QUANTITIES`. One that these stars cannot give is absent.
    ln_bayes, ln_bayes_err : float or None
        ln B for one secondary object, and its 95% numerical error.
    problem : str
        Why there are no results at all; otherwise empty.
    notes : tuple of str
        The analyses' warnings, and why any one of them is missing.
    """

    n_members: int | None = None
    estimates: dict[str, Estimate] = field(default_factory=dict)
    ln_bayes: float | None = None
    ln_bayes_err: float | None = None
    problem: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, members: Membership, fit: PosteriorFit | None = None, found: Detection | None = None) -> "Findings":
        """The figures of these results, exactly as they report them."""
        fitted = fit.estimates if fit else {}
        has_feh = members.stars.metallicity_kind == "feh"
        estimates = {
            "v_sys": members.systemic_kms,
            "sigma": members.dispersion_kms,
            "feh": members.joint.metallicity if members.joint and has_feh else None,
            "feh_spread": members.joint.metallicity_spread if members.joint and has_feh else None,
            "half_light_mass": members.half_light_mass_msun,
            "mass_to_light": members.mass_to_light,
            "rho150": fitted.get("rho150_msun_pc3"),
            "log10_j": fitted.get("log10_j"),
        }
        notes = [*members.warnings, *(fit.notes if fit else ()), *(found.notes if found else ())]
        return cls(
            members.n_members,
            {name: estimate for name, estimate in estimates.items() if estimate is not None},
            None if found is None else found.ln_bayes,
            None if found is None else found.ln_bayes_err,
            notes=tuple(dict.fromkeys(notes)),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, from which `from_dict` makes the same findings again."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Findings":
        """The findings that `to_dict` gave."""
        estimates = {name: Estimate(**figures) for name, figures in stored["estimates"].items()}
        return replace(cls(**stored), estimates=estimates, notes=tuple(stored["notes"]))


@dataclass(frozen=True)
class Row:
    """A file and what came of it.

    Attributes
    ----------
    file : str
    findings : Findings
    galaxy : Galaxy or None
        None if the file could not be read.
    n_stars : int or None
    is_simulated : bool
    reading_notes : tuple of str
        What was decided in reading the file.
    digest : str
        Of the stars.
    """

    file: str
    findings: Findings
    galaxy: Galaxy | None = None
    n_stars: int | None = None
    is_simulated: bool = False
    reading_notes: tuple[str, ...] = ()
    digest: str = ""

    @classmethod
    def of(cls, file: str, stars: Catalog, findings: Findings) -> "Row":
        """The row of a catalogue that was read."""
        return cls(file, findings, stars.galaxy, len(stars), stars.is_simulated, stars.notes, stars.digest)


@dataclass(frozen=True)
class SurveySpec(Spec[Catalog, Findings]):
    """What is done with each galaxy: the very specs that `find_members`, `fit_jeans` and `detect` run.

    Attributes
    ----------
    membership : MembershipSpec
    jeans : JeansSpec or None
        A star-by-star fit, for ρ(150 pc) and J. None leaves them out.
    search : SearchSpec or None
        For ln B of substructure. None leaves it out.
    """

    membership: MembershipSpec = MembershipSpec()
    jeans: JeansSpec | None = JeansSpec()
    search: SearchSpec | None = SearchSpec()

    def run(self, data: Catalog, on_progress: OnProgress = ignore_progress) -> Findings:
        """Analyse one catalogue. An analysis that refuses it leaves its reason, and spares the others."""
        try:
            members = self.membership.run(data)
        except InputError as error:
            return Findings(problem=str(error))
        results: dict[str, Any] = {}
        refusals = []
        for name, spec in {"Jeans fit": self.jeans, "search for substructure": self.search}.items():
            on_progress(Progress(f"{data.label}: {name}"))
            try:
                results[name] = spec and cast(Spec[Membership, Any], spec).run(members)
            except InputError as error:
                results[name] = None
                refusals.append(f"No {name}: {error}")
        findings = Findings.of(members, *results.values())
        return replace(findings, notes=(*findings.notes, *refusals))
