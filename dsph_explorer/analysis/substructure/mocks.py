"""Mock catalogues at the real positions, each searched as the data are (Pace et al. sections 2.3 and 3.1)."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from dsph_explorer.analysis.campaign import CHECKPOINT_VERSION, Finished, run_campaign
from dsph_explorer.analysis.substructure.engines import sample_fast
from dsph_explorer.analysis.substructure.host import Host
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.null import fit_null
from dsph_explorer.analysis.substructure.recipe import PACE_RECIPE
from dsph_explorer.analysis.substructure.result import DETECTED_LN_BAYES, STATISTICS, Detection
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.data.planting import Secondary
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.inference.importance import final
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.units import Array, Indices

Result = TypeVar("Result")
# What is kept of each mock: the statistics, and the median centre.
COLUMNS = (*STATISTICS, "x_pc", "y_pc")
# Over an hour's work on a laptop.
MOST_MOCKS = 1_000_000


def require_count(n_mocks: int) -> None:
    """Refuse a number of mocks that is not whole, or is out of range."""
    require_between("The number of mocks", n_mocks, 1, MOST_MOCKS)
    if not isinstance(n_mocks, int | np.integer):
        raise InputError(f"The number of mocks must be an integer, not {n_mocks!r}.")


@dataclass(frozen=True, eq=False)
class Mocks:
    """The mocks of one search. Calling it with a mock's number gives that mock's `COLUMNS`.

    Attributes
    ----------
    search : SearchSpec
    model : SearchModel
        Of the real stars. Its fitted null is what mocks are drawn from.
    kind : {"null", "scrambled"}
    objects : tuple of Secondary
        If there are any, mock i holds ``objects[i % len(objects)]``.
    """

    search: SearchSpec
    model: SearchModel
    kind: str = "null"
    objects: tuple[Secondary, ...] = ()

    def _scrambled(self, rng: np.random.Generator) -> Host:
        """Members swap their residuals from the null, in units of its local width, and their errors with them.

        The gradient and the dispersion profile thus stay where they are. For one Gaussian it is a plain shuffle.
        """
        host, local = self.model.host, self.model.null.local
        donors = rng.permutation(len(host.stars))
        is_member = rng.random(len(donors)) < self.model.null.member_probability
        donors, v_kms, err_kms = donors[is_member[donors]], host.v_kms.copy(), host.err_kms.copy()
        residuals = (v_kms - local.mean_kms) / np.hypot(local.sigma_kms, err_kms)
        err_kms[is_member] = err_kms[donors]
        v_kms[is_member] = local.mean_kms[is_member] + residuals[donors] * np.hypot(local.sigma_kms, err_kms)[is_member]
        return host.with_velocities(v_kms, err_kms)

    def _drawn(self, rng: np.random.Generator, planted: Secondary | None) -> Host:
        host, local, stars = self.model.host, self.model.null.local, self.model.stars
        if planted:
            falls = rng.random(len(stars)) < planted.fraction_at(stars.frame, stars.x_pc, stars.y_pc)
            local = local._replace(
                mean_kms=local.mean_kms + falls * planted.v_offset_kms,
                sigma_kms=np.where(falls, planted.sigma_kms, local.sigma_kms),
                tails=np.where(falls, 0, local.tails),
                wings=np.where(falls, 0, local.wings),
            )
        return host.with_velocities(host.draw(local, rng), host.err_kms)

    def catalogue(self, index: int) -> Host:
        """The velocities and errors of the mock with this `index`."""
        rng = np.random.default_rng([self.search.seed, index, 1])
        if self.kind == "scrambled":
            return self._scrambled(rng)
        return self._drawn(rng, self.objects[index % len(self.objects)] if self.objects else None)

    def _in_full(self, model: SearchModel) -> Detection:
        return Detection(self.search, model, final(self.search.posteriors(model)))

    def _quickly(self, host: Host, stream: tuple[int, int]) -> Detection:
        """The search of real or mock velocities. `stream` joins the seed, to give each its own random numbers."""
        search, goal = self.search, self.search.recipe.mock_goal
        model = replace(self.model, null=fit_null(host, goal.tolerance, self.model.null.posterior))
        return Detection(search, model, final(sample_fast(model, goal, [search.seed, *stream])))

    def _needs_full_search(self, quick: Detection) -> bool:
        return quick.ln_bayes > self.search.recipe.full_search_above and not self.objects

    def observed(self) -> dict[str, float]:
        """The real stars' statistics: a detection's own, and otherwise integrated by the same rule as the mocks'.

        That quick rule misses one detection in forty. To rank such data by it would hide an object, whereas the mocks
        that it misses change a p-value by only a fortieth of itself.
        """
        found = self._in_full(self.model)
        if found.ln_bayes <= DETECTED_LN_BAYES:
            quick = self._quickly(self.model.host, (0, 3))
            found = found if self._needs_full_search(quick) else quick
        return {name: getattr(found, name) for name in STATISTICS}

    def __call__(self, index: int) -> list[float]:
        host = self.catalogue(index)
        found = self._quickly(host, (index, 2))
        if self._needs_full_search(found):
            found = self._in_full(replace(self.model, null=self.search.fit_null(host)))
        centre = (float(found.posterior.quantile(name, 0.5)) for name in ("x_pc", "y_pc"))
        return [*(getattr(found, name) for name in STATISTICS), *centre]

    def run(
        self,
        count: int,
        key: str,
        collect: Callable[[Indices, dict[str, Array]], Result],
        on_progress: OnProgress,
        executor: Executor | None,
        checkpoint: str | Path | None,
    ) -> Result:
        """Run `count` mocks.

        Parameters
        ----------
        count : int
        key : str
            Their identity, for the checkpoint.
        collect : callable
            Makes the result from the numbers of the finished mocks, and their `COLUMNS` by name.
        on_progress, executor, checkpoint
            As for `calibrate`.
        """

        def result(done: Finished) -> Result:
            return collect(np.array(list(done)), dict(zip(COLUMNS, np.array(list(done.values())).T, strict=True)))

        def report(done: Finished) -> None:
            on_progress(Progress(f"{len(done):,} of {count:,} mocks", len(done) / count, result(done)))

        def identities() -> dict[int, str]:
            search = self.search
            was_possible = search.recipe == PACE_RECIPE and search.shape == "top_hat" and not search.perspective
            return {CHECKPOINT_VERSION: key} | ({1: _version_1_identity(self)} if was_possible else {})

        return result(run_campaign(self, count, report, executor, checkpoint, identities))


# Version 1 of the checkpoint was keyed by a repr. These are the classes in it, with their fields at that time.
_VERSION_1_FIELDS = {
    "Frame": "galaxy king",
    "Galaxy": "key name ra_deg dec_deg distance_kpc half_light_arcmin ellipticity position_angle_deg luminosity_lsun "
    "king_core_arcmin king_tidal_arcmin v_sys_kms sigma_kms pm_ra_masyr pm_dec_masyr distance_rel_err "
    "half_light_rel_err luminosity_rel_err sources estimated",
    "King": "core_pc tidal_pc mass_msun",
    "SearchPriors": "v_primary_kms sigma_primary_kms v_secondary_kms sigma_secondary_kms x_pc y_pc radius_pc fraction",
    "Secondary": "x_pc y_pc radius_pc v_offset_kms sigma_kms local_fraction shape",
}


def _version_1_repr(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_version_1_repr, value))}{',' * (len(value) == 1)})"
    if names := _VERSION_1_FIELDS.get(type(value).__name__):
        parts = (f"{name}={_version_1_repr(getattr(value, name))}" for name in names.split())
        return f"{type(value).__name__}({', '.join(parts)})"
    return repr(value)


def _version_1_identity(mocks: Mocks) -> str:
    stars, catalog = mocks.model.stars, mocks.model.stars.catalog
    columns = np.stack([catalog.ra_deg, catalog.dec_deg, catalog.v_kms, catalog.v_err_kms]).astype("<f8")
    searched = hashlib.sha256(columns.tobytes()).hexdigest(), stars.rows.tolist(), stars.frame
    text = _version_1_repr((*searched, mocks.model.objects, mocks.kind, mocks.search.seed, mocks.objects))
    return hashlib.sha256(f"0.1.0 {text}".encode()).hexdigest()
