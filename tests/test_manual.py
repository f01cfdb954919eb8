"""The examples of this manual run, and so do the calls that the manual of release 0.1.0 shows."""

import inspect
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.views.index import VIEWS

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_each_page_run_in_order(page):
    names = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec", dont_inherit=True), names)
    assert names["de"] is de


def test_every_public_name_is_documented_and_typed():
    faults = []
    for name in de.__all__:
        thing = getattr(de, name)
        if inspect.isfunction(thing):
            signature, text = inspect.signature(thing), inspect.getdoc(thing) or ""
            faults += [
                f"{name}: {p} is not described"
                for p in signature.parameters
                if not re.search(rf"^[\w, *]*\b{p}\b", text, re.M)
            ]
            faults += [f"{name}: hides options"] * any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
            faults += [f"{name}: returns Any"] * str(signature.return_annotation).endswith("Any")
        elif inspect.isclass(thing):
            members = {key: member for key, member in vars(thing).items() if not key.startswith("_")}
            faults += [f"{name}: no docstring"] * thing.__doc__.startswith(f"{thing.__name__}(")
            faults += [
                f"{name}.{key}: no docstring"
                for key, member in members.items()
                if (inspect.isfunction(member) or isinstance(member, property))
                and not inspect.getdoc(getattr(thing, key))
            ]
    # `parameter` stands for a dataclass field of any type, and `panel` and `dashboard` take any setting.
    assert set(faults) <= {"parameter: returns Any", "panel: hides options", "dashboard: hides options"}, faults


def has_all(result, names):
    return [name for name in names.split() if not hasattr(result, name)] == []


def test_the_membership_and_mass_calls_of_release_0_1_0():
    stars = de.simulate("leo_1", seed=1)
    assert has_all(stars, "ra_deg dec_deg v_kms v_err_kms ids p_member radius_pc galaxy truth select")
    for method in ("caustic", "mixture", "clip", "jackknife", "den_hartog", "flag", "all"):
        members = de.find_members(stars, method)
        assert has_all(members, "is_member probability v_sys_kms sigma_interval_kms rms_kms has_plateau warnings steps")
    members = de.find_members(stars, star_mass_msun=5e5, plateau_rule="paper", window_kms=90, v_guess_kms=286)
    assert de.scan_star_mass(stars).range_msun[0] > 0
    assert "Caustics" in str(de.compare_methods(stars))
    for options in ({"bins": 4}, {"bin_pc": 100}, {"as_published": True}):
        assert de.dispersion_profile(members, **options).sigma_kms[0] > 0

    fit, radii = de.fit_jeans(members, gravity="cored", priors={"beta": (-1, 0.5)}), np.array([100.0, 300.0])
    assert has_all(fit, "m300_msun m300_interval_msun mass_to_light model notes ln_evidence to_dict")
    assert -1 <= fit.interval("beta", 0.95).low < fit.intervals["beta"].value < fit.draws["beta"].max() <= 0.5
    assert fit.posterior.samples["radius_pc"].min() > 0
    assert {band(radii).shape for band in (fit.sigma_band, fit.mass_band, fit.density_band)} == {(5, 2)}
    for options in (
        {"fixed": {"beta": 0}},
        {"priors": {"beta": (-1, 0.5)}},
        {"anisotropy": "osipkov_merritt", "tracer": "exponential"},
        {"gravity": "nfw", "anisotropy": "general", "marginalise": True, "engine": "fast"},
        {"gravity": "mond", "priors": {"mass_to_light": de.LogUniform(1, 3), "beta": de.Uniform(-1, 0)}},
    ):
        assert de.fit_jeans(members, **options).m300_msun > 0
    for binned in (de.fit_jeans(members, binned=True), de.fit_jeans(members, as_published=True)):
        assert binned.chi2_profile("beta")[1].min() == pytest.approx(binned.chi2, abs=0.5)
        assert binned.chi2_surface("radius_pc", "beta")[2].ndim == 2
        assert binned.profile.sigma_kms[0] > 0

    @dataclass(frozen=True)
    class Dehnen(de.Halo, key="dehnen", label="Dehnen"):
        slope: float = de.parameter("Inner slope", "", (0, 1.5), default=1.0, log=False)

        def shape_mass(self, y):
            return (y / (1 + y)) ** (3 - self.slope) / (3 - self.slope)

    assert "Dehnen" in str(de.compare_gravity(members, ["cored", "dehnen", "mond"]))
    assert de.Explorer(stars, halo="dehnen", slope=0.5, prior_slope=(0, 1)).halo_model.gravity.slope == 0.5
    for tracer in (de.Plummer(250), de.Exponential(150), de.King(200, 1500), de.Sersic(250, 1.5)):
        assert (de.sigma_los(radii, tracer, de.NFW(0.03, 1000), de.Anisotropy(0, 0.5, 300)) > 0).all()


def test_the_substructure_calls_of_release_0_1_0():
    stars = de.simulate("ursa_minor", 1, n_stars=212, foreground_fraction=0, objects=())
    stars = de.plant(stars, planted := de.Secondary(0, 0, 150, sigma_kms=1, local_fraction=0.9))
    found = de.detect(stars, cut=1, priors={"radius_pc": (50, 200)}, perspective=True, tolerance=0.1)
    assert has_all(found, "ln_bayes verdict ln_bayes_err converged d_kl d_kl_err dic membership total_membership modes")
    assert 50 < found.interval("radius_pc").value < 200
    assert de.fit_perspective(found, "joint").summary()
    assert de.describe_object(found).half_light_mass_msun > 0
    assert 0 < de.detect_pair(stars, [(0, 0), (-300, 100)]).f_local(0) <= 1
    assert len(de.calibrate(stars, 1, "scrambled", n_mocks=10, checkpoint="mocks.jsonl").ln_bayes) == 10
    assert de.injection_test(stars, planted, cut=1, n_mocks=4).is_found.shape == (4,)
    assert de.kinematic_maps(stars).count.max() > 7


def test_the_explorer_and_commands_of_release_0_1_0(capsys):
    explorer = de.Explorer(de.example("leo_2"), beta=-0.5, radius_pc=400, rho_msun_pc3=0.2)
    assert (explorer.halo_model.gravity.radius_pc, explorer.mond_model.anisotropy.beta0) == (400, -0.5)
    explorer.jump_to_best_fit()
    explorer.pin()
    explorer.select_star(explorer.stars.ids[0])
    explorer.exclude_selected()
    explorer.plant_at(0, 0)
    explorer.save("settings.json")
    assert has_all(explorer, "stars members profile fit detection declared selected select_binaries reset start")
    views = """sky tree plateau velocity_diagram profile members cuts methods completeness contamination scan jeans
    residuals mass scores best chi2_profile sigma_band mass_band density_band corner intervals bayes m300 mond_ml census
    spread chi2_surface centre velocities marginals statistics modes search_corner sigma_map mean_map count_map
    mocks_ln_bayes mocks_d_kl mocks_dic mocks_membership confidence sensitivity pair pair_velocities pair_table nature
    jacobi perspective"""
    assert set(views.split()) <= VIEWS.keys()
    assert de.dashboard(explorer).explorer is explorer
    assert de.controls("star_mass_msun beta host_speed_kms a0_m_s2 mond", explorer).children
    for command in (
        "members sim:fornax --star-mass 5.5e5",
        "jeans sim:leo_2 --method mixture --gravity nfw --prior beta=-1:0.5",
        "jeans sim:carina --gravity mond --as-published",
        "run settings.json",
    ):
        main(command.split())
        assert "(simulated)" in capsys.readouterr().out
