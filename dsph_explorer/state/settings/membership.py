"""How members are chosen, and how their profile is shown."""

from dsph_explorer.analysis.membership.field import WINDOW_KMS
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.analysis.membership.plateau import PLATEAU_RULES
from dsph_explorer.analysis.membership.result import METHODS
from dsph_explorer.analysis.membership.spec import STAR_MASS_LIMITS_MSUN
from dsph_explorer.state.settings.base import Limits, Scope, Setting, SettingGroup

AUTOMATIC = "auto"
_PRIORS = JointPriors()


class MembershipSettings(SettingGroup):
    """The choices behind `Explorer.members`."""

    star_mass_msun = Setting[float | None](
        "Star mass m (M☉)",
        None,
        "The caustic method's m, which weighs a pair's separation against its velocity difference. Once it is "
        "moved, the fits use the members inside the caustics.",
        span=(1e3, 1e8),
        valid=STAR_MASS_LIMITS_MSUN,
        log=True,
        scope=Scope.GALAXY,
    )
    method = Setting[str](
        "Members for the fits",
        AUTOMATIC,
        "How members are told from the foreground. Automatic is the joint model, or the caustics once m is moved.",
        options={AUTOMATIC: "Automatic"} | METHODS,
    )
    plateau_rule = Setting[str](
        "Plateau nodes", "tolerance", "Which nodes of the main branch make the σ plateau.", options=PLATEAU_RULES
    )
    window_kms = Setting[float](
        "Velocity window ± (km/s)",
        WINDOW_KMS,
        "Methods that cut start from the stars this close to the velocity peak.",
        span=(20, 300),
        valid=(1, 1e4),
        scope=Scope.GALAXY,
    )
    v_guess_kms = Setting[float | None](
        "Velocity peak (km/s)",
        None,
        "Where the galaxy's peak is, if the automatic one is wrong.",
        span=(-500, 500),
        valid=(-1e4, 1e4),
        scope=Scope.GALAXY,
    )
    show_published = Setting[bool]("Show the paper's plain rms", True, "Draw it beside the corrected profile.")
    bins = Setting[int | None](
        "Bins", None, "Rings of the dispersion profile.", span=(1, 40), is_whole=True, scope=Scope.GALAXY
    )

    binary_fraction = Setting[float | None](
        "Binary fraction",
        None,
        "The joint model's share of members in binaries. It is fitted unless it is moved, and then held.",
        span=(0, 1),
        scope=Scope.GALAXY,
    )
    binary_fraction_prior = Setting[Limits](
        "Prior on binaries",
        _PRIORS.binary_fraction,
        "The range within which the joint model fits the binary fraction.",
        span=(0, 1),
        is_range=True,
    )
    allow_pulsating = Setting[bool](
        "Allow pulsating stars", True, "Let a few stars, such as RR Lyrae, vary as no orbit does."
    )
    dispersion_prior_kms = Setting[Limits](
        "Prior on σ (km/s)",
        _PRIORS.sigma_kms,
        "The range of the joint model's prior on the dispersion.",
        span=(0.01, 100),
        valid=(0.001, 200),
        log=True,
        is_range=True,
        scope=Scope.GALAXY,
    )
    dispersion_prior_power = Setting[float](
        "Power of σ in its prior",
        _PRIORS.sigma_power,
        "That prior goes as σ + 1.5 km/s to this power, so 0 is flat. An upper limit depends on it.",
        span=(-1, 1),
    )
